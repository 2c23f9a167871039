"""The model's input. An adapter turns an agent's hook events and files into these signals.

A signal is stored as its tag and its fields in order. Classes and fields can be renamed freely,
but a tag never changes, and a new field goes at the end of its class, with a default.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

from hookwatch.rows import HookOutcome, LimitPeriod, PermissionKind, UsageSource

# `rejected` is ambiguous: either the user said No to the prompt, or pressed Esc while the tool ran.
CallResult: TypeAlias = Literal[
    "ok", "failed", "denied", "interrupted", "invalid", "rejected", "unknown"
]
EndCause: TypeAlias = Literal[
    "finished",  # the transcript marks the turn's end
    "idle",  # the agent reports that it waits for a prompt
    "interrupt",  # Esc, or a limit such as the number of turns
    "refusal",  # a No to a permission prompt
    "failure",  # an API error
    "blocked",  # a hook refused the prompt
    "capped",  # the agent overrode a Stop hook that kept blocking
    "halted",  # a Stop hook ended the turn
    "killed",  # the user stopped the background subagents
]


class Tokens(NamedTuple):
    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None
    cache_write_1h: int | None
    # Not tokens, but counted and billed in the same way.
    web_searches: int | None = None


class TeamMember(NamedTuple):
    team: str
    name: str


@dataclass(slots=True)
class Signal:
    # Sorts signals with the same time, lowest first, so that a turn ends before the next begins.
    RANK: ClassVar[int] = 5

    session_id: str
    ts: datetime

    def key(self) -> tuple[Any, ...]:
        """Signals with the same key are duplicates, and only one is kept."""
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


# Signals that the daemon makes, from what it observes or is asked to do.


@stored_as("ProcessExited")
@dataclass(slots=True)
class ProcessExited(Signal):
    pid: int | None


@stored_as("Seen")
@dataclass(slots=True)
class Seen(Signal):
    """The user looked at the session in hookwatch."""


@stored_as("Dismissed")
@dataclass(slots=True)
class Dismissed(Signal):
    """The user took a deferred call off the pending list."""

    permission_id: str


@stored_as("Decided")
@dataclass(slots=True)
class Decided(Signal):
    """The user answered a permission prompt through hookwatch."""

    permission_id: str
    behavior: str
    message: str | None


@stored_as("LoopBroken")
@dataclass(slots=True)
class LoopBroken(Signal):
    """hookwatch answered a Stop with the order to end the turn."""

    RANK = 2

    agent_id: str | None
    reason: str | None


@stored_as("StatusChanged")
@dataclass(slots=True)
class StatusChanged(Signal):
    """The state that a process reports in its status file."""

    pid: int | None
    # `busy`, `idle`, `shell` (idle, with a background shell) or `waiting`.
    status: str
    waiting_for: str | None
    # It waits in a dialog that the user opened, such as the settings, and not on a prompt.
    in_menu: bool = False


@stored_as("RepositoryFound")
@dataclass(slots=True)
class RepositoryFound(Signal):
    """The session was started in a git worktree. This outlasts the worktree's folder."""

    repository: str
    worktree: str


# Signals that the model makes by comparing two sessions.


@stored_as("Replaced")
@dataclass(slots=True)
class SessionReplaced(Signal):
    """The session's process switched to another session, as after `/clear`."""

    pid: int | None


@stored_as("Copied")
@dataclass(slots=True)
class LinesCopied(Signal):
    """This session is a fork of `origin`, and copied the transcript lines with these times."""

    origin: str
    times: list[datetime]


@stored_as("Inherited")
@dataclass(slots=True)
class TotalsInherited(Signal):
    """The origin's token totals when this fork was made. The fork's own totals include them."""

    counted_from: datetime | None
    totals: dict[str, Tokens]


@stored_as("TeammateChanged")
@dataclass(slots=True)
class TeammateChanged(Signal):
    """For a lead: the session of its teammate `agent_id` began or stopped working."""

    agent_id: str
    working: bool


@stored_as("CallStartedElsewhere")
@dataclass(slots=True)
class CallStartedElsewhere(Signal):
    """The call began before `/clear`, so its row belongs to the session before this one."""

    id: str


@stored_as("CallEndedElsewhere")
@dataclass(slots=True)
class CallEndedElsewhere(Signal):
    """How a call of this session ended, as the session after `/clear` saw it."""

    id: str
    from_hook: bool
    result: CallResult
    error: str | None
    ran: bool
    duration_ms: int | None


# Signals that describe a session. They don't count as activity.


@stored_as("Described")
@dataclass(slots=True)
class SessionDetails(Signal):
    """Each value replaces the earlier one. None leaves it as it was."""

    cwd: str | None = None
    branch: str | None = None
    version: str | None = None
    headless: bool | None = None
    permission_mode: str | None = None
    transcript_path: str | None = None
    # It runs detached from any terminal, and this command opens it.
    background: bool | None = None
    attach_command: str | None = None
    # Set for a teammate that runs as a session of its own.
    team: str | None = None
    teammate: str | None = None
    client: str | None = None
    context_window: int | None = None


# The title with the highest rank is shown.
USER_TITLE, GENERATED_TITLE, SUMMARY_TITLE = 3, 2, 1


@stored_as("Titled")
@dataclass(slots=True)
class TitleSet(Signal):
    rank: int
    title: str
    # If set, the title counts only for the session that has the message with this id.
    message_id: str | None = None


@stored_as("Opened")
@dataclass(slots=True)
class TranscriptOpened(Signal):
    """The time of a transcript's first line. The lines that a fork copied can be older."""

    forked_from: str | None


@stored_as("AgentDescribed")
@dataclass(slots=True)
class AgentDetails(Signal):
    agent_id: str
    agent_type: str | None
    description: str | None
    parent_tool_use_id: str | None
    # A workflow started it, and the id of that run if it is known.
    in_workflow: bool = False
    workflow_run: str | None = None


@stored_as("WorktreeChanged")
@dataclass(slots=True)
class WorktreeChanged(Signal):
    """The session entered a worktree that the agent made, or left it if `path` is None."""

    path: str | None
    name: str | None
    branch: str | None
    project: str | None


@stored_as("CostCounted")
@dataclass(slots=True)
class UsageTotals(Signal):
    """The agent's own running total of tokens, by model."""

    counted_from: datetime | None
    totals: dict[str, Tokens]


# Signals of what the agent did, from a hook event or a transcript line.


class Header(NamedTuple):
    """The first fields of every ActivitySignal: an adapter writes `BatchEnded(*header)`."""

    session_id: str
    ts: datetime
    id: str
    agent_id: str | None
    from_hook: bool

    def with_id(self, id: str) -> Header:
        return Header(self.session_id, self.ts, id, self.agent_id, self.from_hook)


@dataclass(slots=True)
class ActivitySignal(Signal):
    # The id of the event or line, unless the class says otherwise.
    id: str
    # None on the main thread.
    agent_id: str | None
    # False if it comes from a transcript.
    from_hook: bool

    def key(self) -> tuple[Any, ...]:
        # The agent is left out, because a subagent's transcript can repeat lines of the main one.
        return type(self), self.ts, self.id, self.from_hook


@dataclass(slots=True)
class HookContext:
    """The process and settings that a hook ran under. Most events of a session share one."""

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
    client: str | None = None


@stored_as("HookFired")
@dataclass(slots=True)
class HookFired(ActivitySignal):
    """Every hook event gives one of these, besides its own signals."""

    context: HookContext
    # True for an event that shows an ended session to be running again, such as a prompt.
    # Others, such as a notification, can arrive just after the session's end.
    proves_running: bool
    event: str | None = None
    # What separates concurrent events of one kind: the tool_use_id, or a file event's path.
    subject: str | None = None
    # As in the `events` table.
    machine_id: str | None = None
    boot_id: str | None = None
    pid_namespace: int | None = None
    uptime_us: int | None = None


@stored_as("ProcessFound")
@dataclass(slots=True)
class ProcessFound(HookFired):
    """Stands in for the first hook event of a session that was running before the install."""


@stored_as("SessionStarted")
@dataclass(slots=True)
class SessionStarted(ActivitySignal):
    host: str | None
    pid: int | None
    # `startup`, `resume`, `clear` or `fork`.
    source: str | None


@stored_as("SessionEnded")
@dataclass(slots=True)
class SessionEnded(ActivitySignal):
    pid: int | None
    reason: str | None


@stored_as("Noted")
@dataclass(slots=True)
class Notice(ActivitySignal):
    """A temporary condition. It lasts until the session does more work, or an `over` notice."""

    kind: Literal["needs_input", "prompt_shown", "compacting", "retrying", "over"]
    text: str | None


@stored_as("Compacted")
@dataclass(slots=True)
class Compacted(ActivitySignal):
    tokens: int | None


@stored_as("TaskChanged")
@dataclass(slots=True)
class TaskChanged(ActivitySignal):
    """The task `id` is `pending`, `in_progress`, `completed` or `deleted`."""

    status: str


@stored_as("TodosWritten")
@dataclass(slots=True)
class TodosWritten(ActivitySignal):
    total: int
    done: int


@stored_as("Prompted")
@dataclass(slots=True)
class PromptSubmitted(ActivitySignal):
    """A prompt on the main thread, or the start of a subagent's work."""

    RANK = 6

    prompt_id: str | None
    text: str | None
    # False if it doesn't belong in the `messages` table.
    is_message: bool = True
    # Nobody typed it: it was scheduled, or reports that a background task has finished.
    automatic: bool = False


@stored_as("Said")
@dataclass(slots=True)
class MessageText(ActivitySignal):
    role: Literal["user", "assistant"]
    text: str | None


@stored_as("Responded")
@dataclass(slots=True)
class ResponseLine(ActivitySignal):
    """Part of an API response. Lines with one `message_id` repeat the same usage."""

    message_id: str
    model: str | None
    source: UsageSource
    tokens: Tokens | None
    fast: bool
    # The response ends the turn: it calls no tool and was not aborted.
    final: bool
    context_tokens: int | None
    # What else changes the price, besides `fast`: `us-only`, or a service tier such as `batch`.
    modifiers: list[str] | None = None


@stored_as("Stopped")
@dataclass(slots=True)
class StopAttempted(ActivitySignal):
    """A Stop or SubagentStop event. Another hook may still block it."""

    RANK = 0

    # The attempt before this one was blocked.
    after_block: bool
    # How many blocks in a row the agent allows. None if it has no limit.
    cap: int | None
    reply: str | None
    # The ids of the background tasks that still run. None if the agent doesn't list them.
    background: list[str] | None
    # Some of those tasks, such as workflows, run subagents whose own ids are not listed.
    hides_agents: bool = False
    # How many of those tasks are shell commands.
    shells: int = 0


@stored_as("Blocked")
@dataclass(slots=True)
class StopBlocked(ActivitySignal):
    RANK = 1

    command: str | None
    reason: str | None
    cap: int | None
    # The block came after the Stop had passed, for example from a hook run in the background.
    late: bool = False


@stored_as("StopJudged")
@dataclass(slots=True)
class StopSummary(ActivitySignal):
    """The transcript's summary of all hooks on one Stop: which blocked it, and why."""

    RANK = 3

    commands: list[str]
    reasons: list[str | None]
    # A hook ended the turn, whatever the others said.
    halted: bool
    cap: int | None


@stored_as("TurnEnded")
@dataclass(slots=True)
class TurnEnded(ActivitySignal):
    RANK = 4

    cause: EndCause
    error: str | None = None
    by: str | None = None
    cap: int | None = None


@stored_as("AgentLinked")
@dataclass(slots=True)
class AgentLinked(ActivitySignal):
    """The tool call `id` started the subagent `child`."""

    child: str
    background: bool
    team: str | None = None
    teammate: str | None = None


@stored_as("WorkflowStarted")
@dataclass(slots=True)
class WorkflowStarted(ActivitySignal):
    """The tool call `id` started a workflow, which starts subagents of its own."""

    run_id: str


@stored_as("AgentReturned")
@dataclass(slots=True)
class AgentReturned(ActivitySignal):
    """The subagent `id` has handed back its result."""

    completed: bool = True


@stored_as("FilePatched")
@dataclass(slots=True)
class FilePatched(ActivitySignal):
    """The tool call `id` edited a file. The line counts are None if no patch was recorded."""

    path: str | None
    added: int | None
    removed: int | None
    patch: str | None
    # Counts from 0, for a call that edits several files.
    file_index: int = 0

    def key(self) -> tuple[Any, ...]:
        return *ActivitySignal.key(self), self.file_index


@stored_as("BatchEnded")
@dataclass(slots=True)
class BatchEnded(ActivitySignal):
    """All tool calls of one response have ended."""


@stored_as("ScriptFailed")
@dataclass(slots=True)
class ScriptFailed(ActivitySignal):
    """A script that calls tools ended with the error of one of its calls, whose id is not given."""

    result: Literal["failed", "denied", "invalid"]
    error: str | None
    decided_by: str | None


@stored_as("Asked")
@dataclass(slots=True)
class PermissionRequested(ActivitySignal):
    kind: PermissionKind
    tool_name: str | None
    input: Any
    suggestions: Any
    headless: bool
    # For an elicitation: the MCP server that asks, how its tools' names begin, and its request.
    server: str | None = None
    tool_prefix: str | None = None
    elicitation_id: str | None = None
    message: str | None = None
    # A teammate's request, as its lead reported it: a moment late, and without the input.
    relayed: bool = False
    # False if an answer shows only once the tool has ended, and then not who gave it.
    answer_is_reported: bool = True


@stored_as("TeammateAsked")
@dataclass(slots=True)
class TeammateAsked(ActivitySignal):
    """A lead shows the permission prompt of a teammate that is a session of its own."""

    teammate: str
    tool_name: str
    kind: PermissionKind


@stored_as("Elicited")
@dataclass(slots=True)
class ElicitationAnswered(ActivitySignal):
    server: str | None
    elicitation_id: str | None
    action: str | None


@stored_as("HookRan")
@dataclass(slots=True)
class HookRan(ActivitySignal):
    """A run of one of the user's own hooks. Several transcript lines can report the same run."""

    # The same for all hooks that ran on one occurrence of an event.
    group: str
    # A `record` is one run's own line. A `summary` comes from a line that lists the whole group.
    # A `hint` is a side effect of a run, and counts only if neither of the others reports it.
    evidence: Literal["hint", "record", "summary"]
    event: str | None
    tool_use_id: str | None
    command: str | None
    outcome: HookOutcome
    exit_code: int | None = None
    duration_ms: int | None = None
    output: str | None = None
    # The start of the text that the hook added to Claude's context, and that text's full length.
    context: str | None = None
    context_chars: int | None = None
    in_background: bool = False
    # A success that printed `updatedInput`, or Claude Code's rejection of such an input.
    rewrites_input: bool = False


@stored_as("HookTraced")
@dataclass(slots=True)
class HookTraced(ActivitySignal):
    """A run of a hook that the mod's wrapper observed. `ts` is its start."""

    event: str
    subject: str | None
    tool_use_id: str | None
    command: str | None
    outcome: HookOutcome
    exit_code: int | None
    duration_ms: int
    stdout: str | None
    stderr: str | None
    # The start of its reason or context, or else of what it printed.
    output: str | None


@stored_as("HooksAwaited")
@dataclass(slots=True)
class HooksAwaited(ActivitySignal):
    """The mod timed the wait for all hooks of one event. `ts` is its start."""

    event: str
    subject: str | None
    duration_ms: int
    # How many hooks ran, including hookwatch's own, and how many succeeded. None if unknown.
    hook_count: int | None = None
    successes: int | None = None
    # The name of the matching hook that the wrapper can't trace, if the settings have exactly one.
    untraced: str | None = None
    # The commands of this event that the settings mark as `async`.
    in_background: list[str] | None = None
    tool_use_id: str | None = None
    # Each statusMessage of this event's hooks, with its command. Transcripts name a hook by it.
    labels: dict[str, str] | None = None


@stored_as("LimitRead")
@dataclass(slots=True)
class LimitRead(Signal):
    period: LimitPeriod
    used_percent: float
    resets_at: datetime | None


@dataclass(slots=True)
class CallSignal(ActivitySignal):
    """A signal about one tool call. Its `id` is the call's tool_use_id."""


@stored_as("CallStarted")
@dataclass(slots=True)
class CallStarted(CallSignal):
    tool_name: str | None
    input: Any
    # The kind of prompt that the tool shows if it has to ask.
    prompt_kind: PermissionKind = "permission"
    starts_agent: bool = False
    agent_type: str | None = None
    agent_description: str | None = None
    # A model decides whether the call may run.
    auto_mode: bool = False
    # What happened if the turn ends normally and nothing says that the call ran.
    result_if_unreported: Literal["denied", "failed", "unknown"] = "denied"


@stored_as("CallRan")
@dataclass(slots=True)
class CallPermitted(CallSignal):
    """The call passed its permission check, and the tool began to run."""


@stored_as("CallDeclined")
@dataclass(slots=True)
class CallDeclined(CallSignal):
    """The user said No to the call's prompt."""


@stored_as("CallRuled")
@dataclass(slots=True)
class CallDecidedByHook(CallSignal):
    """A PermissionRequest hook answered the call's prompt."""

    allowed: bool


@stored_as("CallDeferred")
@dataclass(slots=True)
class CallDeferred(CallSignal):
    """A hook put the call off until the session is resumed."""

    permission_mode: str | None
    resume_command: str | None = None
    resume_note: str | None = None


@stored_as("CallEnded")
@dataclass(slots=True)
class CallEnded(CallSignal):
    result: CallResult
    error: str | None = None
    decided_by: str | None = None
    ran: bool = False
    # A refusal after which the agent stops and waits for the next prompt.
    ends_turn: bool = False
    duration_ms: int | None = None
    tool_name: str | None = None
    input: Any = None


@stored_as("CallListed")
@dataclass(slots=True)
class CallEndedInBatch(CallEnded):
    """An end whose result is a guess, used if there is no other. PostToolBatch lists such ends."""

    batch_size: int = 0
