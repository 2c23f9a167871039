"""Exit codes that don't do what the hook means, such as a refusal with exit 1."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.checks import intent
from hookwatch_doctor.checks.advice import how_to_block
from hookwatch_doctor.checks.ignored_output import has_working_output
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts, ScriptStep
from hookwatch_doctor.scripts.program import Script
from hookwatch_doctor.settings.setup import Hook

_CAN_DECIDE = re.compile(
    r"permissionDecision|additionalContext|systemMessage|\bdecision\b|exit\W{1,2}2\b"
)
# Commands that exit 1 to say "no".
_TEST = re.compile(r"\[|\(\(|test |grep |command -v |which |jq -\w*e|git diff .*--quiet")


def check_exits(hook: Hook, script: Script) -> Iterator[Finding]:
    facts = script.facts
    for step in () if script.serves_other_callers else facts.steps:
        if step.exit in (None, 0, UNKNOWN):
            continue
        if any(other.json and not other.to_stderr for other in facts.before(step)):
            continue
        check = _check_exit_2 if step.exit == 2 else _check_other_exit
        if finding := check(hook, facts, step):
            yield finding


def _check_exit_2(hook: Hook, facts: Facts, step: ScriptStep) -> Finding | None:
    ignored = hook.event == "PermissionRequest" and not has_working_output(hook, facts)
    # On an event that can't block, exit 2 is also a valid way to show the user a message.
    announces = intent.ANNOUNCES_BLOCK.match(intent.branch_text(facts, step))
    if not (ignored or (announces and hook.contract.block == "nothing")):
        return None
    message = f"Does not block: {facts.where} exits 2, which blocks nothing on {hook.event}."
    return hook.finding("warning", "exit-2-ignored", message, how_to_block(hook.event))


def _check_other_exit(hook: Hook, facts: Facts, step: ScriptStep) -> Finding | None:
    is_request = hook.event == "PermissionRequest"
    if hook.fails_closed or (hook.contract.block == "nothing" and not is_request):
        return None
    if not (intent.refuses(facts, step) or _is_only_way_to_refuse(hook.event, facts, step)):
        return None
    fix = how_to_block(hook.event) if is_request else "Exit 2, with the reason on stderr."
    return exit_1_finding(hook, f"{facts.where} reports a problem with exit {step.exit}", fix)


def exit_1_finding(hook: Hook, cause: str, fix: str) -> Finding:
    if hook.contract.block == "feedback":
        message = f"Never reaches Claude: {cause}. Only exit 2 passes a message on to Claude."
        return hook.finding("warning", "exit-1-as-feedback", message, fix)
    message = f"Does not block: {cause}, which Claude Code takes for a broken hook, and goes on."
    return hook.finding("warning", "exit-1-as-block", message, fix)


def _is_only_way_to_refuse(event: str, facts: Facts, step: ScriptStep) -> bool:
    """Whether an exit 1 is meant to block although its message doesn't say so.

    For example `if "rm" in command: sys.exit(1)`, in a script that has no exit 2.
    """
    text = intent.branch_text(facts, step)
    if intent.HINT.search(text) or intent.HOOK_FAILURE.search(text) or can_decide(facts):
        return False
    # After a tool call, exit 1 without a word can also mean "not my kind of file".
    is_gate = event in ("PreToolUse", "UserPromptSubmit")
    tests_payload = step.on_input and (is_gate or (event == "PostToolUse" and bool(text)))
    return bool(tests_payload or intent.DEMAND.search(text) or intent.asks_for_action(text))


def can_decide(facts: Facts) -> bool:
    """Whether the script has any way to block or to reach Claude."""
    return facts.can_exit_2() or bool(_CAN_DECIDE.search(facts.code))


def check_final_test(hook: Hook, script: Script) -> Finding | None:
    if hook.fails_closed:
        return None
    facts = script.facts
    for command in facts.commands:
        context = command.context
        if context.status.ends_script and not context.substituted and _TEST.match(command.source):
            test = intent.quoted(command.source)
            is_whole_guard = command is facts.commands[-1] and command in facts.given_payload
            if is_whole_guard and hook.event == "PreToolUse":
                fix = 'Add `|| { echo "the reason" >&2; exit 2; }`.'
                return exit_1_finding(hook, f"{test} refuses with exit 1", fix)
            message = (
                f"Whenever {test} is false, {facts.where} exits 1, which Claude Code shows as a "
                "hook error."
            )
            return hook.finding("note", "ends-in-test", message, "Add `|| true` to that line.")
    return None
