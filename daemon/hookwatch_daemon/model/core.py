"""The model: all sessions in memory, and the rules that involve more than one of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from hookwatch.home.config import Price
from hookwatch.rows import Permission, Session, StopLoop
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.forks import copy_signals, inherited_totals
from hookwatch_daemon.model.prices import PriceList
from hookwatch_daemon.model.rowset import Changes
from hookwatch_daemon.model.session_model import SessionModel
from hookwatch_daemon.model.split_calls import join_split_calls
from hookwatch_daemon.model.teams import team_signals

# A session that starts for one of these reasons replaces the one that its process was running.
_REPLACING = ("clear", "resume", "fork")
_REMEMBERED_PROCESSES = 1000


@dataclass(slots=True)
class LiveRows:
    sessions: list[Session] = field(default_factory=list)
    pending: list[Permission] = field(default_factory=list)
    loops: list[StopLoop] = field(default_factory=list)
    flagged_loops: list[StopLoop] = field(default_factory=list)


@dataclass(slots=True, frozen=True)
class Watch:
    """A live session's process and transcript, for the daemon to follow."""

    session_id: str
    host: str | None
    pid: int | None
    pid_start: int | None
    seen_at: datetime
    transcript_path: str | None
    machine_id: str | None
    boot_id: str | None
    pid_namespace: int | None

    @classmethod
    def of(cls, hook: s.HookFired, transcript_path: str | None) -> Watch:
        return cls(
            session_id=hook.session_id,
            host=hook.context.host,
            pid=hook.context.pid,
            pid_start=hook.context.pid_start,
            seen_at=hook.ts,
            transcript_path=transcript_path,
            machine_id=hook.machine_id,
            boot_id=hook.boot_id,
            pid_namespace=hook.pid_namespace,
        )


class _LivePart(NamedTuple):
    """One session's share of `Model.live` and `Model.watched`."""

    rows: LiveRows
    watches: list[Watch]

    @classmethod
    def of(cls, session: SessionModel) -> _LivePart:
        tables = session.tables
        rows, watches = LiveRows(pending=tables.pending), []
        if row := tables.session:
            watches = [Watch.of(one.last, row.transcript_path) for one in tables.lifecycle.live]
            if tables.lifecycle.running:
                rows.sessions, rows.loops = [row], tables.loops
                rows.flagged_loops += tables.flagged_loops
        return cls(rows, watches)


class Model:
    def __init__(self, prices: Mapping[str, Price]) -> None:
        self._prices = PriceList(prices)
        self._sessions: dict[str, SessionModel] = {}
        self._changed: dict[str, SessionModel] = {}
        # A cache, since few of many live sessions change between two calls of `live`.
        self._live_parts: dict[str, _LivePart] = {}
        # By host and pid: when the process switched sessions, and to which.
        self._switches: dict[tuple[str | None, int], set[tuple[datetime, str]]] = {}

    def set_prices(self, prices: Mapping[str, Price]) -> None:
        """Applies to usage from now on. Restore a session to price its earlier usage again."""
        self._prices.configure(prices)

    def empty_copy(self) -> Model:
        """A model that shares only the prices, in which another thread can restore a session."""
        copy = Model({})
        copy._prices = self._prices
        return copy

    def merge(self, other: Model) -> None:
        """Take over another model's sessions, replacing those with the same ids."""
        for session_id in other._sessions:
            self.release(session_id)
        self._sessions |= other._sessions
        for process, switches in other._switches.items():
            self._switches.setdefault(process, set()).update(switches)

    def holds(self, session_id: str) -> bool:
        return session_id in self._sessions

    def restore(self, session_id: str, signals: Iterable[s.Signal]) -> None:
        session = SessionModel(session_id, self._prices)
        self._sessions[session_id] = self._changed[session_id] = session
        self._live_parts.pop(session_id, None)
        for signal in signals:
            session.add(signal)
            if type(signal) is s.SessionStarted:
                self._note_switch(signal)

    def release(self, session_id: str) -> None:
        self._sessions.pop(session_id, None)
        self._changed.pop(session_id, None)
        self._live_parts.pop(session_id, None)

    def absorb(self, signal: s.Signal) -> list[s.Signal]:
        """Add a signal. Return it and any that it implies, or nothing for a duplicate."""
        if signal.session_id not in self._sessions:
            self.restore(signal.session_id, ())
        session = self._sessions[signal.session_id]
        if not session.add(signal):
            return []
        self._changed[signal.session_id] = session
        self._live_parts.pop(signal.session_id, None)
        if type(signal) is s.HookFired:
            return [signal, *self._absorb_all(self._replacements(session, signal.context))]
        if type(signal) is s.SessionStarted and self._note_switch(signal):
            held = self._sessions.values()
            implied = [found for other in held for found in self._replacements(other, signal)]
            return [signal, *self._absorb_all(implied)]
        if type(signal) is s.UsageTotals:
            forks = [one for one in self._sessions.values() if signal.session_id in one.origins]
            implied = [
                found
                for fork in forks
                for found in inherited_totals(fork, [signal], fork.tables.usages.copied_until)
            ]
            return [signal, *self._absorb_all(implied)]
        if session.member or session.teammates:
            return [
                signal,
                *self._absorb_all(team_signals(signal, session, self._sessions.values())),
            ]
        return [signal]

    def reconcile(self, a: str, b: str) -> list[s.Signal]:
        """Two sessions share a response or a tool call. Count it for only one of them."""
        one, other = self._sessions[a], self._sessions[b]
        split_calls = [*join_split_calls(one, other), *join_split_calls(other, one)]
        return self._absorb_all([*copy_signals(one, other), *split_calls])

    def changes(self) -> Changes:
        changes = Changes()
        changed, self._changed = self._changed, {}
        for session in changed.values():
            session.drain_into(changes)
        return changes

    def live(self) -> LiveRows:
        live = LiveRows()
        for part in self._current_parts():
            live.sessions += part.rows.sessions
            live.pending += part.rows.pending
            live.loops += part.rows.loops
            live.flagged_loops += part.rows.flagged_loops
        live.sessions.sort(key=attrgetter("started_at", "session_id"))
        live.pending.sort(key=attrgetter("asked_at", "id"))
        for loops in (live.loops, live.flagged_loops):
            loops.sort(key=attrgetter("started_at", "id"))
        return live

    def watched(self) -> list[Watch]:
        """Every live process. Of several on one session, the most recently active is last."""
        return [watch for part in self._current_parts() for watch in part.watches]

    def needed(self, session_id: str) -> bool:
        """Whether the session must stay in memory: it is live, or has a pending prompt."""
        session = self._sessions.get(session_id)
        return bool(session and (session.tables.lifecycle.running or session.tables.pending))

    def _current_parts(self) -> Iterable[_LivePart]:
        for session_id in self._sessions.keys() - self._live_parts.keys():
            self._live_parts[session_id] = _LivePart.of(self._sessions[session_id])
        return self._live_parts.values()

    def _absorb_all(self, signals: Iterable[s.Signal]) -> list[s.Signal]:
        return [added for signal in signals for added in self.absorb(signal)]

    def _note_switch(self, start: s.SessionStarted) -> bool:
        if start.pid is None or start.source not in _REPLACING:
            return False
        self._switches.setdefault((start.host, start.pid), set()).add((start.ts, start.session_id))
        if len(self._switches) > _REMEMBERED_PROCESSES:
            del self._switches[next(iter(self._switches))]
        return True

    def _replacements(
        self, session: SessionModel, at: s.HookContext | s.SessionStarted
    ) -> list[s.Signal]:
        if at.pid is None or not (switches := self._switches.get((at.host, at.pid))):
            return []
        arrived_at = session.first_hook_at.get((at.host, at.pid))
        return [
            s.SessionReplaced(session.session_id, ts, at.pid)
            for ts, session_id in sorted(switches)
            if arrived_at and ts > arrived_at and session_id != session.session_id
        ]
