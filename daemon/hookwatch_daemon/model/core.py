"""The sessions that are in memory, and what each implies for the others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from hookwatch.home.config import Price
from hookwatch.rows import Permission, Session, StopLoop
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.forks import copy_signals, inheritance
from hookwatch_daemon.model.history import History
from hookwatch_daemon.model.prices import PriceList
from hookwatch_daemon.model.rowset import Changes

# A start for one of these reasons takes the place of the session that its process was running.
_REPLACING = ("clear", "resume", "fork")
_REMEMBERED_PROCESSES = 1000


@dataclass(slots=True)
class LiveRows:
    sessions: list[Session]
    pending: list[Permission]
    loops: list[StopLoop]


@dataclass(slots=True, frozen=True)
class Watch:
    session_id: str
    host: str | None
    pid: int | None
    pid_start: int | None
    seen_at: datetime
    transcript_path: str | None


class Model:
    def __init__(self, prices: Mapping[str, Price]) -> None:
        self._prices = PriceList(prices)
        self._histories: dict[str, History] = {}
        self._changed: dict[str, History] = {}
        # By host and pid: when the process moved on, and to which session.
        self._moves: dict[tuple[str | None, int], set[tuple[datetime, str]]] = {}

    def holds(self, session_id: str) -> bool:
        return session_id in self._histories

    def restore(self, session_id: str, signals: Iterable[s.Signal]) -> None:
        history = History(session_id, self._prices)
        self._histories[session_id] = self._changed[session_id] = history
        for signal in signals:
            history.add(signal)
            if type(signal) is s.SessionStarted:
                self._note_move(signal)

    def release(self, session_id: str) -> None:
        self._histories.pop(session_id, None)
        self._changed.pop(session_id, None)

    def absorb(self, signal: s.Signal) -> list[s.Signal]:
        """The signals that were news: this one, and any that it implies."""
        if signal.session_id not in self._histories:
            self.restore(signal.session_id, ())
        history = self._histories[signal.session_id]
        if not history.add(signal):
            return []
        self._changed[signal.session_id] = history
        if type(signal) is s.HookFired:
            return [signal, *self._absorb_all(self._replacements(history, signal.origin))]
        if type(signal) is s.SessionStarted and self._note_move(signal):
            held = self._histories.values()
            implied = [found for other in held for found in self._replacements(other, signal)]
            return [signal, *self._absorb_all(implied)]
        if type(signal) is s.CostCounted:
            forks = [one for one in self._histories.values() if signal.session_id in one.origins]
            implied = [
                found
                for fork in forks
                for found in inheritance(fork, [signal], fork.tables.usages.copied_until)
            ]
            return [signal, *self._absorb_all(implied)]
        return [signal]

    def reconcile(self, a: str, b: str) -> list[s.Signal]:
        """Two held sessions have a response in common: let it count for only one of them."""
        return self._absorb_all(copy_signals(self._histories[a], self._histories[b]))

    def changes(self) -> Changes:
        changes = Changes()
        changed, self._changed = self._changed, {}
        for history in changed.values():
            history.drain_into(changes)
        return changes

    def live(self) -> LiveRows:
        live = LiveRows([], [], [])
        for history in self._histories.values():
            tables = history.tables
            live.pending += tables.pending
            if tables.session and tables.lifecycle.running:
                live.sessions.append(tables.session)
                live.loops += tables.loops
        live.sessions.sort(key=lambda row: (row.started_at, row.session_id))
        live.pending.sort(key=lambda row: (row.asked_at, row.id))
        live.loops.sort(key=lambda row: (row.started_at, row.id))
        return live

    def watched(self) -> list[Watch]:
        watches = []
        for history in self._histories.values():
            tables = history.tables if history.arrivals else None
            if tables and tables.session and (process := tables.lifecycle.running):
                origin, path = process.last.origin, tables.session.transcript_path
                seen_at = process.last.ts
                watches.append(
                    Watch(
                        history.session_id, origin.host, origin.pid, origin.pid_start, seen_at, path
                    )
                )
        return watches

    def needed(self, session_id: str) -> bool:
        history = self._histories.get(session_id)
        return bool(history and (history.tables.lifecycle.running or history.tables.pending))

    def _absorb_all(self, signals: Iterable[s.Signal]) -> list[s.Signal]:
        return [news for signal in signals for news in self.absorb(signal)]

    def _note_move(self, start: s.SessionStarted) -> bool:
        if start.pid is None or start.source not in _REPLACING:
            return False
        self._moves.setdefault((start.host, start.pid), set()).add((start.ts, start.session_id))
        if len(self._moves) > _REMEMBERED_PROCESSES:
            del self._moves[next(iter(self._moves))]
        return True

    def _replacements(self, history: History, at: s.Origin | s.SessionStarted) -> list[s.Signal]:
        if at.pid is None or not (moves := self._moves.get((at.host, at.pid))):
            return []
        arrived_at = history.arrivals.get((at.host, at.pid))
        return [
            s.Replaced(history.session_id, ts, at.pid)
            for ts, session_id in sorted(moves)
            if arrived_at and ts > arrived_at and session_id != history.session_id
        ]
