"""Hooks that run, but whose output or exit code Claude Code ignores."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.claude.outputs import UNKNOWN, Effect, read_output
from hookwatch.claude.schema import HANDLER_FIELDS
from hookwatch.output.text import duration, one_line
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts, ScriptStep
from hookwatch_doctor.scripts.program import Program, Script
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.shell_parser import COMPUTED

# Ends a word, so that "blocked" doesn't match the file name blocked.txt.
_WORD_END = r"\b(?![-./]\w)"
_ANNOUNCEMENT = re.compile(rf"\W*(error\W+)?(blocked|denied|refused|rejected){_WORD_END}", re.I)
_REFUSAL = re.compile(
    r"((?<!non-)(?<!not )\b(block(ed|ing)|forbidden|refusing|prohibited|not (allowed|permitted)"
    rf"|disallowed)|^\W*(block|deny)){_WORD_END}",
    re.IGNORECASE,
)
# These words can also report a failure, as in "the server refused the connection".
_AMBIGUOUS_REFUSAL = re.compile(rf"\b(denied|refused|rejected){_WORD_END}", re.IGNORECASE)
_DEMAND = re.compile(r"\b(must|do not|don't|never|instead|before (you )?(stop|finish))", re.I)
# Exit 1 is correct for showing the user a hint, or for reporting that the hook itself failed.
_ADVICE = re.compile(r"\b(warn|tip\b|hint|note\b|notice|fyi|remind|consider|no[nt].block)", re.I)
_HOOK_FAILURE = re.compile(
    r"missing|not found|install|(can ?not|can't|could ?not|couldn't|unable to|failed to)"
    r" (read|load|open|parse|find|check|connect|reach)|(connection|permission|promise) \w+ed"
    r"|invalid (json|input)|no input|usage:|(not|n't) exist|unreadable|not set|crash"
    r"|\b(set|export) \$?(?-i:[A-Z_]{3})",
    re.IGNORECASE,
)
_CAN_DECIDE = re.compile(r"^[^#\n]*(permissionDecision|\bdecision\b|exit\W{1,2}2\b)", re.MULTILINE)
_OUTPUT_KEYS = {
    *("hookSpecificOutput", "decision", "continue", "permissionDecision", "systemMessage"),
    *("additionalContext", "behavior"),
}
_MEANS_BLOCK = re.compile(
    r': "(deny|block)"|"(block|deny)": true|"(ok|allow|approved?)": false', re.IGNORECASE
)


def check_options(hook: Hook) -> Iterator[Finding]:
    """Check the handler's options, such as `timeout`, `once` and `async`."""
    handler, timeout = hook.handler, int(hook.timeout_s)
    # Guess the unit: 1500 and 3600 are round times in seconds, 2500 and 5000 only in milliseconds.
    whole_hours = timeout % 3600 == 0 and timeout <= 86400
    if not whole_hours and timeout >= 1000 and timeout % (500 if timeout % 60 else 1000) == 0:
        yield hook.finding(
            "warning",
            "timeout-in-milliseconds",
            f"`timeout` is in seconds, so {timeout} lets a hung hook run for {duration(timeout)}.",
            f'If you meant milliseconds, write "timeout": {timeout / 1000:g}.',
        )
    if handler.get("once") and hook.source.kind != "skill":
        yield hook.finding(
            "warning",
            "once-ignored",
            "`once` works only in a skill's front matter. Here the hook runs every time.",
            "Remove it, or have the hook leave a marker file named after the session.",
        )
    if hook.event == "Stop" and _is_async(hook):
        yield hook.finding(
            "warning",
            "async-on-stop",
            "Decides nothing: an async Stop hook can't keep Claude working, and it is killed "
            "when Claude Code exits, as it does at once under -p.",
            "Remove `async`, or use `asyncRewake` to wake Claude on exit 2.",
        )
    if hook.type in ("prompt", "agent") and hook.event in ("PermissionRequest", "PermissionDenied"):
        yield hook.finding(
            "warning",
            "verdict-ignored",
            f"Decides nothing: {hook.event} ignores the verdict of a {hook.type} hook.",
            "Use a command hook, or move this one to PreToolUse.",
        )
    for key in ("matcher", "async", "asyncRewake"):
        if handler.get(key) and key not in HANDLER_FIELDS[hook.type]:
            fix = "Move it up, beside the group's `hooks`." if key == "matcher" else "Remove it."
            message = f"`{key}` is ignored on a {hook.type} handler."
            yield hook.finding("note", "key-ignored", message, fix)


def check_output(program: Program) -> Iterator[Finding]:
    """Report only the first fault in the hook's output or exit code."""
    hook = program.hook
    scripts = [script for script in program.scripts if script.is_hook_result]
    if hook.event == "WorktreeCreate":
        return
    if hook.in_background:
        yield from _check_async(hook, scripts)
        return
    findings = [
        finding
        for script in scripts
        for step in script.facts.steps
        if (finding := _check_json(hook, script, step) or _check_exit(hook, script, step))
    ]
    findings += filter(None, (_check_override(hook, script) for script in program.scripts))
    yield from sorted(findings, key=lambda finding: finding.severity == "note")[:1]


def _is_async(hook: Hook) -> bool:
    return hook.in_background and not hook.handler.get("asyncRewake")


def _check_async(hook: Hook, scripts: list[Script]) -> Iterator[Finding]:
    is_gate = hook.contract.block == "stops" or hook.event == "PermissionRequest"
    if not _is_async(hook) or not is_gate or hook.event == "Stop":
        return
    for script in scripts:
        steps = script.facts.steps
        if not script.serves_other_callers and any(
            _gives_verdict(hook, script, step) for step in steps
        ):
            yield hook.finding(
                "warning",
                "async-gate",
                f"Does not block: {script.facts.where} gives a verdict, but Claude Code doesn't "
                "wait for an async hook.",
                "Remove `async`.",
            )
            return


def _gives_verdict(hook: Hook, script: Script, step: ScriptStep) -> bool:
    if step.json is not None and not step.to_stderr:
        return read_output(hook.event, step.json).decision is not None
    return step.exit == 2 or (step.exit == 1 and _refuses(script.facts, step))


def _check_override(hook: Hook, script: Script) -> Finding | None:
    facts = script.facts
    if not script.overridden_by or hook.contract.block != "stops" or script.serves_other_callers:
        return None
    if any(step.json for step in facts.steps) or not any(
        step.exit == 2 and (step.on_input or _refuses(facts, step)) for step in facts.steps
    ):
        return None
    return hook.finding(
        "warning",
        "exit-code-lost",
        f"Does not block: {facts.where} refuses with exit 2, but `{script.overridden_by}` turns "
        "that into exit 0.",
        f"Remove `{script.overridden_by}`.",
    )


def _check_json(hook: Hook, script: Script, step: ScriptStep) -> Finding | None:
    facts, output = script.facts, step.json
    if output is None:
        return None
    means_block = bool(_MEANS_BLOCK.search(json.dumps(output, default=repr)))
    if not (output.keys() & _OUTPUT_KEYS or (means_block and hook.contract.block == "stops")):
        return None
    if any(_opens_object(other) for other in facts.before(step)):
        return None
    effect = read_output(hook.event, output)
    if step.not_json and not step.to_stderr:
        effect = Effect(error="its keys are not in double quotes")
    elif means_block and effect == Effect():
        effect.ignored.append("none of its keys is one that blocks")
    lead = f"{'Does not block' if means_block else 'Decides nothing'}: {facts.where}"
    fix = f"Print {_example(hook.event, block=means_block)}."
    if effect.halts and output.get("decision") == "block" and hook.event.endswith("Stop"):
        message = f"{lead} sends `continue: false`, which ends the turn and overrides its block."
        return hook.finding("warning", "continue-overrides-block", message, "Leave `continue` out.")
    if hook.contract.block != "nothing" and _ends_in_exit_2(facts, step):
        return None
    if step.to_stderr:
        if (
            effect.decision is None
            or script.serves_other_callers
            or _has_working_output(hook, facts)
        ):
            return None
        message = f"{lead} prints its JSON to stderr, and Claude Code reads only stdout."
        return hook.finding("warning", "json-on-stderr", message, "Print it to stdout.")
    if effect.error:
        for_other_event = "is " in effect.error and "`hookEventName`" in effect.error
        for_other_event |= (
            script.serves_other_callers and "lacks `hookEventName`" not in effect.error
        )
        if for_other_event and (script.serves_other_callers or _has_working_output(hook, facts)):
            return None
        message = f"{lead} prints JSON that Claude Code rejects: {effect.error}."
        return hook.finding("warning", "output-rejected", message, fix)
    if effect.ignored and not (effect.decision or effect.context or effect.halts):
        if script.serves_other_callers or _has_working_output(hook, facts):
            return None
        message = f"{lead} prints JSON in the wrong shape for this event: {effect.ignored[0]}."
        return hook.finding("warning", "output-ignored", message, fix)
    # On events such as SessionStart, JSON that is read as plain text still reaches Claude.
    loses_context = effect.context and not hook.contract.plain_context
    matters = effect.decision or effect.halts or effect.rewrites or loses_context
    if matters and (noise := _other_stdout(facts, step)):
        message = f"{lead} also prints `{noise}`, so Claude Code reads its JSON as plain text."
        fix = "Send everything but the JSON to stderr."
        return hook.finding("warning", "text-beside-json", message, fix)
    if hook.event == "PreToolUse" and "decision" in output and "hookSpecificOutput" not in output:
        message = "A top-level `decision` still works on PreToolUse, but it is deprecated."
        return hook.finding("note", "decision-deprecated", message, fix)
    return None


def _check_exit(hook: Hook, script: Script, step: ScriptStep) -> Finding | None:
    facts, event = script.facts, hook.event
    if step.exit in (None, 0, UNKNOWN) or script.serves_other_callers:
        return None
    if any(other.json and not other.to_stderr for other in facts.before(step)):
        return None
    if step.exit == 2:
        ignored = event == "PermissionRequest" and not _has_working_output(hook, facts)
        # On an event that can't block, exit 2 is also a valid way to show the user a message.
        announces = _ANNOUNCEMENT.match(_branch_text(facts, step))
        if not (ignored or (announces and hook.contract.block == "nothing")):
            return None
        fix = f"{event} can't block. Use PreToolUse, UserPromptSubmit or Stop."
        if event == "PermissionRequest":
            fix = f"Print {_example(event, block=True)}, or move the hook to PreToolUse."
        message = f"Does not block: {facts.where} exits 2, which blocks nothing on {event}."
        return hook.finding("warning", "exit-2-ignored", message, fix)
    if hook.fails_closed or (hook.contract.block != "stops" and event != "PermissionRequest"):
        return None
    if not (_refuses(facts, step) or _is_only_way_to_refuse(event, facts, step)):
        return None
    fix = "Exit 2, with the reason on stderr."
    return hook.finding(
        "warning",
        "exit-1-as-block",
        f"Does not block: {facts.where} refuses with exit {step.exit}, which Claude Code takes "
        "for a broken hook, and goes on.",
        f"Print {_example(event, block=True)}." if event == "PermissionRequest" else fix,
    )


def _branch_text(facts: Facts, step: ScriptStep) -> str:
    """The text that the script prints in this step's branch, before the step."""
    return "\n".join(s.text for s in facts.before(step) if s.text and s.block == step.block)


def _refuses(facts: Facts, step: ScriptStep) -> bool:
    said = _branch_text(facts, step)
    has_word = _REFUSAL.search(said) or (step.on_input and _AMBIGUOUS_REFUSAL.search(said))
    return bool(_ANNOUNCEMENT.match(said) or (has_word and not _HOOK_FAILURE.search(said)))


def _is_only_way_to_refuse(event: str, facts: Facts, step: ScriptStep) -> bool:
    """Whether an exit 1 is meant to block although its message doesn't say so.

    For example `if "rm" in command: sys.exit(1)`, in a script that has no exit 2.
    """
    said = _branch_text(facts, step)
    if _ADVICE.search(said) or _HOOK_FAILURE.search(said) or _CAN_DECIDE.search(facts.text):
        return False
    if any(other.exit in (2, UNKNOWN) for other in facts.steps):
        return False
    gates = step.on_input and event in ("PreToolUse", "UserPromptSubmit")
    return gates or bool(_DEMAND.search(said) and "must be" not in said)


def _ends_in_exit_2(facts: Facts, step: ScriptStep) -> bool:
    """Whether exit 2 follows this step. If its branch has no exit, any other one counts."""
    own = [other.exit for other in facts.after(step) if other.exit is not None]
    codes = own or [other.exit for other in facts.steps if other.exit is not None]
    return 2 in codes or UNKNOWN in codes


def _has_working_output(hook: Hook, facts: Facts) -> bool:
    outputs = (step.json for step in facts.steps if step.json and not step.to_stderr)
    effects = (
        read_output(hook.event, output) for output in outputs if "hookSpecificOutput" in output
    )
    return any(not effect.error and not effect.ignored for effect in effects)


def _opens_object(step: ScriptStep) -> bool:
    """Whether the step prints an unfinished JSON object, which later steps complete."""
    return not step.to_stderr and step.json is None and (step.text or "").lstrip()[:1] == "{"


def _other_stdout(facts: Facts, step: ScriptStep) -> str | None:
    for other in (*facts.before(step), *facts.after(step)):
        text = (other.text or "").strip()
        if not other.to_stderr and other.json is None and text.strip(COMPUTED) and text[0] != "{":
            return one_line(text.replace(COMPUTED, "…"), 40)
    return None


def _example(event: str, *, block: bool) -> str:
    fields: dict[str, object] = {"additionalContext": "…"}
    if event == "PermissionRequest":
        fields = {"decision": {"behavior": "deny" if block else "allow"}}
    elif event == "PreToolUse":
        fields = {
            "permissionDecision": "deny" if block else "allow",
            "permissionDecisionReason": "…",
        }
    elif block and CONTRACTS[event].block != "nothing":
        return '{"decision": "block", "reason": "…"}'
    elif event.endswith("Stop") or "additionalContext" not in (CONTRACTS[event].output or ()):
        return "nothing, and exit 0"
    return json.dumps(
        {"hookSpecificOutput": {"hookEventName": event, **fields}}, ensure_ascii=False
    )
