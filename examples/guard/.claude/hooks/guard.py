#!/usr/bin/env python3
"""Refuse force pushes and edits to .env files. It catches accidents, not a determined agent."""

import json
import re
import sys
from pathlib import Path

FORCE_PUSH = re.compile(r"\bgit\b[^;&|]*\spush\b[^;&|]*\s(--force(?!-)|-[a-z]*f\b|\+\w)")


def refusal(command: str, file_name: str) -> str | None:
    if FORCE_PUSH.search(command):
        return "No force pushes. Use --force-with-lease."
    if re.fullmatch(r"\.env(\..+)?", file_name) and file_name != ".env.example":
        return f"{file_name} holds secrets. Change .env.example instead."
    return None


call = json.load(sys.stdin)["tool_input"]
if reason := refusal(call.get("command", ""), Path(call.get("file_path", "")).name):
    answer = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}))
