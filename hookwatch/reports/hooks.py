"""The queries behind `report hooks` and the Hooks screen. All of them start with hook_time.sql."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath

from hookwatch.output.text import count, milliseconds, one_line
from hookwatch.reports.templates import fill, filters, literal

NO_TRACE = "Without the mod, a quick hook that succeeds in silence leaves no trace."
ESTIMATED = "Estimated from the gaps between events."
INFERRED = "Named from today's settings, since the record has no name."


@dataclass(frozen=True, slots=True)
class HookQueries:
    since: datetime | None = None
    project: str | None = None
    client: str | None = None
    # For each result of `clues()`, the hooks in the settings that fit it.
    candidates: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def hook_time(self) -> str:
        """A WITH clause that defines `hook_time`: each run, with the waiting charged to it."""
        rows = [
            f"({literal(clues)}, [{', '.join(map(literal, hooks))}])"
            for clues, hooks in self.candidates.items()
            if hooks
        ]
        candidates = ", ".join(["(NULL::VARCHAR, NULL::VARCHAR[])", *rows])
        return fill("hook_time", self._filters() | {"candidates": candidates})

    def clues(self) -> str:
        """What is known of the runs that have no command, as JSON objects."""
        return f"{self.hook_time()} SELECT DISTINCT clues FROM unnamed"

    def ranking(self, *, by_project: bool = False) -> str:
        group = "hook_time.project" if by_project else None
        return fill("hooks", {"hook_time": self.hook_time(), "group": group})

    def share(self) -> str:
        """One row, with the fields of `HookShare`."""
        return fill("hook_share", self._filters() | {"hook_time": self.hook_time()})

    def _filters(self) -> dict[str, str | None]:
        return filters(self.since, self.project, self.client)


@dataclass(frozen=True, slots=True)
class HookShare:
    hook_ms: int
    working_ms: int
    # Some of `hook_ms` was not timed by the mod.
    estimated: bool

    def __str__(self) -> str:
        share = self.hook_ms / (self.working_ms or 1)
        about = "an estimated " if self.estimated else ""
        percent = "under 1%" if share < 0.005 else f"{about}{share:.0%}"
        times = f"{milliseconds(self.hook_ms)} of {milliseconds(self.working_ms)}"
        return f"Hooks took {percent} of working time ({times})."


def hook_label(command: str | None, candidates: Sequence[str] | None) -> str:
    return command or (f"one of: {', '.join(candidates)}" if candidates else "(unknown hook)")


def project_label(project: str | None, projects: int) -> str:
    return (
        count(projects, "project") if projects > 1 else one_line(PurePosixPath(project or "").name)
    )
