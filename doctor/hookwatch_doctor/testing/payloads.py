"""A complete payload for each event and tool, with the fields that Claude Code sends."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from typing import Any

import orjson

from hookwatch.claude.contracts import COMMON_INPUT, CONTRACTS
from hookwatch_doctor.matching.tools import INPUT_FIELDS, PATH_FIELDS

Json = dict[str, Any]

MODEL = "claude-sonnet-4-6"
PROMPT = "Fix the failing test."
REPLY = "Done."
_FILE = "$CLAUDE_PROJECT_DIR/README.md"

_IN_PROMPT: Json = {"permission_mode": "default"}
_MODEL_INFO: Json = {
    "effort": {"level": "high"},
    "model": MODEL,
    "context_window": {"context_window_size": 200_000},
}
_IN_TURN = _IN_PROMPT | _MODEL_INFO
_CALL_ID: Json = {"tool_use_id": "toolu_01HookwatchTestCase00001"}
_AGENT: Json = {"agent_id": "a1f03de843ab4e2fe", "agent_type": "general-purpose"}
_STOP = _IN_TURN | {
    "stop_hook_active": False,
    "last_assistant_message": REPLY,
    "background_tasks": [],
    "session_crons": [],
}
_TASK: Json = {"task_id": "1", "task_subject": "Write docs", "task_description": "For the API"}
_SWITCH: Json = {
    "from_model": MODEL,
    "to_model": "claude-haiku-4-5",
    "requested_model": "claude-haiku-4-5",
    "source": "sdk",
    "context_tokens": 12_000,
    "prompt_cache_warm": True,
    "cache_ttl": "5m",
    "estimated_cache_write_usd": 0.015,
    "pricing": "catalog",
}
_COMMAND: Json = {"command_name": "review", "command_source": "projectSettings"}
_FORM: Json = {"mcp_server_name": "example", "mode": "form"}
_ID = "e4cc19ea-e586-4b55-8be7-1a97602a9074"

_EVENT_FIELDS: Mapping[str, Json] = {
    "PreToolUse": _IN_TURN | _CALL_ID,
    "PermissionRequest": _IN_TURN | {"permission_suggestions": []},
    "PermissionDenied": _IN_TURN | _CALL_ID | {"permission_mode": "auto", "reason": "Not allowed"},
    "PostToolUse": _IN_TURN | _CALL_ID | {"duration_ms": 20},
    "PostToolUseFailure": _IN_TURN
    | _CALL_ID
    | {"error": "Exit code 1", "is_interrupt": False, "duration_ms": 20},
    "PostToolBatch": _IN_TURN
    | {
        "tool_calls": [
            {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": ""} | _CALL_ID
        ]
    },
    "PreSkillShellCommand": _IN_TURN | _CALL_ID | _COMMAND | {"invoked_by": "user"},
    "UserPromptSubmit": _IN_PROMPT | {"prompt": PROMPT},
    "UserPromptExpansion": _IN_PROMPT
    | _COMMAND
    | {"expansion_type": "slash_command", "command_args": "", "prompt": "/review"},
    "Stop": _STOP,
    "SubagentStop": _STOP | _AGENT | {"agent_transcript_path": "$CASE_DIR/transcript.jsonl"},
    "SubagentStart": _AGENT,
    "StopFailure": _MODEL_INFO | {"error": "rate_limit", "last_assistant_message": "API Error"},
    "Interrupt": _IN_TURN | {"source": "user", "reason": "stop", "via": "client"},
    "SessionStart": {"source": "startup"},
    "SessionEnd": {"reason": "other"},
    "Setup": {"trigger": "init"},
    "Notification": {
        "message": "Claude needs your permission",
        "notification_type": "permission_prompt",
    },
    "PreCompact": {"trigger": "auto", "custom_instructions": None},
    "PostCompact": {"trigger": "auto", "compact_summary": "<summary>We fixed a test.</summary>"},
    "PreModelSwitch": _SWITCH,
    "PostModelSwitch": _SWITCH,
    "TeammateIdle": _IN_PROMPT | {"teammate_name": "reviewer", "team_name": "session-7b86fcd6"},
    "TaskCreated": _TASK,
    "TaskCompleted": _TASK,
    "Elicitation": _FORM
    | {"message": "Name?", "requested_schema": {"type": "object", "properties": {}}},
    "ElicitationResult": _FORM | {"action": "accept"},
    "ConfigChange": {
        "source": "project_settings",
        "file_path": "$CLAUDE_PROJECT_DIR/.claude/settings.json",
    },
    "InstructionsLoaded": {
        "file_path": "$CLAUDE_PROJECT_DIR/CLAUDE.md",
        "memory_type": "Project",
        "load_reason": "session_start",
    },
    "CwdChanged": {"old_cwd": "$CLAUDE_PROJECT_DIR", "new_cwd": "$CASE_DIR"},
    "FileChanged": {"file_path": "$CLAUDE_PROJECT_DIR/.env", "event": "change"},
    "DirectoryAdded": {"directory": "$CASE_DIR", "source": "slash_command"},
    "WorktreeCreate": {"name": "feature"},
    "WorktreeRemove": {"worktree_path": "$CASE_DIR"},
    "MessageDisplay": {
        "turn_id": _ID,
        "message_id": _ID,
        "index": 0,
        "final": True,
        "delta": REPLY,
    },
}
# These fire before the first prompt, so they have no `prompt_id`.
_BEFORE_PROMPT = ("SessionStart", "Setup", "InstructionsLoaded", "WorktreeCreate")

_TOOL_INPUTS: Mapping[str, Json] = {
    "Bash": {"command": "ls", "description": "Run a command"},
    "Read": {"file_path": _FILE},
    "Write": {"file_path": _FILE, "content": "hello\n"},
    "Edit": {"file_path": _FILE, "old_string": "old", "new_string": "new", "replace_all": False},
    "NotebookEdit": {"notebook_path": "$CLAUDE_PROJECT_DIR/notes.ipynb", "new_source": "1 + 1"},
    "Glob": {"pattern": "**/*.py"},
    "Grep": {"pattern": "TODO"},
    "WebFetch": {"url": "https://example.com/", "prompt": "Summarise the page."},
    "WebSearch": {"query": "python release notes"},
    "Agent": {"description": "Look around", "prompt": PROMPT, "subagent_type": "general-purpose"},
    "Skill": {"skill": "review"},
    "TaskCreate": {"subject": "Write docs", "description": "For the API"},
    "TaskUpdate": {"taskId": "1"},
    "TodoWrite": {"todos": []},
    "AskUserQuestion": {"questions": []},
}

# One prompt and one reply, for hooks that read `transcript_path`.
_MESSAGES: list[Json] = [
    {"role": "user", "content": PROMPT},
    {"role": "assistant", "model": MODEL, "content": [{"type": "text", "text": REPLY}]},
]
TRANSCRIPT = b"".join(orjson.dumps({"type": m["role"], "message": m}) + b"\n" for m in _MESSAGES)


def default_payload(event: str, tool: str = "Bash") -> Json:
    """The payload of a case with no `input`. Its paths still hold variables such as `$CASE_DIR`."""
    payload: Json = {
        "session_id": str(uuid.uuid4()),
        "transcript_path": "$CASE_DIR/transcript.jsonl",
        "cwd": "$CLAUDE_PROJECT_DIR",
        **({} if event in _BEFORE_PROMPT else {"prompt_id": _ID}),
        "hook_event_name": event,
        **_EVENT_FIELDS[event],
    }
    if CONTRACTS[event].takes_if:
        payload |= {"tool_name": tool, "tool_input": _TOOL_INPUTS.get(tool, {})}
        if tool.startswith("mcp__"):
            payload["mcp_server"] = {"name": tool.split("__")[1], "source": "project"}
    return payload


def example_values(defaults: Json) -> Json:
    """The default payload with its tool's response. A case's `input` must have the same types."""
    if defaults["hook_event_name"] != "PostToolUse":
        return dict(defaults)
    response = _tool_response(defaults["tool_name"], defaults["tool_input"])
    return defaults | {"tool_response": response if isinstance(response, dict) else {}}


def known_fields(event: str) -> tuple[str, ...]:
    return (*COMMON_INPUT, *CONTRACTS[event].input)


def known_tool_fields(tool: str) -> tuple[str, ...] | None:
    """None if we don't know the tool's fields, as for an MCP tool."""
    return INPUT_FIELDS.get(tool)


def overlay(base: Any, top: Any) -> Any:
    """Merge objects key by key. Any other value in `top` replaces the one in `base`."""
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: overlay(base.get(key), value) for key, value in top.items()}
    return top


def finish_payload(payload: Json) -> None:
    """Fill in what Claude Code derives from the tool's input: absolute paths, and the response."""
    tool, given = payload.get("tool_name", ""), payload.get("tool_input")
    if not isinstance(given, dict):
        return
    if isinstance(path := given.get(PATH_FIELDS.get(tool, "")), str) and path:
        absolute = os.path.join(payload["cwd"], os.path.expanduser(path))
        given[PATH_FIELDS[tool]] = os.path.normpath(absolute)
    if payload["hook_event_name"] == "PostToolUse":
        response = _tool_response(tool, given)
        payload["tool_response"] = overlay(response, payload.get("tool_response", response))


def _tool_response(tool: str, given: Json) -> Any:
    path = given.get("file_path")
    change: Json = {"filePath": path, "structuredPatch": [], "userModified": False}
    match tool:
        case "Bash":
            flags = dict.fromkeys(("interrupted", "isImage", "noOutputExpected"), False)
            return {"stdout": "", "stderr": "", **flags}
        case "Read":
            lines = {"numLines": 2, "startLine": 1, "totalLines": 2}
            return {"type": "text", "file": {"filePath": path, "content": "hello\n", **lines}}
        case "Write":
            return change | {"type": "create", "content": given["content"], "originalFile": None}
        case "Edit":
            return change | {
                "oldString": given["old_string"],
                "newString": given["new_string"],
                "originalFile": given["old_string"],
                "replaceAll": given["replace_all"],
            }
        case "Agent":
            reply = [{"type": "text", "text": REPLY}]
            return {"status": "completed", "prompt": given["prompt"], "content": reply}
    return [{"type": "text", "text": "ok"}] if tool.startswith("mcp__") else {}
