"""Given two sessions with the same responses, find which is the fork and which lines it copied."""

from __future__ import annotations

from datetime import datetime

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.session_model import SessionModel
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME


class _Candidate:
    def __init__(self, session: SessionModel) -> None:
        self.session = session
        self.signals = list(session.own_signals())
        self.lines = [
            one for one in self.signals if isinstance(one, s.ActivitySignal) and not one.from_hook
        ]
        self.responses = {
            (line.message_id, line.ts) for line in self.lines if isinstance(line, s.ResponseLine)
        }

    def closing_times(self, last: datetime, shared: set[datetime]) -> set[datetime]:
        """The times of the lines that end the last shared turn, perhaps unread in the other."""
        goes_on = (
            line.ts for line in self.lines if isinstance(line, s.PromptSubmitted | s.ResponseLine)
        )
        parting = min((ts for ts in goes_on if ts > last and ts not in shared), default=MAX_TIME)
        closing = (line.ts for line in self.lines if not isinstance(line, s.HookRan))
        return {ts for ts in closing if last < ts < parting}

    def fork_likelihood(
        self, other: _Candidate, first: datetime, last: datetime
    ) -> tuple[object, ...]:
        """A sort key, greater for the fork. `first` and `last` bound the shared responses."""
        other_id = other.session.session_id
        opened = [one for one in self.signals if isinstance(one, s.TranscriptOpened)]
        starts = [one for one in self.signals if isinstance(one, s.SessionStarted)]
        born = min((one.ts for one in opened), default=MIN_TIME)
        own = [
            line.ts for line in self.lines if isinstance(line, s.PromptSubmitted) and line.ts > last
        ]
        return (
            other_id in self.session.origins,
            any(one.forked_from == other_id for one in opened),
            max(first, born, *(one.ts for one in starts if one.source == "fork")),
            # The session that had hook events at the time of the responses is the original.
            not any(ts <= last for ts in self.session.first_hook_at.values()),
            # A fork nearly always has a prompt of its own afterwards. The original may have none.
            min(own, default=MIN_TIME),
            self.session.session_id,
        )


def copy_signals(a: SessionModel, b: SessionModel) -> list[s.Signal]:
    origin, fork = _Candidate(a), _Candidate(b)
    shared = [ts for _, ts in origin.responses & fork.responses]
    if not shared:
        return []
    first, last = min(shared), max(shared)
    if origin.fork_likelihood(fork, first, last) > fork.fork_likelihood(origin, first, last):
        origin, fork = fork, origin
    original = {(type(line), line.ts) for line in origin.lines}
    times = {line.ts for line in fork.lines if (type(line), line.ts) in original}
    times |= origin.closing_times(last, times) | fork.closing_times(last, times)
    copied = s.LinesCopied(fork.session.session_id, last, origin.session.session_id, sorted(times))
    counts = [one for one in origin.signals if isinstance(one, s.UsageTotals)]
    return [copied, *inherited_totals(fork.session, counts, last)]


def inherited_totals(
    fork: SessionModel, counts: list[s.UsageTotals], last: datetime
) -> list[s.Signal]:
    """The origin's token totals from before the fork's first own prompt."""
    later = (
        one.ts for one in fork.own_signals() if isinstance(one, s.PromptSubmitted) and one.ts > last
    )
    made_at = min(later, default=MAX_TIME)
    return [
        s.TotalsInherited(fork.session_id, count.ts, count.counted_from, count.totals)
        for count in counts
        if count.ts < made_at
    ]
