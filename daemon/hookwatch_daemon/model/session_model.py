"""One session's signals, without duplicates, and the tables derived from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.clock_changes import ClockChanges
from hookwatch_daemon.model.clocks import Alignment, Clocks
from hookwatch_daemon.model.prices import PriceList
from hookwatch_daemon.model.rowset import Changes, RowSet
from hookwatch_daemon.model.session_tables import SessionTables
from hookwatch_daemon.model.timeline import MIN_TIME


class SessionModel:
    def __init__(self, session_id: str, prices: PriceList) -> None:
        self.session_id = session_id
        self._prices = prices
        self._rows = RowSet()
        self._signals: dict[tuple[Any, ...], s.Signal] = {}
        # For a fork: the times of the lines that it copied, and the sessions that they came from.
        self._copied: set[datetime] = set()
        self.origins: set[str] = set()
        self._tables = SessionTables(session_id, prices, self._rows, None)
        # None until a hook event comes, since a transcript alone has only one clock.
        self._clocks: Clocks | None = None
        self._clock_changes = ClockChanges()
        self._unapplied: list[s.Signal] = []
        # Tables can't remove a signal, so they are built anew when one is replaced or dropped.
        self._needs_rebuild = False
        # The time of each process's first hook event, by host and pid.
        self.first_hook_at: dict[tuple[str | None, int | None], datetime] = {}
        # Its own place in a team, or for a lead, the agent id of each teammate.
        self.member: s.TeamMember | None = None
        self.teammates: dict[s.TeamMember, str] = {}

    def add(self, signal: s.Signal) -> bool:
        """Return False for a duplicate."""
        key = signal.key()
        if (known := self._signals.get(key)) is not None:
            if known == signal or _preference(known) <= _preference(signal):
                return False
            self._needs_rebuild = True
        elif isinstance(signal, s.HookFired):
            process = signal.context.host, signal.context.pid
            self.first_hook_at[process] = min(signal.ts, self.first_hook_at.get(process, signal.ts))
        elif type(signal) is s.LinesCopied:
            self._copied.update(signal.times)
            self.origins.add(signal.origin)
            self._needs_rebuild = True
        elif type(signal) is s.SessionDetails and signal.team and signal.teammate:
            self.member = s.TeamMember(signal.team, signal.teammate)
        elif type(signal) is s.AgentLinked and signal.team and signal.teammate:
            self.teammates[s.TeamMember(signal.team, signal.teammate)] = signal.child
        self._signals[key] = signal
        self._unapplied.append(signal)
        return True

    def drain_into(self, changes: Changes) -> None:
        self._refresh()
        self._rows.drain_into(changes)

    def own_signals(self) -> Iterator[s.Signal]:
        return (signal for signal in self._signals.values() if not self._is_copy(signal))

    @property
    def tables(self) -> SessionTables:
        self._refresh()
        return self._tables

    def _refresh(self) -> None:
        if not self._unapplied:
            return
        new, self._unapplied = self._unapplied, []
        if self._copied:
            new = [signal for signal in new if not self._is_copy(signal)]
        self._needs_rebuild |= self._clock_changes.add(new)
        new = self._clock_changes.correct(new, all_again=False)
        alignment = self._align(new)
        if self._needs_rebuild or alignment != self._tables.alignment:
            self._needs_rebuild, new = False, self._corrected_signals()
            self._rows.clear()
            self._tables = SessionTables(self.session_id, self._prices, self._rows, alignment)
            self._tables.usages.copied_until = max(self._copied, default=MIN_TIME)
        for signal in new:
            self._tables.add(signal)
        self._tables.refresh()

    def _corrected_signals(self) -> list[s.Signal]:
        return self._clock_changes.correct(list(self.own_signals()), all_again=True)

    def _align(self, new: Iterable[s.Signal]) -> Alignment | None:
        if not self.first_hook_at:
            return None
        if self._clocks is None or self._needs_rebuild:
            self._clocks, new = Clocks(), self._corrected_signals()
        for signal in new:
            self._clocks.add(signal)
        return self._clocks.alignment()

    def _is_copy(self, signal: s.Signal) -> bool:
        return (
            isinstance(signal, s.ActivitySignal)
            and not signal.from_hook
            and signal.ts in self._copied
        )


def _preference(signal: s.Signal) -> tuple[bool, str]:
    """A subagent's transcript can repeat a line of the main one. Keep the main thread's copy."""
    return isinstance(signal, s.ActivitySignal) and signal.agent_id is not None, repr(signal)
