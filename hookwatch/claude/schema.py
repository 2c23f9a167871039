"""Validate hook entries as Claude Code does. A fault drops one entry, or voids the whole file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hookwatch.claude.contracts import HANDLER_TYPES, FieldType
from hookwatch.claude.events import EVENTS, TOLERATES_UNKNOWN_EVENTS
from hookwatch.claude.outputs import field_fault, type_fault
from hookwatch.claude.version import Version

# An invalid hook on these events voids its file: Claude Code won't apply permission rules without
# the hook that may have been guarding them.
GUARD_EVENTS = ("PreToolUse", "PermissionRequest", "PreSkillShellCommand")

_REQUIRED = {
    "command": ("command",),
    "http": ("url",),
    "mcp_tool": ("server", "tool"),
    "prompt": ("prompt",),
    "agent": ("prompt",),
}
_ON_FAILURE = ("continue", "block")
_COMMON: Mapping[str, FieldType] = {"if": str, "timeout": float, "statusMessage": str, "once": bool}
HANDLER_FIELDS: Mapping[str, Mapping[str, FieldType]] = {
    "command": {
        **_COMMON,
        "command": str,
        "args": list,
        "shell": ("bash", "powershell"),
        "onFailure": _ON_FAILURE,
        "async": bool,
        "asyncRewake": bool,
    },
    "http": {
        **_COMMON,
        "url": str,
        "headers": dict,
        "allowedEnvVars": list,
        "onFailure": _ON_FAILURE,
    },
    "mcp_tool": {**_COMMON, "server": str, "tool": str, "input": dict},
    "prompt": {**_COMMON, "prompt": str, "model": str, "continueOnBlock": bool},
    "agent": {**_COMMON, "prompt": str, "model": str},
}
# Common settings whose wrong type voids their file. Claude Code checks many more.
_SETTINGS: Mapping[str, FieldType] = {
    "model": str,
    "env": dict,
    "permissions": dict,
    "statusLine": dict,
    "enabledPlugins": dict,
    "disableAllHooks": bool,
    "includeCoAuthoredBy": bool,
    "cleanupPeriodDays": float,
}
_PERMISSIONS: Mapping[str, FieldType] = {
    "allow": list,
    "deny": list,
    "ask": list,
    "additionalDirectories": list,
    "defaultMode": (
        *("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"),
    ),
}
# Settings whose keys the user chooses. Claude Code doesn't search them for misplaced hooks.
_FREE_FORM = (
    *("hooks", "env", "mcpServers", "lspServers", "pluginConfigs", "enabledPlugins"),
    *("extraKnownMarketplaces", "skillOverrides", "modelSettings", "managedMcpServers"),
)
_SHAPE_FIX = (
    'Write hooks as "hooks": {"EVENT": [{"matcher": "…", "hooks": '
    '[{"type": "command", "command": "…"}]}]}.'
)


@dataclass(frozen=True, slots=True)
class HookEntry:
    event: str
    label: str
    matcher: str | None
    handler: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Fault:
    problem: str
    # Claude Code ignores the whole file because of it.
    voids: bool
    event: str | None = None
    label: str | None = None
    unknown_event: bool = False
    fix: str = "Correct that value, or remove it."


@dataclass(slots=True)
class LoadedHooks:
    entries: list[HookEntry] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)


def load_hooks(hooks: Any, version: Version | None = None) -> LoadedHooks:
    """Read a `hooks` value as that version of Claude Code does, by default the newest."""
    loaded = LoadedHooks()
    strict = version is not None and version < TOLERATES_UNKNOWN_EVENTS
    if not isinstance(hooks, dict) or _is_group(hooks):
        if hooks:
            problem = "`hooks` must be an object whose keys are event names"
            holds_entries = isinstance(hooks, list) and any(isinstance(x, dict) for x in hooks)
            voids = strict or holds_entries or _is_group(hooks)
            loaded.faults.append(Fault(problem, voids, fix=_SHAPE_FIX))
        return loaded
    for key, groups in hooks.items():
        event = str(key)
        voids = strict or event in GUARD_EVENTS
        if event not in EVENTS or (version is not None and version < EVENTS[event].since):
            voids = strict or _holds_hooks(groups, groups_count=not isinstance(groups, list))
            # Don't report an empty list or a comment string under a made-up key: no hook is lost.
            if voids or (groups and isinstance(groups, list | dict)):
                loaded.faults.append(Fault("no such event", voids, event, unknown_event=True))
        elif isinstance(groups, list):
            for index, group in enumerate(groups):
                _load_group(event, f"{event}[{index}]", group, voids, loaded)
        elif groups is not None:
            problem = f"`{event}` must be a list of matcher groups"
            loaded.faults.append(Fault(problem, voids, event, fix=_SHAPE_FIX))
    return loaded


def settings_faults(settings: Mapping[str, Any]) -> Iterator[Fault]:
    """Faults outside `hooks`."""
    permissions = settings.get("permissions")
    permissions = permissions if isinstance(permissions, dict) else {}
    if fault := field_fault(settings, _SETTINGS) or field_fault(permissions, _PERMISSIONS):
        yield Fault(fault, voids=True)
    if settings.get("cleanupPeriodDays") == 0:
        yield Fault("`cleanupPeriodDays` must be at least 1", voids=True)
    yield from stray_hooks(settings)


def manifest_faults(manifest: Mapping[str, Any]) -> Iterator[Fault]:
    """Faults in a plugin's manifest that make Claude Code refuse the whole plugin."""
    name, hooks = manifest.get("name"), manifest.get("hooks")
    if not name or not isinstance(name, str) or " " in name:
        fix = "Give the plugin a name without spaces."
        yield Fault("its `name` is missing or not valid", voids=True, fix=fix)
    for item in hooks if isinstance(hooks, list) else filter(None, [hooks]):
        is_path = isinstance(item, str) and item.startswith("./") and item.endswith(".json")
        if not (is_path or isinstance(item, dict)):
            problem = "a path in `hooks` must begin with ./ and end in .json"
            yield Fault(problem, voids=True, fix='Write it as in "./hooks/more.json".')


def stray_hooks(document: Mapping[str, Any]) -> Iterator[Fault]:
    for key, value in document.items():
        if key in EVENTS and value:
            problem = f"`{key}` is at the top level, outside `hooks`"
            yield Fault(problem, key in GUARD_EVENTS, key, fix=_SHAPE_FIX)
        elif key not in _FREE_FORM:
            voids = _holds_hooks(value, groups_count=True)
            if voids or (str(key).lower() in ("hooks", "hook") and value):
                yield Fault(f"hooks are under `{key}`, outside `hooks`", voids, fix=_SHAPE_FIX)


def _load_group(event: str, label: str, group: Any, voids: bool, loaded: LoadedHooks) -> None:
    fix = _SHAPE_FIX
    if not isinstance(group, dict):
        problem: str | None = "a matcher group must be an object"
    elif not isinstance(group.get("hooks"), list):
        problem = "the group has no `hooks` list of handlers"
    else:
        problem = type_fault("matcher", group.get("matcher", ""), str)
        fix = 'Write one string, such as "Edit|Write".'
    if problem:
        voids = voids or _holds_hooks(group, groups_count=False)
        loaded.faults.append(Fault(problem, voids, event, label, fix=fix))
        return
    for index, handler in enumerate(group["hooks"]):
        own = f"{label}.hooks[{index}]" if len(group["hooks"]) > 1 else label
        if key := _missing_key(handler):
            fix = f"Add `{key}`, or remove the handler."
            loaded.faults.append(Fault(f"the handler has no `{key}`", voids, event, own, fix=fix))
        elif problem := _handler_fault(handler):
            loaded.faults.append(Fault(problem, voids, event, own))
        else:
            loaded.entries.append(HookEntry(event, own, group.get("matcher"), handler))


def _missing_key(handler: Any) -> str | None:
    if not isinstance(handler, dict):
        return None
    required = ("type", *_REQUIRED.get(str(handler.get("type")), ()))
    return next((key for key in required if key not in handler), None)


def _handler_fault(handler: Any) -> str | None:
    if not isinstance(handler, dict):
        return "a handler must be an object"
    kind = handler["type"]
    if fault := type_fault("type", kind, HANDLER_TYPES):
        return fault
    if fault := field_fault(handler, HANDLER_FIELDS[kind]):
        return fault
    if not handler.get("timeout", 1) > 0:
        return "`timeout` must be above 0"
    if kind == "http" and not re.match(r"\s*[a-zA-Z][\w+.-]*:.", handler["url"]):
        return "`url` is not a URL"
    for key in ("args", "allowedEnvVars", "headers"):
        items = handler.get(key, ()) if key in HANDLER_FIELDS[kind] else ()
        if not all(
            isinstance(x, str) for x in (items.values() if key == "headers" and items else items)
        ):
            return f"`{key}` may hold only strings"
    return None


def _is_group(value: Any) -> bool:
    if not isinstance(value, dict) or ("matcher" not in value and value.keys() & EVENTS.keys()):
        return False
    return isinstance(value.get("hooks"), list) and bool(value["hooks"])


def _holds_hooks(value: Any, *, groups_count: bool, depth: int = 3) -> bool:
    """Whether the first levels hold a guard event or, with `groups_count`, a matcher group."""
    if isinstance(value, dict):
        if any(value.get(event) for event in GUARD_EVENTS) or (groups_count and _is_group(value)):
            return True
        inner = [(key not in EVENTS, item) for key, item in value.items()]
    else:
        inner = [(True, item) for item in value] if isinstance(value, list) else []
    return depth > 0 and any(
        _holds_hooks(item, groups_count=groups_count and counts, depth=depth - 1)
        for counts, item in inner
    )
