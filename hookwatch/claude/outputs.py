"""How Claude Code interprets a hook's exit code and output, and combines those of several hooks."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, TypeAlias

from hookwatch.claude.contracts import COMMON_OUTPUT, CONTRACTS, FieldType

Decision: TypeAlias = Literal["block", "defer", "ask", "allow"]
PRECEDENCE: tuple[Decision, ...] = ("block", "defer", "ask", "allow")
# A value that static analysis can't know, because it is computed at run time. It passes every
# check.
UNKNOWN: Any = type("Unknown", (), {})()

_TYPE_NAMES = {
    bool: "true or false",
    str: "a string",
    dict: "an object",
    list: "a list",
    float: "a number",
}
_DECISIONS: Mapping[str, Decision] = {
    "deny": "block",
    "decline": "block",
    "cancel": "block",
    "defer": "defer",
    "ask": "ask",
    "allow": "allow",
    "accept": "allow",
}
_OUTCOMES = {
    "defer": "the call is deferred (only under -p, and only if it is the turn's one call)",
    "ask": "the person is asked",
    "allow": "it is allowed without asking, unless a permission rule denies it or asks",
}
_STOPS = ("Stop", "SubagentStop")
_IGNORE_ON_FAILURE = (*_STOPS, "TaskCompleted", "TeammateIdle")
_CONTEXT_OR_DECISION = ("permissionDecision", "additionalContext", "updatedInput", "decision")


@dataclass(slots=True)
class Effect:
    decision: Decision | None = None
    reason: str | None = None
    # `"continue": false`, on an event that obeys it.
    halts: bool = False
    context: str | None = None
    rewrites: bool = False
    # `updatedInput`, which replaces the whole input of the tool.
    new_input: Mapping[str, Any] | None = None
    # Claude Code shows this as a hook error, and continues.
    error: str | None = None
    # One sentence for each part of the output that Claude Code ignores.
    ignored: list[str] = field(default_factory=list)


def type_fault(name: str, value: Any, expected: FieldType) -> str | None:
    if value is UNKNOWN or expected is object:
        return None
    if isinstance(expected, tuple):
        fits, wanted = value in expected, " or ".join(map(json.dumps, expected))
    else:
        fits = type(value) is expected or (expected is float and type(value) is int)
        wanted = _TYPE_NAMES[expected]
    shown = (
        _TYPE_NAMES[type(value)] if type(value) in (dict, list) else json.dumps(value, default=str)
    )
    return None if fits else f"`{name}` must be {wanted}, not {shown[:60]}"


def field_fault(value: Mapping[str, Any], types: Mapping[str, FieldType]) -> str | None:
    faults = (type_fault(key, value[key], types[key]) for key in value if key in types)
    return next(filter(None, faults), None)


def schema_fault(output: Mapping[str, Any]) -> str | None:
    """Why Claude Code would reject this JSON on any event, or None if it is valid."""
    if fault := field_fault(output, COMMON_OUTPUT):
        return fault
    specific = output.get("hookSpecificOutput")
    if not isinstance(specific, dict) or (name := specific.get("hookEventName")) is UNKNOWN:
        return None
    if name is None:
        return "`hookSpecificOutput` lacks `hookEventName`"
    contract = CONTRACTS.get(str(name))
    if contract is None or contract.output is None:
        return f"there is no `hookSpecificOutput` for {name}"
    if fault := field_fault(specific, contract.output):
        return fault
    if name != "PermissionRequest" or specific.get("decision") is UNKNOWN:
        return None
    if "decision" not in specific:
        return "`hookSpecificOutput` lacks the `decision` object that PermissionRequest needs"
    return type_fault("decision.behavior", specific["decision"].get("behavior"), ("allow", "deny"))


def read_output(event: str, output: Mapping[str, Any]) -> Effect:
    """The effect of a hook's JSON output, regardless of its exit code."""
    if fault := schema_fault(output):
        return Effect(error=fault)
    contract = CONTRACTS[event]
    effect = Effect(halts=contract.halts and output.get("continue") is False)
    specific = output.get("hookSpecificOutput")
    specific = specific if isinstance(specific, dict) else {}
    if specific.get("hookEventName", event) not in (event, UNKNOWN):
        effect.error = f"its `hookEventName` is {specific['hookEventName']}, not {event}"
    else:
        _read_specific(event, specific, effect)
    if event == "PreToolUse" and effect.decision == "block":
        effect.reason = effect.reason or _string(output.get("reason"))

    if output.get("decision") == "block" and contract.block != "nothing":
        effect.decision, effect.reason = "block", _string(output.get("reason"))
    elif effect.error:
        return Effect(error=effect.error)
    elif output.get("decision") == "approve" and event == "PreToolUse":
        effect.decision = effect.decision or "allow"
    elif output.get("decision") == "block" or (
        event == "PermissionRequest" and "decision" in output
    ):
        effect.ignored.append(f"{event} ignores a top-level `decision`")
    for key in (*_CONTEXT_OR_DECISION, "behavior"):
        if key in output and key not in COMMON_OUTPUT and key not in specific:
            effect.ignored.append(f"`{key}` at the top level is ignored")
    if effect.halts:
        effect.reason = _string(output.get("stopReason")) or effect.reason
    return effect


def interpret(
    event: str, exit_code: int | None, stdout: str, stderr: str, *, fail_closed: bool = False
) -> Effect:
    """The effect of one run. `exit_code` is None after a timeout; `fail_closed` is `onFailure`."""
    contract = CONTRACTS[event]
    text = stdout.strip().lstrip("\ufeff").strip()
    if exit_code is None:
        effect = Effect(error="it timed out, and its output is discarded")
    elif event == "WorktreeCreate":
        made = exit_code == 0 and text
        return Effect() if made else Effect("block", stderr.strip() or "it printed no path")
    else:
        effect = _read_stdout(event, exit_code, text, stderr)
    if event == "PreCompact" and exit_code == 0 and not (effect.decision or effect.error):
        # Whatever it prints, even JSON, is added to the instructions for the summary.
        effect.context = text or None
    if exit_code == 2 and not _goes_to_background(text):
        reason = (effect.decision == "block" and effect.reason) or stderr.strip() or None
        if contract.block != "nothing":
            return Effect("block", reason, halts=effect.halts, context=effect.context)
        effect.ignored.append(f"exit 2 blocks nothing on {event}")
    can_block = contract.block != "nothing" or event == "PermissionRequest"
    if effect.error and fail_closed and can_block and event not in _IGNORE_ON_FAILURE:
        return Effect("block", f"{effect.error}, and onFailure is block")
    return effect


def combine(event: str, effects: Sequence[Effect]) -> Effect:
    """The overall effect of the hooks that ran for one event, given in the order they finished."""
    if event == "PermissionRequest":
        # The first answer closes the prompt, so a quick allow beats a slow deny.
        return next((effect for effect in effects if effect.decision), Effect())
    decision = next((d for d in PRECEDENCE if any(e.decision == d for e in effects)), None)
    halting = [effect for effect in effects if effect.halts]
    winners = halting or [effect for effect in effects if decision and effect.decision == decision]
    if halting and event in _STOPS:
        decision = None
    new_inputs = [effect.new_input for effect in effects if effect.new_input is not None]
    return Effect(
        decision,
        "; ".join(effect.reason for effect in winners if effect.reason) or None,
        halts=bool(halting),
        context="\n".join(effect.context for effect in effects if effect.context) or None,
        rewrites=decision != "block" and any(effect.rewrites for effect in effects),
        new_input=new_inputs[-1] if new_inputs and decision not in ("block", "defer") else None,
    )


def describe(event: str, effect: Effect) -> str:
    """Describe an effect for the user, such as "the tool call is blocked: release freeze"."""
    said = []
    if effect.decision == "block" and not (effect.halts and event in _STOPS):
        denied = event == "PermissionRequest"
        said.append("the request is denied" if denied else CONTRACTS[event].on_block)
    elif effect.decision and effect.decision != "block":
        said.append(_OUTCOMES[effect.decision])
    if effect.halts:
        said.append("the turn ends (`continue: false` overrides a block)")
    if said and effect.reason:
        said[-1] += f": {effect.reason}"
    if effect.error:
        said.append(f"a hook error that blocks nothing: {effect.error}")
    if effect.rewrites:
        said.append("the tool's input or output is replaced")
    if effect.context and not (event in _STOPS and effect.decision):
        said.append(f"Claude is told: {effect.context}")
    return "; ".join([*(said or ["no decision, so Claude Code goes on as usual"]), *effect.ignored])


def parse_json(text: str) -> Any:
    """Parse JSON as JavaScript does, which rejects NaN and Infinity."""

    def refuse(constant: str) -> NoReturn:
        raise json.JSONDecodeError(f"{constant} is not JSON", text, text.find(constant))

    return json.loads(text, parse_constant=refuse)


def _read_stdout(event: str, exit_code: int, text: str, stderr: str) -> Effect:
    if _goes_to_background(text):
        return Effect(ignored=["`async: true` sends it to the background, to decide nothing"])
    if text.startswith("{") and text.endswith("}"):
        try:
            return read_output(event, parse_json(text))
        except (ValueError, RecursionError) as error:
            return Effect(error=f"its output is not valid JSON ({error})")
    effect = Effect()
    if exit_code == 0 and CONTRACTS[event].plain_context:
        effect.context = text or None
    elif exit_code not in (0, 2):
        effect.error = f"exit {exit_code}" + (f", {stderr.strip()}" if stderr.strip() else "")
    if '"hookSpecificOutput"' in text or '"decision"' in text:
        effect.ignored.append(
            "its JSON is read as plain text, because other text is printed with it"
        )
    return effect


def _goes_to_background(text: str) -> bool:
    try:
        return text.startswith("{") and parse_json(text.partition("\n")[0]).get("async") is True
    except (ValueError, RecursionError):
        return False


def _read_specific(event: str, specific: Mapping[str, Any], effect: Effect) -> None:
    known = CONTRACTS[event].output or {}
    effect.ignored += [
        f"{event} ignores `hookSpecificOutput.{key}`"
        for key in specific
        if key not in known and key.replace("_", "").lower() in map(str.lower, _CONTEXT_OR_DECISION)
    ]
    fields = {key: value for key, value in specific.items() if key in known}
    if isinstance(fields.get("decision"), dict):
        fields = fields["decision"]
    word = fields.get("permissionDecision") or fields.get("behavior") or fields.get("action")
    effect.decision = _DECISIONS.get(_string(word) or "")
    effect.reason = _string(fields.get("permissionDecisionReason") or fields.get("message"))
    effect.context = _string(fields.get("additionalContext"))
    effect.rewrites = any(key.startswith("updated") and "Perm" not in key for key in fields)
    if isinstance(fields.get("updatedInput"), dict) and effect.decision != "block":
        effect.new_input = fields["updatedInput"]
    if event in _STOPS and effect.context:
        effect.decision, effect.reason = "block", effect.context
    if event == "PreSkillShellCommand" and (effect.rewrites or effect.decision in ("ask", "defer")):
        effect.decision = "block"


def _string(value: Any) -> str | None:
    return value if isinstance(value, str) else None
