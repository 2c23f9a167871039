"""What an install or an uninstall has to tell the user."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(slots=True)
class Report:
    # What was done or, in a dry run, would be.
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    diff: str = ""
