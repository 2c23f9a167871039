"""The fixes that several rules share: how to block, and how to reach Claude, on each event."""

from __future__ import annotations

import json

from hookwatch.claude.contracts import CONTRACTS


def how_to_block(event: str) -> str:
    if event == "PermissionRequest":
        return print_specific(event, decision={"behavior": "deny", "message": "…"})
    if event == "PreToolUse":
        return print_specific(event, permissionDecision="deny", permissionDecisionReason="…")
    if CONTRACTS[event].block == "nothing":
        return f"{event} can't block. Use PreToolUse, UserPromptSubmit or Stop."
    return 'Print {"decision": "block", "reason": "…"}.'


def how_to_tell_claude(event: str) -> str:
    contract = CONTRACTS[event]
    if event == "PreCompact":
        return "Print plain text, which is added to the instructions for the summary."
    if event in ("Stop", "SubagentStop"):
        return f"{how_to_block(event)} Print nothing when `stop_hook_active` is true."
    if "additionalContext" in (contract.output or ()) and event != "Notification":
        return print_specific(event, additionalContext="…")
    if event in ("TaskCreated", "TaskCompleted", "TeammateIdle"):
        return "Exit 2, with the message on stderr."
    if event == "PostCompact":
        return "Print it from a SessionStart hook with the matcher `compact`."
    return f"Print nothing: {event} passes no message on to Claude."


def print_specific(event: str, **fields: object) -> str:
    output = {"hookSpecificOutput": {"hookEventName": event, **fields}}
    return f"Print {json.dumps(output, ensure_ascii=False)}."
