"""A session's main thread and its subagents: what each did and when, and what cut it short."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.lifecycle import Lifecycle
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK, Spending, Timeline, order

if TYPE_CHECKING:
    from hookwatch_daemon.model.tables.tool_calls import Call


class Cut(NamedTuple):
    """The moment after which nothing that was open on a thread can still be."""

    ts: datetime
    cause: Literal["stop", "refusal", "interrupt", "exit"]
    by: str | None = None
    # A transcript's mark of an interrupt also follows a plain No; a hook tells them apart.
    certain: bool = True
    # When this became known, if that was later.
    told_at: datetime = MIN_TIME

    @property
    def reach(self) -> datetime:
        """No signal later than this changes the cut."""
        return max(self.ts + SLACK, self.told_at)


@dataclass(slots=True)
class Response:
    id: str
    ts: datetime
    final: bool
    model: str | None
    context: int | None


class Thread:
    def __init__(self, agent_id: str | None) -> None:
        self.agent_id = agent_id
        # What turns are made of: prompts, attempts to stop, and endings.
        self.marks: Timeline[s.Signal] = Timeline()
        self.calls: Timeline[Call] = Timeline()
        self.responses: Timeline[Response] = Timeline()
        self.batches: Timeline[None] = Timeline()
        self.endings: Timeline[s.ActivitySignal] = Timeline()
        self.spending = Spending()
        self.signs: list[datetime] = []
        self.background = False
        # Rows that nothing from this time on can bear on are still right.
        self.stale_from = MAX_TIME

    def touch(self, ts: datetime) -> None:
        if ts < self.stale_from:
            self.stale_from = ts

    def add_sign(self, ts: datetime) -> None:
        if not self.signs or ts > self.signs[-1]:
            self.signs.append(ts)
        elif ts != self.signs[-1]:
            insort(self.signs, ts)
        if ts < self.stale_from:
            self.stale_from = ts

    def add_mark(self, mark: s.Signal) -> None:
        self.marks.add(mark.ts, order(mark), mark)
        self.touch(mark.ts)

    def last_sign(self, before: datetime = MAX_TIME) -> datetime:
        count = bisect_left(self.signs, before)
        return self.signs[count - 1] if count else MIN_TIME

    def first_work(self, calls_after: datetime, responses_after: datetime) -> datetime:
        return min(self.calls.next_time(calls_after), self.responses.next_time(responses_after))


class Threads:
    def __init__(self, lifecycle: Lifecycle) -> None:
        self.lifecycle = lifecycle
        self.main = Thread(None)
        self.all: dict[str | None, Thread] = {None: self.main}
        # The calls that start subagents.
        self.spawners: dict[str, Call] = {}

    def __getitem__(self, agent_id: str | None) -> Thread:
        return self.all.get(agent_id) or self.all.setdefault(agent_id, Thread(agent_id))

    def cut(self, thread: Thread, after: datetime) -> Cut | None:
        """What first ended the work that began at `after`, unless it may still go on."""
        cuts = [*self._own_cut(thread, after)]
        if boundary := self.lifecycle.first_boundary(after):
            # A process that died unnoticed shows only in the next one's start.
            unnoticed = isinstance(boundary, s.SessionStarted)
            ts = max(after, thread.last_sign(boundary.ts)) if unnoticed else boundary.ts
            cuts.append(Cut(ts, "exit", told_at=boundary.ts))
        if thread is not self.main:
            cuts += self._cut_from_above(thread, after)
        if cuts:
            return min(cuts, key=lambda cut: cut.ts)
        return None if self.lifecycle.running else Cut(after, "exit", told_at=MAX_TIME)

    def _own_cut(self, thread: Thread, after: datetime) -> Iterator[Cut]:
        first = None
        for ending in thread.endings.after(after):
            if first and ending.ts > first.ts + SLACK:
                break
            cut = _as_cut(ending)
            if first and cut and cut.cause in ("refusal", "interrupt") and cut.certain:
                first = cut._replace(ts=first.ts)
            first = first or cut
            if first and first.certain:
                break
        if first:
            yield first

    def _cut_from_above(self, agent: Thread, after: datetime) -> Iterator[Cut]:
        for ending in self.main.endings.after(after):
            if isinstance(ending, s.TurnEnded) and (
                ending.cause == "killed"
                or (ending.cause == "interrupt" and self._in_foreground(agent, ending.ts))
            ):
                yield Cut(ending.ts, "interrupt", ending.by)
                return

    def _in_foreground(self, agent: Thread, ts: datetime) -> bool:
        return not agent.background and any(
            call.started_at <= agent.signs[0] and call.known_end > ts - SLACK
            for call in self.spawners.values()
            if agent.signs
        )


def _as_cut(ending: s.ActivitySignal) -> Cut | None:
    if isinstance(ending, s.AgentReturned) and not ending.completed:
        return Cut(ending.ts, "interrupt")
    if not isinstance(ending, s.TurnEnded):
        return Cut(ending.ts, "stop")
    match ending.cause:
        case "refusal":
            return Cut(ending.ts, "refusal", ending.by)
        case "interrupt":
            return Cut(ending.ts, "interrupt", ending.by, ending.hook)
        # An error's line can come in mid-turn, while a call of the broken response still runs.
        case "failure" if ending.hook:
            return Cut(ending.ts, "interrupt")
        case "finished":
            return Cut(ending.ts, "stop")
    return None
