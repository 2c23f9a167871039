"""A session's main thread and its subagents: what each did and when, and what ended its work."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.calls import Call
from hookwatch_daemon.model.lifecycle import Lifecycle
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK, Spending, Timeline, order


class Cutoff(NamedTuple):
    """Something that ended all open calls and prompts of a thread, such as Esc or an exit."""

    ts: datetime
    cause: Literal["stop", "refusal", "interrupt", "exit"]
    by: str | None = None
    # False for a transcript's interrupt line, which is written after both Esc and a No.
    certain: bool = True
    # When it became known, if later than `ts`: a crash may only show at the next start.
    known_at: datetime = MIN_TIME
    failed_script: s.ScriptFailed | None = None

    @property
    def settled_at(self) -> datetime:
        """No signal after this time can change the cutoff."""
        return max(self.ts + SLACK, self.known_at)


@dataclass(slots=True)
class Response:
    id: str
    ts: datetime
    final: bool
    model: str | None
    context_tokens: int | None


class Thread:
    def __init__(self, agent_id: str | None, dirty: dict[str | None, Thread]) -> None:
        self.agent_id = agent_id
        self._dirty = dirty
        # The signals that start and end turns: prompts, Stops, interrupts and exits.
        self.turn_signals: Timeline[s.Signal] = Timeline()
        self.calls: Timeline[Call] = Timeline()
        self.responses: Timeline[Response] = Timeline()
        self.batches: Timeline[None] = Timeline()
        self.endings: Timeline[s.ActivitySignal] = Timeline()
        self.spending = Spending()
        # The times at which the thread did anything.
        self.activity: list[datetime] = []
        self.background = False
        # The earliest time at which something changed. Rows settled before it need no refresh.
        self.dirty_from = MAX_TIME

    def mark_dirty(self, ts: datetime) -> None:
        if ts < self.dirty_from:
            self.dirty_from = ts
            self._dirty[self.agent_id] = self

    def add_activity(self, ts: datetime) -> None:
        if not self.activity or ts > self.activity[-1]:
            self.activity.append(ts)
        elif ts != self.activity[-1]:
            insort(self.activity, ts)
        self.mark_dirty(ts)

    def add_turn_signal(self, signal: s.Signal) -> None:
        self.turn_signals.add(signal.ts, order(signal), signal)
        self.mark_dirty(signal.ts)

    def last_activity(self, before: datetime = MAX_TIME) -> datetime:
        count = bisect_left(self.activity, before)
        return self.activity[count - 1] if count else MIN_TIME

    def first_work(self, calls_after: datetime, responses_after: datetime) -> datetime:
        """The time of the first call or response after these times, or MAX_TIME."""
        return min(self.calls.next_time(calls_after), self.responses.next_time(responses_after))


class Threads:
    def __init__(self, lifecycle: Lifecycle) -> None:
        self.lifecycle = lifecycle
        # The threads whose rows are out of date, so that a refresh needn't visit the others.
        self.dirty: dict[str | None, Thread] = {}
        self.main = Thread(None, self.dirty)
        self.all: dict[str | None, Thread] = {None: self.main}
        # The calls that start subagents.
        self.agent_calls: dict[str, Call] = {}

    def __getitem__(self, agent_id: str | None) -> Thread:
        if (thread := self.all.get(agent_id)) is None:
            thread = self.all[agent_id] = Thread(agent_id, self.dirty)
        return thread

    def cutoff(self, thread: Thread, after: datetime) -> Cutoff | None:
        """The first cutoff of the work that began at `after`. None if the work may still run."""
        boundary = self.lifecycle.first_boundary(after)
        cutoffs = [*self._own_cutoff(thread, after, boundary.ts if boundary else MAX_TIME)]
        if boundary:
            # If only the next start shows that the process died, its last activity is the time.
            unnoticed = isinstance(boundary, s.SessionStarted)
            ts = max(after, thread.last_activity(boundary.ts)) if unnoticed else boundary.ts
            cutoffs.append(Cutoff(ts, "exit", known_at=boundary.ts))
        if thread is not self.main:
            cutoffs += self._cutoff_by_main_thread(thread, after)
        if cutoffs:
            return min(cutoffs, key=lambda cutoff: cutoff.ts)
        return None if self.lifecycle.running else Cutoff(after, "exit", known_at=MAX_TIME)

    def _own_cutoff(self, thread: Thread, after: datetime, until: datetime) -> Iterator[Cutoff]:
        """What first stopped the thread's work between `after` and `until`.

        The transcript has the same interrupt line for Esc and for a No in a permission dialog.
        A hook event just after that line says which it was.
        """
        first = None
        for ending in thread.endings.after(after):
            if ending.ts > (first.ts + SLACK if first else until):
                break
            if self.lifecycle.is_other(self.lifecycle.pid_at(ending.ts), after):
                continue
            # A command of an earlier script runs on in the background.
            if isinstance(ending, s.ScriptFailed) and thread.batches.next_time(after) < ending.ts:
                continue
            cutoff = _as_cutoff(ending)
            if first and cutoff and cutoff.cause in ("refusal", "interrupt") and cutoff.certain:
                first = cutoff._replace(ts=first.ts)
            first = first or cutoff
            if first and first.certain:
                break
        if first:
            yield first

    def _cutoff_by_main_thread(self, agent: Thread, after: datetime) -> Iterator[Cutoff]:
        for ending in self.main.endings.after(after):
            if isinstance(ending, s.TurnEnded) and (
                ending.cause == "killed"
                or (ending.cause == "interrupt" and self._in_foreground(agent, ending.ts))
            ):
                yield Cutoff(ending.ts, "interrupt", ending.by)
                return

    def _in_foreground(self, agent: Thread, ts: datetime) -> bool:
        return not agent.background and any(
            call.started_at <= agent.activity[0] and call.known_end > ts - SLACK
            for call in self.agent_calls.values()
            if agent.activity
        )


def _as_cutoff(ending: s.ActivitySignal) -> Cutoff | None:
    if isinstance(ending, s.AgentReturned) and not ending.completed:
        return Cutoff(ending.ts, "interrupt")
    if isinstance(ending, s.ScriptFailed):
        return Cutoff(ending.ts, "stop", ending.decided_by, failed_script=ending)
    if not isinstance(ending, s.TurnEnded):
        return Cutoff(ending.ts, "stop")
    match ending.cause:
        case "refusal":
            return Cutoff(ending.ts, "refusal", ending.by)
        case "interrupt":
            return Cutoff(ending.ts, "interrupt", ending.by, ending.from_hook)
        # Only the hook event counts: the transcript can log an API error while a call still runs.
        case "failure" if ending.from_hook:
            return Cutoff(ending.ts, "interrupt")
        case "finished":
            return Cutoff(ending.ts, "stop")
    return None
