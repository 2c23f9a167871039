"""The daemon's own reads. Reads of large tables have a time range, so none scans history."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from duckdb import DuckDBPyConnection

from hookwatch.events import Event, event_time
from hookwatch.rows import Session, ToolCall, Usage
from hookwatch_daemon.store.batch import TimeRange
from hookwatch_daemon.store.large_values import MARK

_FETCH_ROWS = 256
_SHORT_SESSION_ROWS = 2000
_ROWS_PER_LARGE_VALUE = 100


@dataclass(frozen=True, slots=True)
class EventFilter:
    """Names match in any case; a session may be given by the start of its id."""

    session: str
    events: frozenset[str]
    tools: frozenset[str]
    client: str = ""

    def accepts(self, event: Event) -> bool:
        return (
            (event.session_id or "").startswith(self.session)
            and (not self.events or (event.event or "").lower() in self.events)
            and (not self.tools or (event.tool_name or "").lower() in self.tools)
            and self.client in ("", event.client)
        )


def stored_ids(cursor: DuckDBPyConnection, ids: Collection[str]) -> set[str]:
    bounds = event_time(min(ids)), event_time(max(ids))
    query = "SELECT id FROM events WHERE ts BETWEEN $1 AND $2 AND id IN (SELECT unnest($3))"
    return {found for (found,) in _rows(cursor, query, *bounds, list(ids))}


def event_by_id(cursor: DuckDBPyConnection, event_id: str) -> Event | None:
    query = "SELECT * FROM events WHERE ts = $1 AND id = $2"
    return next(map(_event, _rows(cursor, query, event_time(event_id), event_id)), None)


def last_events(
    cursor: DuckDBPyConnection, wanted: EventFilter, count: int, after: str
) -> Iterator[Event]:
    since = event_time(after)
    names = list(wanted.events), list(wanted.tools), wanted.client
    parameters = since, after, wanted.session, *names, count
    return map(_event, _rows(cursor, _sql_file("last_events"), *parameters))


def session_days(cursor: DuckDBPyConnection, ids: Collection[str]) -> dict[str, set[date]]:
    days: dict[str, set[date]] = defaultdict(set)
    query = (
        "SELECT session_id, day FROM internal.session_days WHERE session_id IN (SELECT unnest($1))"
    )
    for session_id, day in _rows(cursor, query, list(ids)):
        days[session_id].add(day)
    return days


def span_of(days: Collection[date]) -> TimeRange:
    # A day's margin, since a row may start a little before the signal that it comes from.
    start = datetime.combine(min(days), time(), UTC) - timedelta(days=1)
    return TimeRange(start, datetime.combine(max(days), time(), UTC) + timedelta(days=2))


def session_events(cursor: DuckDBPyConnection, session_id: str, span: TimeRange) -> Iterator[Event]:
    query = "SELECT * FROM events WHERE ts BETWEEN $1 AND $2 AND session_id = $3 AND fault IS NULL"
    return map(_event, _rows(cursor, query, *span, session_id))


def session_signals(cursor: DuckDBPyConnection, session_id: str, span: TimeRange) -> Iterator[str]:
    query = "SELECT data FROM internal.signals WHERE ts BETWEEN $1 AND $2 AND session_id = $3"
    for (lines,) in _rows(cursor, query, *span, session_id):
        yield from lines.split("\n")


def session_size(cursor: DuckDBPyConnection, session_id: str, span: TimeRange) -> int:
    """The work of loading the session: its events and signals, in rows of the usual size."""
    rows = "FROM {} WHERE ts BETWEEN $1 AND $2 AND session_id = $3"
    events, signals = rows.format("events"), rows.format("internal.signals")
    query = f"SELECT (SELECT count(*) {events}) + (SELECT count(*) {signals})"
    size = int(next(_rows(cursor, query, *span, session_id))[0])
    # Counting large values means reading the payloads, so only do that for a short session.
    if size < _SHORT_SESSION_ROWS:
        query = f"SELECT count(*) {events} AND contains(payload, $4)"
        size += _ROWS_PER_LARGE_VALUE * next(_rows(cursor, query, *span, session_id, MARK))[0]
    return size


def session_row(cursor: DuckDBPyConnection, session_id: str, span: TimeRange) -> Session | None:
    names = [field.name for field in fields(Session)]
    where = "started_at BETWEEN $1 AND $2 AND session_id = $3"
    rows = _rows(
        cursor, f"SELECT {', '.join(names)} FROM sessions WHERE {where}", *span, session_id
    )
    return next((Session(**dict(zip(names, row, strict=True))) for row in rows), None)


def session_positions(cursor: DuckDBPyConnection, session_id: str) -> dict[str, str]:
    query = "SELECT path, position FROM internal.offsets WHERE session_id = $1"
    return {os.fsdecode(path): position for path, position in _rows(cursor, query, session_id)}


def session_end_times(cursor: DuckDBPyConnection) -> dict[str, datetime]:
    """Every stored session, with about the time of its last activity."""
    query = (
        "SELECT session_id, coalesce(max(last_activity_at), max(day)::TIMESTAMPTZ) "
        "FROM internal.session_days LEFT JOIN sessions USING (session_id) GROUP BY session_id"
    )
    return dict(_rows(cursor, query))


def stale_sessions(cursor: DuckDBPyConnection) -> dict[str, bool]:
    """The rebuild queue, with whether each session's transcripts must be read again."""
    query = "SELECT session_id, bool_or(reread) FROM internal.stale_sessions GROUP BY session_id"
    return dict(_rows(cursor, query))


def sharing_responses(cursor: DuckDBPyConnection, rows: Sequence[Usage]) -> list[tuple[str, str]]:
    """Find forks: pairs of a row's session and another session that has the same response."""
    times = [row.ts for row in rows]
    responses = orjson.dumps(
        [{"s": row.session_id, "m": row.message_id, "t": row.ts} for row in rows]
    )
    query = _sql_file("sharing_responses")
    return list(_rows(cursor, query, min(times), max(times), responses.decode()))


def calls_with_same_ids(
    cursor: DuckDBPyConnection, rows: Sequence[ToolCall]
) -> list[tuple[str | None, str, str]]:
    """The agent, id and session of the stored calls with these ids, up to a day apart."""
    times, day = [row.started_at for row in rows], timedelta(days=1)
    query = (
        "SELECT agent_id, tool_use_id, session_id FROM tool_calls "
        "WHERE started_at BETWEEN ? AND ? AND tool_use_id IN (SELECT unnest(?))"
    )
    ids = [row.tool_use_id for row in rows]
    return list(_rows(cursor, query, min(times) - day, max(times) + day, ids))


def sessions_by_model(cursor: DuckDBPyConnection) -> dict[str, list[str]]:
    query = (
        "SELECT model, list(DISTINCT session_id) FROM usage WHERE model IS NOT NULL GROUP BY model"
    )
    return dict(_rows(cursor, query))


def sessions_with_pending(cursor: DuckDBPyConnection) -> list[str]:
    query = "SELECT DISTINCT session_id FROM permissions WHERE outcome = 'pending'"
    return [session_id for (session_id,) in _rows(cursor, query)]


def followed_sessions(cursor: DuckDBPyConnection) -> dict[str, str | None]:
    return dict(cursor.execute("SELECT * FROM internal.followed").fetchall())


def positions(cursor: DuckDBPyConnection, paths: Collection[str]) -> dict[str, str]:
    query = "SELECT path, position FROM internal.offsets WHERE path IN (SELECT unnest($1))"
    found = _rows(cursor, query, [os.fsencode(path) for path in paths])
    return {os.fsdecode(path): position for path, position in found}


def facts(cursor: DuckDBPyConnection) -> dict[str, str]:
    return dict(cursor.execute("SELECT * FROM internal.facts").fetchall())


def _event(row: Any) -> Event:
    event = Event(*row)
    event.ts = event.ts.astimezone(UTC)
    event.env, event.payload = orjson.loads(str(event.env)), orjson.loads(event.payload)
    return event


def _rows(cursor: DuckDBPyConnection, query: str, *parameters: object) -> Iterator[Any]:
    cursor.execute(query, parameters)
    while rows := cursor.fetchmany(_FETCH_ROWS):
        yield from rows


@cache
def _sql_file(name: str) -> str:
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text("utf-8")
