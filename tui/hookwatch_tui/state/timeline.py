"""Arrange a session's rows as a tree: turns, their steps, and the steps nested under those."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeAlias, TypeVar

from hookwatch.rows import (
    Agent,
    FileChange,
    HookRun,
    HookWait,
    Message,
    Permission,
    Row,
    StopLoop,
    ToolCall,
    Turn,
)

TimelineRow: TypeAlias = (
    Turn | Message | ToolCall | Agent | Permission | HookRun | HookWait | StopLoop
)
KINDS: tuple[type[TimelineRow], ...] = (
    Turn,
    Message,
    ToolCall,
    Agent,
    Permission,
    HookRun,
    HookWait,
    StopLoop,
)
# A wait can be this much longer than its slowest run with no other hook to blame.
_WAIT_OVERHEAD_MS = 400
R = TypeVar("R", bound=Row)


def time_of(row: Row) -> datetime:
    moment: datetime = getattr(row, row.TIME)
    return moment


def key_of(row: Row) -> str:
    return f"{row.TABLE} {getattr(row, row.KEY[0])}"


def is_open(row: TimelineRow) -> bool:
    """Whether the row can still change."""
    if isinstance(row, Agent):
        return row.ended_at is None
    return getattr(row, "outcome", None) in ("running", "pending", "answered")


@dataclass(slots=True)
class TimelineStep:
    row: TimelineRow
    children: list[TimelineStep] = field(default_factory=list)
    # For a tool call: its waits for a person or for hooks, and the subagent that it started.
    waits: list[Permission | HookWait] = field(default_factory=list)
    agent: Agent | None = None
    # For a turn: the edits that were made during it.
    changes: list[FileChange] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple[int, TimelineStep]]:
        yield depth, self
        for child in sorted(self.children, key=lambda step: time_of(step.row)):
            yield from child.walk(depth + 1)


@dataclass(slots=True)
class TurnSteps:
    """A turn and its steps. Steps from before the first turn have no `turn`."""

    turn: Turn | None
    number: int
    steps: list[TimelineStep] = field(default_factory=list)
    hook_waits: list[HookWait] = field(default_factory=list)
    changes: list[FileChange] = field(default_factory=list)

    @property
    def hook_time(self) -> timedelta:
        """The time for which any of the waits was open. Those of parallel calls overlap."""
        total, counted_until = timedelta(), None
        for wait in self.hook_waits:
            start = max(wait.ts, counted_until or wait.ts)
            counted_until = max(start, wait.ts + timedelta(milliseconds=wait.duration_ms))
            total += counted_until - start
        return total


def arrange(rows: list[TimelineRow], changes: Iterable[FileChange] = ()) -> list[TurnSteps]:
    rows = sorted(rows, key=time_of)
    turns = _of(Turn, rows)
    groups = [TurnSteps(None, 0), *(TurnSteps(turn, n) for n, turn in enumerate(turns, 1))]
    starts = [turn.started_at for turn in turns]
    for change in changes:
        groups[bisect_right(starts, change.ts)].changes.append(change)
    calls = {call.tool_use_id: TimelineStep(call) for call in _of(ToolCall, rows)}
    agents = _agent_steps(_of(Agent, rows), calls)
    prompts = {turn.prompt for turn in turns}
    explained = _explained_waits(rows)
    for row in rows:
        step = calls[row.tool_use_id] if isinstance(row, ToolCall) else TimelineStep(row)
        parent = agents.get(getattr(row, "agent_id", None) or "")
        match row:
            case Turn():
                continue
            case Message(role="user") if row.agent_id or row.text in prompts:
                # The turn, or the call that started the subagent, already shows it.
                continue
            case Agent():
                step, parent = agents[row.agent_id], None
                if step.row is not row:
                    continue
            case Permission(tool_use_id=str(call)) if call in calls:
                calls[call].waits.append(row)
                parent = calls[call]
            case HookWait():
                groups[bisect_right(starts, row.ts)].hook_waits.append(row)
                if row.tool_use_id in calls:
                    parent = calls[row.tool_use_id]
                    parent.waits.append(row)
                if row.event_id in explained:
                    continue
            case HookRun(tool_use_id=str(call)) if call in calls:
                parent = calls[call]
        siblings = parent.children if parent else groups[bisect_right(starts, time_of(row))].steps
        siblings.append(step)
    return groups if groups[0].steps else groups[1:]


def _explained_waits(rows: list[TimelineRow]) -> set[str]:
    """The event ids of waits that need no step of their own, since a run of that length has one."""
    runs: dict[tuple[str | None, ...], list[HookRun]] = {}
    for run in _of(HookRun, rows):
        runs.setdefault((run.event, run.agent_id, run.tool_use_id), []).append(run)
    explained = set()
    for wait in _of(HookWait, rows):
        alike = runs.get((wait.event, wait.agent_id, wait.tool_use_id), [])
        latest = wait.ts + timedelta(milliseconds=wait.duration_ms + _WAIT_OVERHEAD_MS)
        first, last = (bisect_right(alike, ts, key=time_of) for ts in (wait.ts, latest))
        longest = max((run.duration_ms or 0 for run in alike[first:last]), default=0)
        if wait.duration_ms <= longest + _WAIT_OVERHEAD_MS:
            explained.add(wait.event_id)
    return explained


def _agent_steps(agents: list[Agent], calls: dict[str, TimelineStep]) -> dict[str, TimelineStep]:
    """A subagent's work nests under the call that started it, or else under a step of its own."""
    steps: dict[str, TimelineStep] = {}
    for agent in agents:
        call = calls.get(agent.parent_tool_use_id or "")
        # Agents are sorted by time. Nesting only under an agent that came earlier prevents cycles.
        caller = getattr(call.row, "agent_id", None) if call else None
        if call is None or call.agent is not None or (caller and caller not in steps):
            call = TimelineStep(agent)
        call.agent = agent
        steps[agent.agent_id] = call
    return steps


def _of(kind: type[R], rows: list[TimelineRow]) -> list[R]:
    return [row for row in rows if isinstance(row, kind)]
