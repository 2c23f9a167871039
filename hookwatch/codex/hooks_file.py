"""Codex's `hooks.json`: where it is, which events it has, and what makes Codex ignore all of it."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hookwatch.home.paths import codex_folder

EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PermissionRequest"),
    *("PostToolUse", "Stop", "Interrupt", "SubagentStart", "SubagentStop"),
    *("PreCompact", "PostCompact"),
)
# Codex shortens a longer timeout on these events, and warns of it at each start.
MAX_TIMEOUTS_S = {"SessionEnd": 3, "Interrupt": 3}
_HANDLER_TYPES = ("command", "mcp_tool", "prompt", "agent")


class Handler(NamedTuple):
    event: str
    group_index: int
    handler_index: int
    matcher: Any
    fields: Any


def hooks_path() -> Path:
    return codex_folder() / "hooks.json"


def handlers(settings: Any) -> Iterator[Handler]:
    """Those of the events that Codex knows. It skips the others."""
    for event in EVENTS:
        for group_index, group in enumerate(_list(_get(_get(settings, "hooks"), event))):
            for index, fields in enumerate(_list(_get(group, "hooks"))):
                yield Handler(event, group_index, index, group.get("matcher"), fields)


def why_ignored(content: bytes) -> str | None:
    """The first fault for which Codex ignores the whole file, if there is one."""
    if content.startswith(codecs.BOM_UTF8):
        return "it starts with a byte-order mark"
    try:
        settings = json.loads(content.decode())
    except (ValueError, RecursionError) as error:
        return f"it is not JSON in UTF-8 ({error})"
    if not isinstance(settings, dict):
        return "it is not a JSON object"
    for key in settings:
        if key not in ("hooks", "description"):
            return f"it has the top-level key {json.dumps(key)}"
    if not isinstance(settings.get("description"), str | None):
        return 'its "description" is not a string'
    if not isinstance(events := settings.get("hooks", {}), dict):
        return 'its "hooks" is not an object of events'
    for event in EVENTS:
        groups = events.get(event, [])
        if not isinstance(groups, list) or not all(map(_is_group, groups)):
            return f'{event} is not a list of groups such as {{"matcher": "Bash", "hooks": [...]}}'
    return next(filter(None, map(_handler_fault, handlers(settings))), None)


def _is_group(group: Any) -> bool:
    return (
        isinstance(group, dict)
        and isinstance(group.get("matcher"), str | None)
        and isinstance(group.get("hooks", []), list)
    )


def _handler_fault(handler: Handler) -> str | None:
    fields = handler.fields if isinstance(handler.fields, dict) else {}
    kind, timeout = fields.get("type"), fields.get("timeout")
    if kind not in _HANDLER_TYPES:
        fault = f"the type {json.dumps(kind)}"
    elif kind == "command" and not isinstance(fields.get("command"), str):
        fault = "no command"
    elif timeout is not None and (type(timeout) is not int or timeout < 0):
        fault = f"the timeout {json.dumps(timeout)}, which is not a whole number"
    elif type(fields.get("async", False)) is not bool:
        fault = 'an "async" that is neither true nor false'
    else:
        return None
    return f"a {handler.event} hook has {fault}"


def _get(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
