"""One-line descriptions of tool calls and hook events. Any JSON is accepted, whatever its shape."""

from __future__ import annotations

import re
from typing import Any

from hookwatch.claude.questions import read_questions
from hookwatch.output.text import count, one_line

WIDTH = 160

# A call is described by the first of these keys that its input has.
_CALL_KEYS = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "skill",
    "subject",
    "description",
    "plan",
    "path",
    "name",
    "prompt",
)

# The payload fields that describe each event that isn't about one tool call.
_EVENT_KEYS = {
    "ConfigChange": ("source", "file_path"),
    "CwdChanged": ("new_cwd",),
    "DirectoryAdded": ("directory",),
    "Elicitation": ("mcp_server_name", "message"),
    "ElicitationResult": ("mcp_server_name", "action"),
    "FileChanged": ("event", "file_path"),
    "InstructionsLoaded": ("file_path",),
    "Interrupt": ("reason",),
    "Notification": ("message",),
    "PostCompact": ("trigger",),
    "PostModelSwitch": ("to_model",),
    "PreCompact": ("trigger",),
    "PreModelSwitch": ("to_model",),
    "PreSkillShellCommand": ("command",),
    "SessionEnd": ("reason",),
    "SessionStart": ("source", "model"),
    "Setup": ("trigger",),
    "Stop": ("last_assistant_message",),
    "StopFailure": ("error", "last_assistant_message"),
    "SubagentStart": ("agent_type",),
    "SubagentStop": ("agent_type", "last_assistant_message"),
    "TaskCompleted": ("task_subject",),
    "TaskCreated": ("task_subject",),
    "TeammateIdle": ("teammate_name",),
    "UserPromptExpansion": ("prompt",),
    "UserPromptSubmit": ("prompt",),
}
# Codex edits files with one patch, which names each like this.
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.*)", re.MULTILINE)


def describe_call(tool_name: str | None, input: Any) -> str:
    """The tool and its main argument, such as `Bash: npm test`."""
    name, argument = tool_name or "tool", main_argument(input)
    return one_line(f"{name}: {argument}" if argument else name, WIDTH)


def main_argument(input: Any) -> str:
    if not isinstance(input, dict):
        return ""
    if questions := read_questions(input):
        return one_line(questions[0].text, WIDTH)
    if str(patch := input.get("command")).startswith("*** Begin Patch"):
        return one_line(", ".join(_PATCHED_FILE.findall(str(patch))) or patch, WIDTH)
    if isinstance(todos := input.get("todos"), list):
        return count(len(todos), "task")
    for value in (*map(input.get, _CALL_KEYS), *input.values()):
        if value and isinstance(value, str):
            return one_line(value, WIDTH)
    return ""


def describe_event(payload: Any) -> str | None:
    """A one-line summary. It leaves out the event's and the tool's names, which have columns."""
    if not isinstance(payload, dict) or not isinstance(name := payload.get("hook_event_name"), str):
        return None
    if isinstance(calls := payload.get("tool_calls"), list):
        return count(len(calls), "call")
    if "tool_input" in payload:
        values = [main_argument(payload["tool_input"]), payload.get("error"), payload.get("reason")]
    else:
        values = [payload.get(key) for key in _EVENT_KEYS.get(name, ("message",))]
    parts = [value[: WIDTH * 8] for value in values if value and isinstance(value, str)]
    return one_line(" · ".join(parts), WIDTH) or None
