"""Read from the daemon the sessions that have finished turns, and their rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import TypeVar

from hookwatch.client import Client
from hookwatch.rows import (
    Agent,
    HookRun,
    Message,
    Permission,
    Row,
    Session,
    StopLoop,
    ToolCall,
    Turn,
    Usage,
)
from hookwatch_cli.shared.problems import warn

R = TypeVar("R", bound=Row)

ROWS_PER_READ = 20_000
MAX_CONTENT_CHARACTERS = 32_000
# Long text, which is read only if it will be sent.
_CONTENT = {"prompt", "input", "output", "text", "last_reason"}
_UNUSED = {"suggestions", "reasons"}
# For each table, an expression whose value changes when a row becomes ready to send.
_PROGRESS: dict[type[Row], str] = {
    Session: "state = 'ended'",
    Turn: "outcome",
    Agent: "ended_at IS NULL",
    ToolCall: "outcome",
    Permission: "outcome",
    StopLoop: "outcome",
    HookRun: "true",
    Usage: "true",
}


@dataclass(frozen=True, slots=True)
class SessionOutline:
    """A summary of a session. While `fingerprint` stays the same, it has nothing new to send."""

    session_id: str
    fingerprint: str
    rows: int
    first: datetime
    last: datetime


@dataclass(slots=True)
class SessionRows:
    session: Session
    turns: list[Turn] = field(default_factory=list)
    agents: list[Agent] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    permissions: list[Permission] = field(default_factory=list)
    stop_loops: list[StopLoop] = field(default_factory=list)
    hook_runs: list[HookRun] = field(default_factory=list)
    usage: list[Usage] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)


def outlines(client: Client) -> list[SessionOutline]:
    """Covers all history, since an import can add sessions older than the last export."""
    rows = " UNION ALL ".join(
        f"SELECT session_id, hash({', '.join(kind.KEY)}, {progress}) AS mark, {kind.TIME} AS ts"
        f" FROM {kind.TABLE}"
        for kind, progress in _PROGRESS.items()
    )
    query = f"""
        SELECT session_id, sum(mark)::VARCHAR, count(*), min(ts), max(ts) FROM ({rows})
        WHERE session_id IN (SELECT session_id FROM turns WHERE outcome <> 'running')
        GROUP BY session_id ORDER BY 4, 1
    """
    result = client.sql(query)
    if result.warning:
        warn("warning", result.warning)
    return [SessionOutline(*record) for record in result]


def read_sessions(
    client: Client, wanted: Sequence[SessionOutline], *, content: bool
) -> Iterator[tuple[SessionOutline, SessionRows]]:
    for group in _groups(wanted):
        found = {row.session_id: SessionRows(row) for row in _read(client, Session, group, content)}
        # Parents are read after their children, so that a child never misses its parent.
        kinds = (Usage, HookRun, StopLoop, Permission, ToolCall, Agent, Message, Turn)
        for kind in kinds:
            if content or kind is not Message:
                for row in _read(client, kind, group, content):
                    if history := found.get(row.session_id):
                        getattr(history, kind.TABLE).append(row)
        yield from ((one, found[one.session_id]) for one in group if one.session_id in found)


def _groups(wanted: Sequence[SessionOutline]) -> Iterator[list[SessionOutline]]:
    group: list[SessionOutline] = []
    rows = 0
    for outline in wanted:
        if group and rows + outline.rows > ROWS_PER_READ:
            yield group
            group, rows = [], 0
        group.append(outline)
        rows += outline.rows
    if group:
        yield group


def _read(client: Client, kind: type[R], group: Sequence[SessionOutline], content: bool) -> list[R]:
    names = [column.name for column in fields(kind)]
    query = f"""
        SELECT {", ".join(_column(name, content) for name in names)} FROM {kind.TABLE}
        WHERE session_id IN (SELECT unnest(?)) AND {kind.TIME} >= ?
        ORDER BY {kind.TIME}, {", ".join(kind.KEY)}
    """
    parameters = [[one.session_id for one in group], min(one.first for one in group)]
    return [kind(**dict(zip(names, row, strict=True))) for row in client.sql(query, parameters)]


def _column(name: str, content: bool) -> str:
    if name in _UNUSED or (name in _CONTENT and not content):
        return "NULL"
    if name in _CONTENT or name == "error":
        return f'left("{name}"::VARCHAR, {MAX_CONTENT_CHARACTERS})'
    return f'"{name}"'
