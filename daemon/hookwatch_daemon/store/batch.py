"""What one transaction stores: events, the rows they changed, and how far each source was read."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, datetime
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import orjson

from hookwatch.events import Event
from hookwatch.rows import ROW_TYPES, Row

RowKey: TypeAlias = tuple[type[Row], Any]


class StoredEvent(NamedTuple):
    """A row of `events`, with its JSON as text."""

    id: str
    ts: datetime
    host: str | None
    session_id: str | None
    agent_id: str | None
    event: str | None
    tool_name: str | None
    tool_use_id: str | None
    cwd: str | None
    summary: str | None
    client_pid: int | None
    client_started: int | None
    tmux_pane: str | None
    env: str
    fault: str | None
    payload: str
    client: str
    machine_id: str | None
    boot_id: str | None
    pid_namespace: int | None
    uptime_us: int | None


@dataclass(slots=True)
class StoredSignals:
    """One session's encoded signals in a batch, which share a row."""

    ts: datetime
    lines: list[bytes] = field(default_factory=list)


class StoredOffset(NamedTuple):
    path: bytes
    session_id: str | None
    position: str


class StoredDamage(NamedTuple):
    session_id: str | None
    ts: datetime
    file: str
    line: int
    fault: str


class StaleSession(NamedTuple):
    session_id: str
    reread: bool


class TimeRange(NamedTuple):
    """A time range that contains all of a session's stored rows."""

    start: datetime
    end: datetime


@dataclass(slots=True)
class Batch:
    events: list[StoredEvent] = field(default_factory=list)
    signals: dict[str, StoredSignals] = field(default_factory=dict)
    days: list[tuple[str, date]] = field(default_factory=list)
    offsets: dict[bytes, StoredOffset] = field(default_factory=dict)
    damage: list[StoredDamage] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    # Every followed session's transcript, if the set changed.
    followed: dict[str, str | None] | None = None
    # Sessions whose stored rows are all replaced by the ones in `added`.
    rebuilt: dict[str, TimeRange] = field(default_factory=dict)
    # Sessions whose stored signals are all replaced by the ones in `signals`.
    reread: dict[str, TimeRange] = field(default_factory=dict)
    # Sessions to add to the rebuild queue, and sessions to take off it first.
    stale: list[StaleSession] = field(default_factory=list)
    up_to_date: list[str] = field(default_factory=list)
    removed: list[Row] = field(default_factory=list)
    added: dict[RowKey, Row] = field(default_factory=dict)
    # Spool files to delete after the commit, including duplicates and excluded events.
    spooled: list[str] = field(default_factory=list)
    size: int = 0
    retried: bool = False

    def __bool__(self) -> bool:
        return self != _EMPTY

    def add_event(self, event: Event, payload: bytes) -> None:
        """`payload` is the JSON text of `event.payload`."""
        columns = {name: getattr(event, name) for name in StoredEvent._fields}
        columns.update(env=orjson.dumps(event.env).decode(), payload=payload.decode())
        self.events.append(StoredEvent(**columns))
        self.size += len(payload) + 400

    def add_signal(self, session_id: str, ts: datetime, encoded: bytes) -> None:
        if (stored := self.signals.get(session_id)) is None:
            stored = self.signals[session_id] = StoredSignals(ts)
        stored.lines.append(encoded)
        self.size += 2 * len(encoded) + 200

    def change(self, removed: list[Row], added: list[Row]) -> None:
        """A row that changes many times within a batch is written once."""
        for row in removed:
            if self.added.pop(row_key(row), None) is None:
                self.removed.append(row)
        for row in added:
            self.added[row_key(row)] = row


_EMPTY = Batch()


def key_columns(kind: type[Row]) -> list[str]:
    return list(dict.fromkeys(("session_id", *kind.KEY)))


_KEYS = {kind: attrgetter(*key_columns(kind)) for kind in ROW_TYPES}


def row_key(row: Row) -> RowKey:
    return type(row), _KEYS[type(row)](row)
