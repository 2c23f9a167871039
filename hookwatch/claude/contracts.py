"""For each hook event: what a matcher is tested on, what the payload has and what a hook can do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from hookwatch.claude.version import Version

# The version of Claude Code that these rules were checked against.
RULES_AS_OF = Version(2, 1, 358)

# A JSON type, or the strings that are allowed. `object` accepts anything.
FieldType: TypeAlias = type | tuple[str, ...]

HANDLER_TYPES = ("command", "http", "mcp_tool", "prompt", "agent")
_NO_MODEL = ("command", "http", "mcp_tool")
_AT_START = ("command", "mcp_tool")
_MODEL_TIMEOUTS_S = {"prompt": 30.0, "agent": 60.0}

# On these events the transcript records every hook that fails or prints. On others it may not.
TRACED_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    "PostToolBatch",
)
COMMON_INPUT = (
    *("session_id", "transcript_path", "cwd", "hook_event_name", "prompt_id", "permission_mode"),
    *("agent_id", "agent_type", "effort", "model", "context_window"),
)
COMMON_OUTPUT: Mapping[str, FieldType] = {
    "continue": bool,
    "stopReason": str,
    "suppressOutput": bool,
    "systemMessage": str,
    "terminalSequence": str,
    "decision": ("approve", "block"),
    "reason": str,
    "hookSpecificOutput": dict,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Contract:
    input: tuple[str, ...]
    # The payload field that a matcher is tested on. None: a matcher is ignored.
    matcher: str | None = None
    values: tuple[str, ...] = ()
    # True if `values` lists every value that the matched field can have.
    closed: bool = False
    types: tuple[str, ...] = _NO_MODEL
    timeout_s: float = 600.0
    # A longer `timeout` has no effect.
    max_timeout_s: int | None = None
    # What exit 2 or `"decision": "block"` does: stop the action, only send Claude the reason, or
    # nothing.
    block: Literal["stops", "feedback", "nothing"] = "nothing"
    on_block: str = "nothing is blocked"
    # The keys of `hookSpecificOutput`. None: the event has no such object.
    output: Mapping[str, FieldType] | None = None
    # Whether `"continue": false` ends the turn.
    halts: bool = False
    # Whether plain stdout enters Claude's context.
    plain_context: bool = False
    has_env_file: bool = False

    @property
    def takes_if(self) -> bool:
        return self.matcher == "tool_name"

    def default_timeout_s(self, handler_type: str) -> float:
        return _MODEL_TIMEOUTS_S.get(handler_type, self.timeout_s)


_CALL = ("tool_name", "tool_input", "tool_use_id", "mcp_server")
_STOP = ("stop_hook_active", "last_assistant_message", "background_tasks", "session_crons")
_TASK = ("task_id", "task_subject", "task_description", "teammate_name", "team_name")
_SWITCH = (
    *("from_model", "to_model", "requested_model", "source", "context_tokens"),
    *("prompt_cache_warm", "cache_ttl", "estimated_cache_write_usd", "pricing"),
)
_CONTEXT: Mapping[str, FieldType] = {"additionalContext": str}
_PERMISSION: Mapping[str, FieldType] = {
    "permissionDecision": ("allow", "deny", "ask", "defer"),
    "permissionDecisionReason": str,
    "updatedInput": dict,
}
_ANSWER: Mapping[str, FieldType] = {"action": ("accept", "decline", "cancel"), "content": dict}
_AGENTS = ("general-purpose", "Explore", "Plan")

CONTRACTS: Mapping[str, Contract] = {
    "PreToolUse": Contract(
        input=_CALL,
        matcher="tool_name",
        types=HANDLER_TYPES,
        block="stops",
        on_block="the tool call is blocked",
        output={**_PERMISSION, **_CONTEXT},
        halts=True,
    ),
    "PermissionRequest": Contract(
        input=("tool_name", "tool_input", "mcp_server", "permission_suggestions"),
        matcher="tool_name",
        types=HANDLER_TYPES,
        on_block="the permission prompt goes ahead",
        output={"decision": dict},
    ),
    "PermissionDenied": Contract(
        input=(*_CALL, "reason"), matcher="tool_name", types=HANDLER_TYPES, output={"retry": bool}
    ),
    "PostToolUse": Contract(
        input=(*_CALL, "tool_response", "duration_ms"),
        matcher="tool_name",
        types=HANDLER_TYPES,
        block="feedback",
        on_block="the tool has already run, and Claude is told the reason",
        output={
            **_CONTEXT,
            "classifierContext": str,
            "updatedToolOutput": object,
            "updatedMCPToolOutput": object,
        },
        halts=True,
    ),
    "PostToolUseFailure": Contract(
        input=(*_CALL, "error", "is_interrupt", "duration_ms"),
        matcher="tool_name",
        types=HANDLER_TYPES,
        block="feedback",
        on_block="the tool has already failed, and Claude is told the reason",
        output=_CONTEXT,
    ),
    "PostToolBatch": Contract(
        input=("tool_calls",),
        types=HANDLER_TYPES,
        block="stops",
        on_block="the turn ends before the next model call",
        output=_CONTEXT,
        halts=True,
    ),
    "PreSkillShellCommand": Contract(
        input=(*_CALL, "command_name", "command_source", "invoked_by"),
        matcher="tool_name",
        types=HANDLER_TYPES,
        block="stops",
        on_block="the skill's shell command is blocked",
        output=_PERMISSION,
    ),
    "UserPromptSubmit": Contract(
        input=("prompt", "source", "session_title", "attachments"),
        types=HANDLER_TYPES,
        timeout_s=30,
        block="stops",
        on_block="the prompt is rejected",
        output={**_CONTEXT, "sessionTitle": str, "suppressOriginalPrompt": bool},
        halts=True,
        plain_context=True,
    ),
    "UserPromptExpansion": Contract(
        input=("expansion_type", "command_name", "command_args", "command_source", "prompt"),
        matcher="command_name",
        types=HANDLER_TYPES,
        block="stops",
        on_block="the command is not expanded",
        output={**_CONTEXT, "suppressOriginalPrompt": bool},
        halts=True,
        plain_context=True,
    ),
    "Stop": Contract(
        input=_STOP,
        types=HANDLER_TYPES,
        block="stops",
        on_block="Claude is kept from stopping, and goes on",
        output=_CONTEXT,
        halts=True,
    ),
    "SubagentStop": Contract(
        input=(*_STOP, "agent_transcript_path"),
        matcher="agent_type",
        values=_AGENTS,
        types=HANDLER_TYPES,
        block="stops",
        on_block="the subagent is kept from stopping, and goes on",
        output=_CONTEXT,
        halts=True,
    ),
    "SubagentStart": Contract(input=(), matcher="agent_type", values=_AGENTS, output=_CONTEXT),
    "StopFailure": Contract(
        input=("error", "error_details", "last_assistant_message"),
        matcher="error",
        values=(
            *("rate_limit", "overloaded", "authentication_failed", "oauth_org_not_allowed"),
            *("account_on_hold", "verification_required", "billing_error", "invalid_request"),
            *("model_not_found", "server_error", "max_output_tokens", "cloud_credential_error"),
            "unknown",
        ),
        closed=True,
    ),
    "Interrupt": Contract(
        input=("source", "reason", "via"),
        matcher="source",
        values=("user", "session", "system"),
        closed=True,
    ),
    "SessionStart": Contract(
        input=(
            *("source", "session_title", "seconds_since_last_response", "context_tokens"),
            *("prompt_cache_likely_expired", "estimated_cache_write_usd"),
        ),
        matcher="source",
        values=("startup", "resume", "clear", "compact", "fork"),
        closed=True,
        types=_AT_START,
        output={
            **_CONTEXT,
            "initialUserMessage": str,
            "sessionTitle": str,
            "watchPaths": list,
            "reloadSkills": bool,
        },
        plain_context=True,
        has_env_file=True,
    ),
    "SessionEnd": Contract(
        input=("reason",),
        matcher="reason",
        # Only older versions of Claude Code send the last one.
        values=(
            *("clear", "resume", "logout", "prompt_input_exit", "other"),
            "bypass_permissions_disabled",
        ),
        closed=True,
        timeout_s=1.5,
        max_timeout_s=60,
    ),
    "Setup": Contract(
        input=("trigger",),
        matcher="trigger",
        values=("init", "maintenance"),
        closed=True,
        types=_AT_START,
        output=_CONTEXT,
        has_env_file=True,
    ),
    "Notification": Contract(
        input=("message", "title", "notification_type"),
        matcher="notification_type",
        values=(
            *("permission_prompt", "idle_prompt", "auth_success", "elicitation_dialog"),
            *("elicitation_url_dialog", "elicitation_complete", "elicitation_response"),
            *("agent_needs_input", "agent_completed"),
        ),
        output=_CONTEXT,
    ),
    "PreCompact": Contract(
        input=("trigger", "custom_instructions"),
        matcher="trigger",
        values=("manual", "auto"),
        closed=True,
        block="stops",
        on_block="compaction is blocked",
    ),
    "PostCompact": Contract(
        input=("trigger", "compact_summary"),
        matcher="trigger",
        values=("manual", "auto"),
        closed=True,
    ),
    "PreModelSwitch": Contract(
        input=_SWITCH,
        matcher="to_model",
        block="stops",
        on_block="the model switch is cancelled",
        output={"permissionDecision": ("allow", "deny", "ask"), "permissionDecisionReason": str},
    ),
    "PostModelSwitch": Contract(input=_SWITCH, matcher="to_model", output=_CONTEXT),
    "TeammateIdle": Contract(
        input=("teammate_name", "team_name"),
        types=HANDLER_TYPES,
        block="stops",
        on_block="the teammate is kept working",
        halts=True,
    ),
    "TaskCreated": Contract(
        input=_TASK, types=HANDLER_TYPES, block="stops", on_block="the task is not created"
    ),
    "TaskCompleted": Contract(
        input=_TASK,
        types=HANDLER_TYPES,
        block="stops",
        on_block="the task is not marked as completed",
        halts=True,
    ),
    "Elicitation": Contract(
        input=("mcp_server_name", "message", "mode", "url", "elicitation_id", "requested_schema"),
        matcher="mcp_server_name",
        block="stops",
        on_block="the server's request for input is declined",
        output=_ANSWER,
    ),
    "ElicitationResult": Contract(
        input=("mcp_server_name", "elicitation_id", "mode", "action", "content"),
        matcher="mcp_server_name",
        block="stops",
        on_block="the answer becomes a decline",
        output=_ANSWER,
    ),
    "ConfigChange": Contract(
        input=("source", "file_path"),
        matcher="source",
        values=("user_settings", "project_settings", "local_settings", "policy_settings", "skills"),
        closed=True,
        block="stops",
        on_block="the change is not applied, unless it is to managed policy",
    ),
    "InstructionsLoaded": Contract(
        input=(
            *("file_path", "memory_type", "load_reason", "globs"),
            *("trigger_file_path", "parent_file_path"),
        ),
        matcher="load_reason",
        values=("session_start", "nested_traversal", "path_glob_match", "include", "compact"),
        closed=True,
    ),
    "CwdChanged": Contract(
        input=("old_cwd", "new_cwd"), output={"watchPaths": list}, has_env_file=True
    ),
    "FileChanged": Contract(
        input=("file_path", "event"),
        matcher="file_path",
        output={"watchPaths": list},
        has_env_file=True,
    ),
    "DirectoryAdded": Contract(
        input=("directory", "source"),
        matcher="source",
        values=("slash_command", "register_repo_root"),
        closed=True,
    ),
    "WorktreeCreate": Contract(
        input=("name",),
        block="stops",
        on_block="the worktree is not created",
        output={"worktreePath": str},
    ),
    "WorktreeRemove": Contract(input=("worktree_path",)),
    "MessageDisplay": Contract(
        input=("turn_id", "message_id", "index", "final", "delta"),
        timeout_s=10,
        output={"displayContent": str},
    ),
}
