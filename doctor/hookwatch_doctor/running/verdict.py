"""What the runs of an event's hooks add up to, in the words that test cases use."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from hookwatch.claude.context import async_context, told_to_claude
from hookwatch.claude.outputs import Effect, combine, interpret
from hookwatch_doctor.running.process import Output
from hookwatch_doctor.settings.setup import Hook

DecisionName: TypeAlias = Literal["none", "allow", "ask", "deny", "defer", "block", "stop"]
DECISION_NAMES: tuple[DecisionName, ...] = get_args(DecisionName)
# `rejected` means that Claude Code refuses the hook's output, such as JSON of the wrong shape.
FailureKind: TypeAlias = Literal["crash", "timeout", "rejected"]
FAILURE_KINDS: tuple[FailureKind, ...] = get_args(FailureKind)
DENYING_EVENTS = ("PreToolUse", "PermissionRequest")

# Claude Code fails the call if a hook's `updatedInput` leaves one of these out.
_REQUIRED_FIELDS = {
    "Bash": ("command",),
    "Edit": ("file_path", "old_string", "new_string"),
    "Read": ("file_path",),
    "WebFetch": ("url", "prompt"),
    "Write": ("file_path", "content"),
}
# An interpreter exits 2 if the script is missing or doesn't parse, which looks like a refusal.
_INTERPRETER_ERROR = re.compile(
    r"^\S*python[\d.]*: can't open file|^\S+: \d+: (cannot open|Can't open|Syntax error)"
    r"|: line \d+: (syntax error|unexpected EOF)",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Failure:
    kind: FailureKind
    message: str


@dataclass(frozen=True, slots=True)
class Run:
    hook: Hook
    seconds: float
    # For an http hook, `stdout` is the body, and `exit_code` is 0 on success and 1 otherwise.
    output: Output
    # How it ended, such as "exit 2", "timed out" or "HTTP 500".
    status: str
    # What it wrote to CLAUDE_ENV_FILE.
    env_file: str
    effect: Effect
    failure: Failure | None


@dataclass(frozen=True, slots=True)
class Verdict:
    """The runs for one event, in the order of the settings, and their combined result."""

    runs: list[Run]
    outcome: Effect
    decision: DecisionName
    told: list[str]

    @property
    def seconds(self) -> float:
        """How long Claude Code would wait. Hooks run in parallel, and async ones don't count."""
        return max((run.seconds for run in self.runs if not run.hook.in_background), default=0.0)


def verdict_of(event: str, runs: list[Run]) -> Verdict:
    effects = [run.effect for run in sorted(runs, key=lambda run: run.seconds)]
    outcome = combine(event, effects)
    return Verdict(runs, outcome, decision_name(event, outcome), told_to_claude(event, effects))


def decision_name(event: str, outcome: Effect) -> DecisionName:
    if outcome.halts:
        return "stop"
    if outcome.decision == "block" and event in DENYING_EVENTS:
        return "deny"
    return outcome.decision or "none"


def judge(hook: Hook, tool: str | None, output: Output) -> tuple[Effect, Failure | None]:
    """What Claude Code makes of one hook's output, and whether the hook malfunctioned."""
    given = (hook.event, output.exit_code, output.stdout, output.stderr)
    effect = interpret(*given)
    failure = _failure(hook, output, effect)
    if hook.in_background:
        return _background_effect(hook, output), failure
    if hook.fails_closed:
        effect = interpret(*given, fail_closed=True)
    required = _REQUIRED_FIELDS.get(tool or "", ()) if effect.new_input is not None else ()
    if missing := [name for name in required if name not in (effect.new_input or {})]:
        message = f"its `updatedInput` lacks `{missing[0]}`, so the call fails"
        refused = replace(effect, decision="block", reason=None, new_input=None, rewrites=False)
        return refused, Failure("rejected", message)
    return effect, failure


def _failure(hook: Hook, output: Output, effect: Effect) -> Failure | None:
    if output.exit_code is None:
        return Failure("timeout", f"it was still running after {hook.timeout_s:g} s")
    if output.exit_code == 2 and _INTERPRETER_ERROR.search(output.stderr):
        return Failure("crash", "its script is missing or has a syntax error, so it exits 2")
    if output.exit_code == 2:
        # Claude Code shows an error for an exit 2 that has no meaning, except on this event.
        has_meaning = effect.decision or hook.in_background or hook.event == "PermissionRequest"
        return None if has_meaning else Failure("crash", f"exit 2 blocks nothing on {hook.event}")
    if effect.error:
        return Failure("rejected" if output.exit_code == 0 else "crash", effect.error)
    return None


def _background_effect(hook: Hook, output: Output) -> Effect:
    """An async hook decides nothing, but it can still tell Claude something."""
    if hook.handler.get("asyncRewake") and output.exit_code == 2:
        return Effect(context=output.stderr.strip(), ignored=["exit 2 would wake Claude later"])
    context = async_context(hook.event, output.stdout)
    return Effect(context=context, ignored=["it is async, so nothing waits for it"])
