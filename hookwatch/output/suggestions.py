"""Describe Claude Code's "allow always" suggestions in words."""

from __future__ import annotations

from typing import Any

from hookwatch.output.text import printable

_DESTINATIONS = {
    "session": "for this session",
    "localSettings": "in the project's .claude/settings.local.json",
    "projectSettings": "in the project's shared .claude/settings.json",
    "userSettings": "in your user settings, for every project",
}


def describe(suggestion: Any) -> str:
    """Never shortened. A suggestion of an unknown shape is shown with all its fields."""
    match suggestion:
        case {"type": "addRules", "behavior": str(behavior), "rules": list(rules)}:
            what = f"{behavior} {', '.join(map(_rule, rules))}"
        case {"type": "setMode", "mode": str(mode)}:
            what = f"switch to {mode} mode"
        case {"type": "addDirectories", "directories": list(folders)}:
            what = f"allow access to {', '.join(map(str, folders))}"
        case _:
            return printable(f"apply a change that hookwatch doesn't know {_fields(suggestion)}")
    destination = str(suggestion.get("destination"))
    return printable(f"{what} {_DESTINATIONS.get(destination, f'in {destination}')}")


def _rule(rule: Any) -> str:
    match rule:
        case {"toolName": str(tool), "ruleContent": str(content)} if content:
            return f"{tool}({content})"
        case {"toolName": str(tool)}:
            return f"every use of {tool}"
    return _fields(rule)


def _fields(value: Any) -> str:
    """Such as `(type: addHosts; hosts: a, b)`."""
    if isinstance(value, dict):
        return f"({'; '.join(f'{key}: {_fields(item)}' for key, item in value.items())})"
    return ", ".join(map(_fields, value)) if isinstance(value, list) else str(value)
