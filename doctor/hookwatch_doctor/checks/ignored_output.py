"""JSON output that Claude Code rejects, ignores or never parses."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from hookwatch.claude.contracts import COMMON_OUTPUT
from hookwatch.claude.outputs import UNKNOWN, Effect, read_output
from hookwatch_doctor.checks.advice import how_to_block, how_to_tell_claude, print_specific
from hookwatch_doctor.checks.intent import is_message, quoted
from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts, ScriptStep
from hookwatch_doctor.scripts.program import Script
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.shell_parser import COMPUTED

_OUTPUT_KEYS = {
    *("hookSpecificOutput", "decision", "continue", "permissionDecision", "systemMessage"),
    *("additionalContext", "behavior"),
}
_MEANS_BLOCK = re.compile(
    r': "(deny|block|reject)(ed)?"|"(block(ed)?|deny|cancel|abort)": true'
    r'|"(ok|allow(ed)?|approved?|proceed)": false',
    re.IGNORECASE,
)
# Keys that people make up for a message to Claude. `message` can also hold a mere status.
_MESSAGE_KEY = re.compile(
    r"feedback|context|warning|suggestion|instruction|remind|hint|advice|guidance|prompt|message"
    r"|reason|^(notes?|comments?|msg|text)$",
    re.IGNORECASE,
)
_REWRITE_KEY = re.compile(r"(modified|updated|new|tool)_?(tool_?)?(input|command)", re.IGNORECASE)


def check_json(hook: Hook, script: Script) -> Iterator[Finding]:
    for step in script.facts.steps:
        is_fragment = any(map(_opens_object, script.facts.before(step) if step.json else ()))
        if step.json and not is_fragment and (finding := _check(hook, script, step, step.json)):
            yield finding


def _check(hook: Hook, script: Script, step: ScriptStep, output: dict[str, Any]) -> Finding | None:
    facts = script.facts
    means_block = bool(_MEANS_BLOCK.search(json.dumps(output, default=repr)))
    made_up = made_up_message_key(hook, output)
    can_stop = hook.contract.block == "stops"
    if not (output.keys() & _OUTPUT_KEYS or made_up or (means_block and can_stop)):
        return None
    effect = read_output(hook.event, output)
    if step.not_json and not step.to_stderr:
        effect = Effect(error="its keys are not in double quotes")
    elif means_block and effect == Effect():
        effect.ignored.append("none of its keys is one that blocks")
    lead = f"{'Does not block' if means_block else 'Decides nothing'}: {facts.where}"
    if means_block:
        fix = how_to_block(hook.event)
    else:
        fix = _fix_unless_blocking(hook.event, output, has_message=bool(made_up))
    if effect.halts and output.get("decision") == "block" and hook.event.endswith("Stop"):
        message = f"{lead} sends `continue: false`, which ends the turn and overrides its block."
        return hook.finding("warning", "continue-overrides-block", message, "Leave `continue` out.")
    if hook.contract.block != "nothing" and _ends_in_exit_2(facts, step):
        return None
    # The script may print this for another event or editor, and the right JSON for this one.
    has_alternative = script.serves_other_callers or has_working_output(hook, facts, besides=step)
    if step.to_stderr:
        if effect.decision is None or has_alternative:
            return None
        message = f"{lead} prints its JSON to stderr, and Claude Code reads only stdout."
        return hook.finding("warning", "json-on-stderr", message, "Print it to stdout.")
    if effect.error:
        for_other_event = "is " in effect.error and "`hookEventName`" in effect.error
        for_other_event |= script.serves_other_callers and "lacks `hookE" not in effect.error
        if for_other_event and has_alternative:
            return None
        message = f"{lead} prints JSON that Claude Code rejects: {effect.error}."
        return hook.finding("warning", "output-rejected", message, fix)
    if effect.ignored and not (effect.decision or effect.context or effect.halts):
        if has_alternative:
            return None
        message = f"{lead} prints JSON in the wrong shape for this event: {effect.ignored[0]}."
        return hook.finding("warning", "output-ignored", message, fix)
    rewrite = next(filter(_REWRITE_KEY.fullmatch, _all_fields(output)), None)
    if (
        rewrite
        and hook.event == "PreToolUse"
        and not (effect.rewrites or script.serves_other_callers)
    ):
        message = f"Changes nothing: {facts.where} prints `{rewrite}`, which Claude Code ignores."
        fix = print_specific(hook.event, updatedInput={"…": "the tool's whole new input"})
        return hook.finding("warning", "output-ignored", message, fix)
    if made_up and not script.serves_other_callers:
        message = (
            f"Never reaches Claude: {facts.where} puts its message under `{made_up}`, a key that "
            "Claude Code ignores."
        )
        return hook.finding("warning", "output-ignored", message, fix)
    # On events such as SessionStart, JSON that is read as plain text still reaches Claude.
    loses_context = effect.context and not hook.contract.plain_context
    matters = effect.decision or effect.halts or effect.rewrites or loses_context
    if matters and (text := _other_stdout(facts, step)):
        message = f"{lead} also prints {quoted(text)}, so Claude Code reads its JSON as plain text."
        fix = "Send everything but the JSON to stderr."
        return hook.finding("warning", "text-beside-json", message, fix)
    if hook.event == "PreToolUse" and "decision" in output and "hookSpecificOutput" not in output:
        message = "A top-level `decision` still works on PreToolUse, but it is deprecated."
        return hook.finding("note", "decision-deprecated", message, fix)
    return None


def _all_fields(output: Mapping[str, Any]) -> dict[str, Any]:
    specific = output.get("hookSpecificOutput")
    return {**output, **(specific if isinstance(specific, dict) else {})}


def made_up_message_key(hook: Hook, output: Mapping[str, Any]) -> str | None:
    """A key such as `feedback` that holds the output's only message."""
    can_take_message = hook.contract.block != "nothing" or hook.contract.plain_context
    if not can_take_message or hook.event == "PreCompact":
        return None
    effect, fields = read_output(hook.event, output), _all_fields(output)
    known = {*COMMON_OUTPUT, *(hook.contract.output or ())} - {"reason"}
    if output.get("continue", True) is True:
        known.remove("stopReason")
    has_reason = "reason" in output and (effect.decision or "decision" in output)
    if has_reason or any(re.search("Reason|Context|Message", key) for key in fields.keys() & known):
        return None
    for key, value in fields.items():
        if key in known or not value or value is True:
            continue
        is_status = "status" in fields or effect.decision == "allow"
        is_remark = key in ("message", "reason") and is_status and effect.decision != "block"
        is_prose = isinstance(value, str) and is_message(value)
        if closest(key, known, cutoff=1) or (
            (is_prose or _MESSAGE_KEY.search(key)) and not is_remark
        ):
            return key
    return None


def _fix_unless_blocking(event: str, output: Mapping[str, Any], *, has_message: bool) -> str:
    fields = _all_fields(output)
    verdict = fields.get("permissionDecision", fields.get("decision", fields.get("behavior")))
    if event == "PreToolUse" and verdict == "ask":
        return print_specific(event, permissionDecision="ask", permissionDecisionReason="…")
    if event == "PermissionRequest" and verdict in ("allow", "approve"):
        return print_specific(event, decision={"behavior": "allow"})
    if has_message or any(_MESSAGE_KEY.search(key) for key in fields.keys() - {"systemMessage"}):
        return how_to_tell_claude(event)
    if event == "PreToolUse":
        # Many scripts say "allow" when they only mean that they don't object.
        allow = print_specific(event, permissionDecision="allow")
        return f"Print nothing if you don't object. To skip the permission prompt too: {allow}"
    if event == "PreCompact":
        return f"Print no JSON. {how_to_tell_claude(event)}"
    return "Print nothing, and exit 0."


def _ends_in_exit_2(facts: Facts, step: ScriptStep) -> bool:
    """Whether exit 2 follows this step. If its branch has no exit, any other one counts."""
    own = [other.exit for other in facts.after(step) if other.exit is not None]
    codes = own or [other.exit for other in facts.steps if other.exit is not None]
    return 2 in codes or UNKNOWN in codes


def has_working_output(hook: Hook, facts: Facts, besides: ScriptStep | None = None) -> bool:
    """Whether the script prints a `hookSpecificOutput` that is right for this event."""
    outputs = (s.json for s in facts.steps if s.json and not s.to_stderr and s is not besides)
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
            return text
    return None
