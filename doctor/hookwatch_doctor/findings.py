"""The results of doctor and explain, used by the command line and the dashboard."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from hookwatch.output.text import one_line

Severity: TypeAlias = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """An error is certain, a warning is likely, and a note needs no action."""

    area: Literal["hooks", "install"]
    severity: Severity
    rule: str
    file: str | None = None
    event: str | None = None
    # Such as `PreToolUse[1]`, the event's second matcher group, or `PreToolUse[1].hooks[2]`.
    entry: str | None = None
    # The handler's command, URL or prompt.
    hook: str | None = None
    message: str
    fix: str


@dataclass(frozen=True, slots=True, kw_only=True)
class HookAccount:
    """Whether one configured hook matched an event, and what it did."""

    file: str | None
    entry: str | None
    type: str | None
    hook: str
    # None if unknown, as for a skill's hook when we can't tell whether the skill was active.
    matched: bool | None
    why: str
    did: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    event_id: str
    event: str | None
    summary: str | None
    hooks: list[HookAccount]
    decision: str
    notes: list[str]
    # A sentence for each thing that reached Claude, or that was printed but didn't.
    claude_saw: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """Plain text that is safe to print."""
        lines: list[str] = []
        for hook in self.hooks:
            verdict = {True: "matched", False: "skipped", None: "unsure"}[hook.matched]
            lines.append(f"{verdict:8} {one_line(hook.hook)}")
            where = " in ".join(filter(None, (hook.entry, hook.file)))
            lines += [
                f"{'':8} {one_line(text, 600)}" for text in (where, hook.why, hook.did) if text
            ]
        if not self.hooks and not self.notes:
            lines.append(
                f"No hook of yours is configured for {one_line(self.event or 'this event')}."
            )
        lines += ["", f"Decision: {one_line(self.decision, 600)}"]
        if self.claude_saw:
            lines += ["What Claude saw:", *(f"  {one_line(text, 800)}" for text in self.claude_saw)]
        return lines + [f"Note: {one_line(note, 600)}" for note in self.notes]
