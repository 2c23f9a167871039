"""What the hooks really did on a recorded event, as far as the record shows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hookwatch.claude.context import HALTED_PROMPT, async_context, is_json_object
from hookwatch.claude.contracts import CONTRACTS, TRACED_EVENTS
from hookwatch.claude.outputs import Effect, combine, interpret
from hookwatch.clients import CLAUDE_CODE, traits_of
from hookwatch.errors import HookwatchError
from hookwatch.events import Event
from hookwatch.output.text import one_line
from hookwatch.rows import HookRun
from hookwatch_doctor.run_history import REJECTED, CallOutcome, PermissionOutcome, RunHistory
from hookwatch_doctor.running.verdict import (
    DECISION_NAMES,
    DecisionName,
    FailureKind,
    decision_name,
)
from hookwatch_doctor.settings.setup import Hook

# On these events a transcript shows every decision, so no record means no decision.
_DECISIONS_RECORDED = (*TRACED_EVENTS, "PermissionRequest", "Stop", "SubagentStop")
UNNAMED = "a hook that Claude Code did not name"
# Claude Code's own words when it blocks a call because a hook malfunctioned.
_BLOCKED_BY_FAILURE: dict[str, FailureKind] = {
    "timed out; blocking because onFailure": "timeout",
    "; blocking because onFailure": "crash",
    "returned updatedInput that failed": "rejected",
}
_PERMISSION = re.compile(r'"permissionDecision"\s*:\s*"(allow|ask)"')


@dataclass(frozen=True, slots=True)
class RecordedRun:
    row: HookRun
    effect: Effect
    # False if the record lacks part of the output, so that the hook may have decided more.
    complete: bool = True

    @property
    def name(self) -> str:
        return one_line(self.row.command, 80) or UNNAMED

    @property
    def printed(self) -> str:
        """Its stdout. For a success in a transcript, this is its stderr if stdout was empty."""
        row = self.row
        if row.source == "traced":
            return (row.stdout or "").strip()
        return (row.output or "") if row.outcome == "success" and row.exit_code == 0 else ""

    @property
    def context_chars(self) -> int | None:
        """None if there is no context, or only an excerpt of it is stored."""
        text = self.effect.context
        if self.row.context_chars is None and text and "[hookwatch left out" not in text:
            return len(text)
        return self.row.context_chars

    @property
    def failure(self) -> FailureKind | None:
        if self.row.outcome == "timeout":
            return "timeout"
        if self.row.outcome != "error" or not self.effect.error:
            reason = self.effect.reason or ""
            return next(
                (kind for text, kind in _BLOCKED_BY_FAILURE.items() if text in reason), None
            )
        accepted = self.row.exit_code in (0, 200)
        return "rejected" if accepted or re.search(REJECTED, self.row.output or "") else "crash"


class RecordedEvent:
    """Each property queries the daemon when it is first used."""

    def __init__(self, history: RunHistory, event: Event) -> None:
        if event.client != CLAUDE_CODE:
            other = traits_of(event.client).title
            raise HookwatchError(f"this works only for Claude Code, and the event is from {other}")
        if event.fault or not isinstance(event.payload, dict):
            raise HookwatchError(f"event {event.id} is unusable: {event.fault or 'no payload'}")
        if event.event is None or event.event not in CONTRACTS:
            raise HookwatchError(
                f"hookwatch has no rules for the event {event.event or '(unnamed)'}"
            )
        self.history, self.event, self.name = history, event, event.event
        self.contract = CONTRACTS[self.name]

    @cached_property
    def project(self) -> Path | None:
        return self.history.project_of(self.event)

    @property
    def is_metadata_only(self) -> bool:
        content = ("tool_input", "prompt")
        return any(key in self.contract.input and key not in self.event.payload for key in content)

    @cached_property
    def permission(self) -> PermissionOutcome | None:
        return self.history.permission(self.event) if self.contract.takes_if else None

    @cached_property
    def tool_use_id(self) -> str | None:
        """PermissionRequest has no id in its payload, but its row in `permissions` does."""
        return self.event.tool_use_id or (self.permission.tool_use_id if self.permission else None)

    @cached_property
    def call(self) -> CallOutcome | None:
        return self.history.call(self.event, self.tool_use_id) if self.tool_use_id else None

    @cached_property
    def runs(self) -> list[RecordedRun]:
        rows = self.history.runs_for(self.event, self.tool_use_id)
        return [read_run(self.name, row, has_text=not self.is_metadata_only) for row in rows]

    @property
    def outcome(self) -> Effect:
        return combine(self.name, [run.effect for run in self.runs])

    @property
    def has_transcript(self) -> bool:
        return self.history.has_transcript(self.event)

    @cached_property
    def possible_decisions(self) -> frozenset[DecisionName]:
        """What the hooks may have decided. It has one member if the record settles that."""
        known = decision_name(self.name, self.outcome)
        can_decide = self.contract.block != "nothing" or self.name == "PermissionRequest"
        if known in ("deny", "block", "stop", "defer") or not can_decide:
            return frozenset([known])
        if all(run.complete for run in self.runs) and (
            known != "none"
            or any(run.row.source == "traced" for run in self.runs)
            or (self.name in _DECISIONS_RECORDED and self.has_transcript)
        ):
            return frozenset([known])
        # Without a transcript, the call's own result still shows whether a hook denied it.
        call = self.call if self.name == "PreToolUse" else None
        if call and call.outcome in ("ok", "failed"):
            return frozenset(["none", "allow", "ask"])
        if call and call.outcome == "denied" and (call.error or "").startswith("PreToolUse:"):
            return frozenset(["deny"])
        return frozenset(DECISION_NAMES)

    @property
    def decision(self) -> DecisionName | None:
        """None if the record doesn't settle it."""
        return min(self.possible_decisions) if len(self.possible_decisions) == 1 else None

    def may_be_decided_by(self, hooks: Sequence[Hook]) -> bool:
        """Whether one of these hooks may have made the recorded decision."""
        deciders = [run.row.command for run in self.runs if run.effect.decision or run.effect.halts]
        return any(
            command is None or hook.is_recorded_as(command)
            for command in deciders
            for hook in hooks
        )


def read_run(event: str, row: HookRun, *, has_text: bool = True) -> RecordedRun:
    """Work out a run's effect from its row in `hook_runs`."""
    # Claude Code quotes a hook that exits 2 as `[command]: reason`.
    output = (row.output or "").strip().removeprefix(f"[{row.command}]: ")
    stdout = (row.stdout if row.source == "traced" else row.output) or ""
    complete = True
    if row.outcome == "timeout":
        effect = interpret(event, None, "", "")
    elif row.outcome == "cancelled":
        effect = Effect(error="it was cancelled")
    elif row.outcome == "deferred":
        effect = Effect("defer")
    elif event == "PermissionRequest" and row.exit_code == 2:
        effect = interpret(event, 2, stdout, output)
    elif row.outcome == "error":
        effect = Effect(error=output.partition("\n\n")[0] or "it failed")
    elif row.source != "traced" and event == "PermissionRequest":
        effect = Effect("block" if row.outcome == "blocked" else "allow")
    elif row.source != "traced" and row.outcome == "blocked" and row.exit_code != 0:
        effect = _block(event, row.command, output)
    else:
        effect, complete = _from_output(event, row, stdout)
    if row.in_background:
        effect = Effect(context=async_context(event, stdout) or row.context, error=effect.error)
    elif row.source != "traced" or row.context_chars is not None:
        # The transcript records the context itself, while `output` might be stderr.
        effect.context = row.context
    return RecordedRun(row, effect, complete and (has_text or row.outcome != "success"))


def _block(event: str, command: str | None, reason: str) -> Effect:
    """The transcript reports both a block and `continue: false` as a reason with no exit code."""
    if reason.startswith(HALTED_PROMPT) or (event == "PostToolUse" and command is None):
        return Effect(reason=reason.removeprefix(HALTED_PROMPT).lstrip(": ") or None, halts=True)
    if event == "PostToolBatch":
        reason = re.sub(r"^\[.+?\]: ", "", reason, flags=re.DOTALL)
    return Effect("block", reason or None)


def _from_output(event: str, row: HookRun, stdout: str) -> tuple[Effect, bool]:
    """The effect of what the hook printed, and whether enough of that is stored to be sure."""
    effect = interpret(event, row.exit_code or 0, stdout, row.stderr or "")
    complete = True
    if stdout.lstrip().startswith("{") and not is_json_object(stdout):
        # Claude Code reported no error, so the JSON is only incomplete because we store an excerpt.
        effect = Effect(rewrites='"updatedInput"' in stdout)
        if word := _PERMISSION.search(stdout):
            effect.decision = "allow" if word[1] == "allow" else "ask"
        complete = bool(word) or event != "PreToolUse" or row.outcome == "blocked"
        complete = complete and ("additionalContext" not in stdout or bool(row.context_chars))
    if row.outcome == "blocked" and not (effect.decision == "block" or effect.halts):
        effect = Effect("block", row.output) if row.source == "traced" else Effect(halts=True)
    return effect, complete
