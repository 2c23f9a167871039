"""Codex's `hooks.json`: where it is, which events it has, and what makes Codex ignore all of it."""

from __future__ import annotations

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from hookwatch.home.paths import codex_folder

EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PermissionRequest"),
    *("PostToolUse", "Stop", "Interrupt", "SubagentStart", "SubagentStop"),
    *("PreCompact", "PostCompact"),
)
# Codex shortens a longer timeout on these events, and warns of it at each start.
MAX_TIMEOUTS_S = {"SessionEnd": 3, "Interrupt": 3}
_REQUIRED_FIELDS = {
    "command": ["command"],
    "mcp_tool": ["server", "tool"],
    "prompt": [],
    "agent": [],
}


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
        settings = json.loads(
            content.decode(), object_pairs_hook=_without_repeats, parse_constant=_refuse_constant
        )
    except (ValueError, RecursionError) as error:
        return f"it is not strict JSON in UTF-8 ({error})"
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
    kind = _get(handler.fields, "type")
    if not isinstance(kind, str) or kind not in _REQUIRED_FIELDS:
        return f"a {handler.event} hook has the type {json.dumps(kind)}"
    for name in _REQUIRED_FIELDS[kind]:
        if not isinstance(handler.fields.get(name), str):
            return f"a {handler.event} hook has no {name}"
    if kind in ("prompt", "agent"):
        return None  # Codex skips these without reading their fields.
    for name, value in handler.fields.items():
        if wanted := _wanted_instead(name, value):
            shown = json.dumps(value)[:40]
            return f"a {handler.event} hook has the {name} {shown}, which is not {wanted}"
    return None


def _wanted_instead(field: str, value: Any) -> str | None:
    match field:
        case "timeout" | "additionalContextLimit" if value is not None:
            return None if type(value) is int and 0 <= value < 1 << 64 else "a whole number"
        case "statusMessage" | "commandWindows" if value is not None:
            return None if isinstance(value, str) else "a string"
        case "async":
            return None if isinstance(value, bool) else "true or false"
    return None


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in members).items():
        if times > 1 and key in (*EVENTS, "hooks", "matcher", "type", "command", "timeout"):
            raise ValueError(f'an object has "{key}" twice')
    return dict(members)


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")


def _get(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
