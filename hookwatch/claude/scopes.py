"""The settings files that a user edits, from the lowest precedence to the highest."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from hookwatch.home.paths import claude_folder

Scope = Literal["user", "project", "local"]
SCOPES: tuple[Scope, ...] = ("user", "project", "local")


def settings_path(scope: Scope, project: Path) -> Path:
    """`project` is the folder that Claude Code starts in."""
    if scope == "user":
        return claude_folder() / "settings.json"
    return project / ".claude" / ("settings.json" if scope == "project" else "settings.local.json")
