"""Describe Claude Code's "allow always" suggestions in words."""

from __future__ import annotations

from typing import Any

import orjson

from hookwatch.output.text import printable

_DESTINATIONS = {
    "session": "for this session",
    "localSettings": "in the project's .claude/settings.local.json",
    "projectSettings": "in the project's shared .claude/settings.json",
    "userSettings": "in your user settings, for every project",
}


def describe(suggestion: Any) -> str:
    """Never shortened. A suggestion of an unknown shape is shown as its JSON."""
    match suggestion:
        case {"type": "addRules", "behavior": str(behavior), "rules": list(rules)}:
            what = f"{behavior} {', '.join(map(_rule, rules))}"
        case {"type": "setMode", "mode": str(mode)}:
            what = f"switch to {mode} mode"
        case {"type": "addDirectories", "directories": list(folders)}:
            what = f"allow access to {', '.join(map(str, folders))}"
        case _:
            return printable(orjson.dumps(suggestion).decode())
    destination = str(suggestion.get("destination"))
    return printable(f"{what} {_DESTINATIONS.get(destination, f'in {destination}')}")


def _rule(rule: Any) -> str:
    match rule:
        case {"toolName": str(tool), "ruleContent": str(content)} if content:
            return f"{tool}({content})"
        case {"toolName": str(tool)}:
            return f"every use of {tool}"
    return orjson.dumps(rule).decode()
