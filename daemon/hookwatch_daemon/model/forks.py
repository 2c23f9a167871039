"""Of two sessions with the same responses, which is the fork, and how much of it is a copy."""

from __future__ import annotations

from datetime import datetime

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.history import History
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME


class _Side:
    def __init__(self, history: History) -> None:
        self.history = history
        self.signals = list(history.own_signals())
        self.lines = [
            one for one in self.signals if isinstance(one, s.ActivitySignal) and not one.hook
        ]
        self.responses = {
            (line.message_id, line.ts) for line in self.lines if isinstance(line, s.Responded)
        }

    def closing_times(self, last: datetime, shared: set[datetime]) -> set[datetime]:
        """The lines that close the last shared turn, which may be unread in the other file."""
        goes_on = (line.ts for line in self.lines if isinstance(line, s.Prompted | s.Responded))
        parting = min((ts for ts in goes_on if ts > last and ts not in shared), default=MAX_TIME)
        closing = (line.ts for line in self.lines if not isinstance(line, s.HookRan))
        return {ts for ts in closing if last < ts < parting}

    def lateness(self, other: _Side, first: datetime, last: datetime) -> tuple[object, ...]:
        """Greater for the fork, given the times of the first and the last shared response."""
        other_id = other.history.session_id
        opened = [one for one in self.signals if isinstance(one, s.Opened)]
        starts = [one for one in self.signals if isinstance(one, s.SessionStarted)]
        born = min((one.ts for one in opened), default=MIN_TIME)
        own = [line.ts for line in self.lines if isinstance(line, s.Prompted) and line.ts > last]
        return (
            other_id in self.history.origins,
            any(one.forked_from == other_id for one in opened),
            max(first, born, *(one.ts for one in starts if one.source == "fork")),
            # Hooks at the time of the responses show where they were made.
            not any(ts <= last for ts in self.history.arrivals.values()),
            # A fork is made in order to go on, while its origin may never have.
            min(own, default=MIN_TIME),
            self.history.session_id,
        )


def copy_signals(a: History, b: History) -> list[s.Signal]:
    origin, fork = _Side(a), _Side(b)
    shared = [ts for _, ts in origin.responses & fork.responses]
    if not shared:
        return []
    first, last = min(shared), max(shared)
    if origin.lateness(fork, first, last) > fork.lateness(origin, first, last):
        origin, fork = fork, origin
    original = {(type(line), line.ts) for line in origin.lines}
    times = {line.ts for line in fork.lines if (type(line), line.ts) in original}
    times |= origin.closing_times(last, times) | fork.closing_times(last, times)
    copied = s.Copied(fork.history.session_id, last, origin.history.session_id, sorted(times))
    counts = [one for one in origin.signals if isinstance(one, s.CostCounted)]
    return [copied, *inheritance(fork.history, counts, last)]


def inheritance(fork: History, counts: list[s.CostCounted], last: datetime) -> list[s.Signal]:
    """Those of the origin's running totals that it had written when the fork was made."""
    later = (one.ts for one in fork.own_signals() if isinstance(one, s.Prompted) and one.ts > last)
    made_at = min(later, default=MAX_TIME)
    return [
        s.Inherited(fork.session_id, count.ts, count.counted_from, count.totals)
        for count in counts
        if count.ts < made_at
    ]
