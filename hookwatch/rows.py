"""One dataclass for each derived table. The columns are documented in the migrations."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal, TypeAlias

from hookwatch.clients import CLAUDE_CODE

SessionState: TypeAlias = Literal["working", "waiting", "idle", "ended"]
TurnOutcome: TypeAlias = Literal["running", "completed", "interrupted", "failed", "blocked"]
CallOutcome: TypeAlias = Literal[
    "running", "ok", "failed", "denied", "interrupted", "deferred", "invalid", "unknown"
]
PermissionKind: TypeAlias = Literal["permission", "question", "plan", "elicitation", "deferred"]
PermissionOutcome: TypeAlias = Literal["pending", "allowed", "denied", "abandoned", "answered"]
LoopOutcome: TypeAlias = Literal["running", "passed", "capped", "broken", "interrupted"]
HookOutcome: TypeAlias = Literal["success", "blocked", "error", "timeout", "cancelled", "deferred"]
HookRunSource: TypeAlias = Literal["transcript", "traced", "measured"]
LimitPeriod: TypeAlias = Literal["five_hour", "seven_day"]
WaitSource: TypeAlias = Literal["estimated", "measured"]
UsageSource: TypeAlias = Literal["response", "advisor", "unlisted"]


@dataclass(slots=True, kw_only=True)
class Row:
    """`KEY` names the columns that identify a row within its session.

    `TIME` names a column that is never NULL. Look-ups filter on it, since no table has an index.
    """

    TABLE: ClassVar[str]
    KEY: ClassVar[tuple[str, ...]] = ("id",)
    TIME: ClassVar[str] = "started_at"

    session_id: str


@dataclass(slots=True, kw_only=True)
class Session(Row):
    TABLE = "sessions"
    KEY = ("session_id",)

    host: str | None
    project: str | None
    cwd: str | None
    branch: str | None
    title: str | None
    model: str | None
    permission_mode: str | None
    client_version: str | None
    headless: bool | None
    imported: bool
    started_at: datetime
    last_activity_at: datetime
    ended_at: datetime | None
    end_reason: str | None
    state: SessionState
    state_since: datetime
    activity: str | None
    error: str | None
    unseen: bool
    context_tokens: int | None
    context_window: int | None
    tasks_created: int | None
    tasks_done: int | None
    cost_usd: float | None
    client_pid: int | None
    tmux_pane: str | None
    tmux_socket: str | None
    transcript_path: str | None
    start_folder: str | None = None
    worktree: str | None = None
    background: bool = False
    attach_command: str | None = None
    background_shells: int = 0
    team: str | None = None
    teammate: str | None = None
    flagged_loop: LoopOutcome | None = None
    last_prompt: str | None = None
    last_reply: str | None = None
    client: str = CLAUDE_CODE
    machine_id: str | None = None
    pid_namespace: int | None = None


@dataclass(slots=True, kw_only=True)
class Turn(Row):
    TABLE = "turns"

    id: str
    prompt: str | None
    started_at: datetime
    ended_at: datetime | None
    outcome: TurnOutcome
    error: str | None
    cost_usd: float | None
    background_shells: int = 0


@dataclass(slots=True, kw_only=True)
class Agent(Row):
    TABLE = "agents"
    KEY = ("agent_id",)

    agent_id: str
    agent_type: str | None
    description: str | None
    parent_tool_use_id: str | None
    started_at: datetime
    ended_at: datetime | None
    error: str | None
    cost_usd: float | None
    teammate: str | None = None


@dataclass(slots=True, kw_only=True)
class ToolCall(Row):
    TABLE = "tool_calls"
    KEY = ("tool_use_id",)

    agent_id: str | None
    tool_use_id: str
    tool_name: str | None
    input: Any
    started_at: datetime
    ended_at: datetime | None
    duration_ms: int | None
    outcome: CallOutcome
    error: str | None


@dataclass(slots=True, kw_only=True)
class Permission(Row):
    TABLE = "permissions"
    TIME = "asked_at"

    id: str
    agent_id: str | None
    tool_use_id: str | None
    tool_name: str | None
    kind: PermissionKind
    summary: str | None
    input: Any
    suggestions: Any
    asked_at: datetime
    resolved_at: datetime | None
    wait_ms: int | None
    outcome: PermissionOutcome
    decided_by: str | None
    note: str | None
    resume_command: str | None


@dataclass(slots=True, kw_only=True)
class StopLoop(Row):
    TABLE = "stop_loops"

    id: str
    agent_id: str | None
    started_at: datetime
    last_block_at: datetime
    ended_at: datetime | None
    blocks: int
    blocks_toward_cap: int
    cap: int | None
    escapes_cap: bool
    hooks: list[str]
    reasons: list[str]
    last_reason: str | None
    tool_calls: int
    cost_usd: float | None
    stuck: bool
    outcome: LoopOutcome


@dataclass(slots=True, kw_only=True)
class HookRun(Row):
    TABLE = "hook_runs"
    TIME = "ts"

    id: str
    agent_id: str | None
    ts: datetime
    event: str | None
    tool_use_id: str | None
    command: str | None
    outcome: HookOutcome
    exit_code: int | None
    duration_ms: int | None
    output: str | None
    event_id: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    source: HookRunSource = "transcript"
    context: str | None = None
    context_chars: int | None = None
    in_background: bool | None = None


@dataclass(slots=True, kw_only=True)
class HookWait(Row):
    TABLE = "hook_waits"
    KEY = ("event_id",)
    TIME = "ts"

    event_id: str
    agent_id: str | None
    event: str | None
    tool_use_id: str | None
    ts: datetime
    duration_ms: int
    source: WaitSource


@dataclass(slots=True, kw_only=True)
class Usage(Row):
    TABLE = "usage"
    TIME = "ts"

    id: str
    agent_id: str | None
    message_id: str | None
    ts: datetime
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cache_write_1h_tokens: int | None
    cost_usd: float | None
    source: UsageSource
    web_searches: int | None = None


@dataclass(slots=True, kw_only=True)
class Message(Row):
    TABLE = "messages"
    TIME = "ts"

    id: str
    agent_id: str | None
    ts: datetime
    role: Literal["user", "assistant"]
    text: str | None


@dataclass(slots=True, kw_only=True)
class Worktree(Row):
    TABLE = "worktrees"
    TIME = "entered_at"

    id: str
    name: str | None
    path: str | None
    branch: str | None
    entered_at: datetime
    left_at: datetime | None


@dataclass(slots=True, kw_only=True)
class PlanLimit(Row):
    TABLE = "plan_limits"
    KEY = ("ts", "period")
    TIME = "ts"

    ts: datetime
    period: LimitPeriod
    used_percent: float
    resets_at: datetime | None


@dataclass(slots=True, kw_only=True)
class FileChange(Row):
    TABLE = "file_changes"
    KEY = ("tool_use_id", "file_index")
    TIME = "ts"

    tool_use_id: str
    ts: datetime
    path: str | None
    added: int | None
    removed: int | None
    agent_id: str | None
    patch: str | None
    file_index: int = 0


@dataclass(slots=True, kw_only=True)
class Branch(Row):
    TABLE = "branches"
    KEY = ("ts", "branch")
    TIME = "ts"

    ts: datetime
    branch: str


ROW_TYPES: tuple[type[Row], ...] = (
    Session,
    Turn,
    Agent,
    ToolCall,
    Permission,
    StopLoop,
    HookRun,
    HookWait,
    Usage,
    Message,
    Worktree,
    Branch,
    FileChange,
    PlanLimit,
)
