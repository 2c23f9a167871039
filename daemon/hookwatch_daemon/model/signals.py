"""Everything that the model can be told.

A signal is stored as its tag and its fields in order. Classes and fields can be renamed freely,
but a tag never changes, and a new field goes at the end of its class, with a default.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

from hookwatch.rows import HookOutcome, PermissionKind, UsageSource

# `rejected` is the result that the client writes both for a No and for Esc on a running tool.
Result: TypeAlias = Literal["ok", "failed", "denied", "interrupted", "invalid", "rejected"]
Cause: TypeAlias = Literal[
    "interrupt", "refusal", "failure", "blocked", "finished", "capped", "halted", "idle", "killed"
]


class Tokens(NamedTuple):
    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None
    cache_write_1h: int | None


@dataclass(slots=True)
class Signal:
    # Orders signals of the same instant: a turn ends before the next begins.
    RANK: ClassVar[int] = 5

    session_id: str
    ts: datetime

    def key(self) -> tuple[Any, ...]:
        """Signals with one key tell of the same happening."""
        return type(self), repr(self)


SIGNAL_TYPES: dict[str, type[Signal]] = {}
_S = TypeVar("_S", bound=Signal)


def stored_as(tag: str) -> Callable[[type[_S]], type[_S]]:
    """Give a signal class the tag that stands for it in the database."""

    def register(kind: type[_S]) -> type[_S]:
        if SIGNAL_TYPES.setdefault(tag, kind) is not kind:
            raise ValueError(f"two signal classes have the tag {tag}")
        return kind

    return register


# What the daemon itself observes or does.


@stored_as("ProcessExited")
@dataclass(slots=True)
class ProcessExited(Signal):
    pid: int | None


@stored_as("Seen")
@dataclass(slots=True)
class Seen(Signal):
    pass


@stored_as("Dismissed")
@dataclass(slots=True)
class Dismissed(Signal):
    permission_id: str


@stored_as("Decided")
@dataclass(slots=True)
class Decided(Signal):
    permission_id: str
    behavior: str
    message: str | None


@stored_as("LoopBroken")
@dataclass(slots=True)
class LoopBroken(Signal):
    RANK = 2

    agent_id: str | None
    reason: str | None


@stored_as("StatusChanged")
@dataclass(slots=True)
class StatusChanged(Signal):
    pid: int | None
    status: str
    waiting_for: str | None


# What one session implies for another.


@stored_as("Replaced")
@dataclass(slots=True)
class Replaced(Signal):
    """The session's process moved on to another session."""

    pid: int | None


@stored_as("Copied")
@dataclass(slots=True)
class Copied(Signal):
    """The transcript lines of these times are a fork's copy of the origin's."""

    origin: str
    times: list[datetime]


@stored_as("Inherited")
@dataclass(slots=True)
class Inherited(Signal):
    """The origin's running totals when the fork was made, which the fork's own start from."""

    counted_from: datetime | None
    totals: dict[str, Tokens]


# What describes a session, but is no sign of activity.


@stored_as("Described")
@dataclass(slots=True)
class Described(Signal):
    """Values that hold until later ones come. None says nothing."""

    cwd: str | None = None
    branch: str | None = None
    version: str | None = None
    headless: bool | None = None
    permission_mode: str | None = None
    transcript_path: str | None = None


@stored_as("Titled")
@dataclass(slots=True)
class Titled(Signal):
    # A person's name for the session outranks the client's.
    rank: int
    title: str


@stored_as("Opened")
@dataclass(slots=True)
class Opened(Signal):
    """The time of a transcript's first line. A fork's copied lines can be older."""

    forked_from: str | None


@stored_as("AgentDescribed")
@dataclass(slots=True)
class AgentDescribed(Signal):
    agent_id: str
    agent_type: str | None
    description: str | None
    parent_tool_use_id: str | None


@stored_as("WorktreeChanged")
@dataclass(slots=True)
class WorktreeChanged(Signal):
    path: str | None
    name: str | None
    branch: str | None
    project: str | None


@stored_as("CostCounted")
@dataclass(slots=True)
class CostCounted(Signal):
    counted_from: datetime | None
    totals: dict[str, Tokens]


# What the client did, from a hook event or a transcript line.


@dataclass(slots=True)
class ActivitySignal(Signal):
    id: str
    agent_id: str | None
    hook: bool

    def key(self) -> tuple[Any, ...]:
        # Without the agent, since a side question's file replays the main thread's lines.
        return type(self), self.ts, self.id, self.hook


@dataclass(slots=True)
class Origin:
    """Where a hook ran. Most events of a session share one."""

    host: str | None
    pid: int | None
    pid_start: int | None
    project: str | None
    cwd: str | None
    transcript_path: str | None
    permission_mode: str | None
    model: str | None
    context_window: int | None
    version: str | None
    headless: bool | None
    tmux_pane: str | None
    tmux_socket: str | None


@stored_as("HookFired")
@dataclass(slots=True)
class HookFired(ActivitySignal):
    origin: Origin
    # Only some events prove that an ended session runs again; others can trail its end.
    revives: bool


@stored_as("SessionStarted")
@dataclass(slots=True)
class SessionStarted(ActivitySignal):
    host: str | None
    pid: int | None
    source: str | None


@stored_as("SessionEnded")
@dataclass(slots=True)
class SessionEnded(ActivitySignal):
    pid: int | None
    reason: str | None


@stored_as("Noted")
@dataclass(slots=True)
class Noted(ActivitySignal):
    """A passing condition, which holds until the session next makes progress."""

    kind: Literal["needs_input", "prompt_shown", "compacting", "retrying", "over"]
    text: str | None


@stored_as("Compacted")
@dataclass(slots=True)
class Compacted(ActivitySignal):
    tokens: int | None


@stored_as("TaskChanged")
@dataclass(slots=True)
class TaskChanged(ActivitySignal):
    status: str


@stored_as("TodosWritten")
@dataclass(slots=True)
class TodosWritten(ActivitySignal):
    total: int
    done: int


@stored_as("Prompted")
@dataclass(slots=True)
class Prompted(ActivitySignal):
    """A prompt, or on a subagent's thread its start."""

    RANK = 6

    prompt_id: str | None
    text: str | None
    # False where the client itself made up the prompt.
    is_message: bool = True


@stored_as("Said")
@dataclass(slots=True)
class Said(ActivitySignal):
    role: Literal["user", "assistant"]
    text: str | None


@stored_as("Responded")
@dataclass(slots=True)
class Responded(ActivitySignal):
    message_id: str
    model: str | None
    source: UsageSource
    tokens: Tokens | None
    fast: bool
    # Whether the model meant to stop here.
    final: bool
    context: int | None


@stored_as("Stopped")
@dataclass(slots=True)
class Stopped(ActivitySignal):
    """Stop or SubagentStop: an attempt to stop, which another hook may yet block."""

    RANK = 0

    after_block: bool
    cap: int | None
    reply: str | None
    background: list[str] | None


@stored_as("Blocked")
@dataclass(slots=True)
class Blocked(ActivitySignal):
    RANK = 1

    command: str | None
    reason: str | None
    cap: int | None


@stored_as("StopJudged")
@dataclass(slots=True)
class StopJudged(ActivitySignal):
    """The client's summary of every hook on one Stop."""

    RANK = 3

    commands: list[str]
    reasons: list[str | None]
    halted: bool
    cap: int | None


@stored_as("TurnEnded")
@dataclass(slots=True)
class TurnEnded(ActivitySignal):
    RANK = 4

    cause: Cause
    error: str | None = None
    by: str | None = None
    cap: int | None = None


@stored_as("AgentLinked")
@dataclass(slots=True)
class AgentLinked(ActivitySignal):
    """The result of the call `id`, which names the subagent that it started."""

    child: str
    background: bool


@stored_as("AgentReturned")
@dataclass(slots=True)
class AgentReturned(ActivitySignal):
    """The subagent `id` has handed back its result."""

    completed: bool = True


@stored_as("BatchEnded")
@dataclass(slots=True)
class BatchEnded(ActivitySignal):
    pass


@stored_as("Asked")
@dataclass(slots=True)
class Asked(ActivitySignal):
    kind: PermissionKind
    tool_name: str | None
    input: Any
    suggestions: Any
    headless: bool
    server: str | None = None


@stored_as("Elicited")
@dataclass(slots=True)
class Elicited(ActivitySignal):
    server: str | None
    elicitation_id: str | None
    action: str | None


@stored_as("HookRan")
@dataclass(slots=True)
class HookRan(ActivitySignal):
    # The runs on one firing of an event, of which several lines can tell.
    group: str
    # A `hint` counts only if nothing better tells of the run; a `summary` lists all of them.
    evidence: Literal["hint", "record", "summary"]
    event: str | None
    tool_use_id: str | None
    command: str | None
    outcome: HookOutcome
    exit_code: int | None = None
    duration_ms: int | None = None
    output: str | None = None


# The signals of a tool call. Their `id` is its tool_use_id.


@dataclass(slots=True)
class CallSignal(ActivitySignal):
    pass


@stored_as("CallStarted")
@dataclass(slots=True)
class CallStarted(CallSignal):
    tool_name: str | None
    input: Any


@stored_as("CallRan")
@dataclass(slots=True)
class CallRan(CallSignal):
    pass


@stored_as("CallDeclined")
@dataclass(slots=True)
class CallDeclined(CallSignal):
    pass


@stored_as("CallRuled")
@dataclass(slots=True)
class CallRuled(CallSignal):
    """A PermissionRequest hook answered."""

    allowed: bool


@stored_as("CallDeferred")
@dataclass(slots=True)
class CallDeferred(CallSignal):
    permission_mode: str | None


@stored_as("CallEnded")
@dataclass(slots=True)
class CallEnded(CallSignal):
    result: Result
    error: str | None = None
    decided_by: str | None = None
    ran: bool = False
    ends_turn: bool = False
    duration_ms: int | None = None
    tool_name: str | None = None
    input: Any = None


@stored_as("CallListed")
@dataclass(slots=True)
class CallListed(CallEnded):
    """A call in PostToolBatch. Its result holds only if no PostToolUse tells of the call."""
