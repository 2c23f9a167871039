"""Text that is meant for Claude, but goes to a stream that Claude Code drops."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch.claude.outputs import read_output
from hookwatch_doctor.checks.advice import how_to_tell_claude
from hookwatch_doctor.checks.intent import is_message, quoted
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts, ScriptStep
from hookwatch_doctor.scripts.program import Script
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.shell_parser import COMPUTED

# Claude is still at work on these events, so a hook may well try to talk to it.
DROP_PLAIN_TEXT = (
    *("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SubagentStop"),
    *("SubagentStart", "TaskCompleted", "TeammateIdle", "PostCompact"),
)
# Text that is computed at run time could be valid JSON, if the script makes any.
_MAKES_JSON = re.compile(r"dumps?\(|stringify|jq -\w*n|[dD]ecision")


def check_reasons(hook: Hook, script: Script) -> Iterator[Finding]:
    for step in script.facts.steps if hook.contract.block != "nothing" else ():
        if step.exit == 2 and (finding := _check_reason(hook, script, step)):
            yield finding


def check_plain_text(hook: Hook, script: Script) -> Iterator[Finding]:
    facts = script.facts
    # A script that prints JSON knows the way to Claude, so its other text is only a log.
    if script.serves_other_callers or re.search("hookSpecificOutput|systemMessage", facts.code):
        return
    for step in filter(_is_plain, facts.steps):
        text = step.text or ""
        is_dropped = _is_dropped(hook, step.to_stderr)
        if is_dropped and is_message(text) and _exits_0_after(facts, step):
            yield _dropped(hook, facts, text, to_stderr=step.to_stderr)
    if any(step.exit not in (None, 0) for step in facts.steps):
        return
    for command in facts.commands:
        file, stream = command.argv[-1], command.context.stdout
        prints_notes = command.name == "cat" and file.endswith((".md", ".txt"))
        if prints_notes and stream != "elsewhere" and _is_dropped(hook, stream == "stderr"):
            yield _dropped(hook, facts, file, to_stderr=stream == "stderr")


def _is_dropped(hook: Hook, to_stderr: bool) -> bool:
    return hook.event in DROP_PLAIN_TEXT or (hook.contract.plain_context and to_stderr)


def _check_reason(hook: Hook, script: Script, exit_step: ScriptStep) -> Finding | None:
    """With exit 2 the reason is taken from stderr, unless valid JSON on stdout gives one."""
    facts, printed = script.facts, _printed_for(script.facts, exit_step)
    effects = [read_output(hook.event, s.json) for s in printed if s.json and not s.to_stderr]
    if any(effect.decision or effect.halts for effect in effects):
        return None
    result = 'so the block has no reason: Claude Code says only "No stderr output"'
    if any(step.to_stderr for step in (*printed, *facts.before(exit_step))):
        if script.context.stderr == "stderr":
            return _check_details(hook, facts, exit_step)
        message = f"The command takes the stderr of {facts.where} away, {result}."
        return hook.finding("warning", "reason-lost", message, "Remove its `2>` redirect.")
    makes_json = _MAKES_JSON.search(facts.code)
    if not (effects or any(_is_plain(step) or not makes_json for step in printed)):
        return None
    message = f"{facts.where} exits 2 with its message on stdout, {result}."
    how = "`>&2`" if facts.shell else "`file=sys.stderr` or `console.error`"
    fix = f"Print the reason to stderr, with {how}."
    return hook.finding("warning", "reason-lost", f"Never reaches Claude: {message}", fix)


def _check_details(hook: Hook, facts: Facts, exit_step: ScriptStep) -> Finding | None:
    """As in `echo "$errors"; echo "See above" >&2; exit 2`."""
    own = [step for step in facts.before(exit_step) if step.block == exit_step.block]
    details = [step for step in own if (step.text or "").strip() == COMPUTED and not step.json]
    is_fixed_text = not any(COMPUTED in (step.text or "") for step in own if step.to_stderr)
    if not (details and is_fixed_text and exit_step.block) or _MAKES_JSON.search(facts.code):
        return None
    message = (
        f"Never reaches Claude: {facts.where} prints its details to stdout, but after exit 2 "
        "Claude gets only stderr."
    )
    return hook.finding("warning", "reason-lost", message, "Print the details to stderr too.")


def _printed_for(facts: Facts, exit_step: ScriptStep) -> list[ScriptStep]:
    """What the exit's branch prints. If nothing, as in `[ $bad ] && exit 2`, the earlier text."""
    earlier = [step for step in facts.steps[: facts.position(exit_step)] if step.text]
    own = [step for step in earlier if step.block[: len(exit_step.block)] == exit_step.block]
    return own or [
        step
        for step in earlier
        if all(later.exit is None or later is exit_step for later in facts.after(step))
        or step in facts.before(exit_step)
    ]


def _is_plain(step: ScriptStep) -> bool:
    text = (step.text or "").replace(COMPUTED, "").strip()
    return step.json is None and bool(re.search(r"\w", text)) and text[0] not in '{"'


def _exits_0_after(facts: Facts, step: ScriptStep) -> bool:
    """Whether exit 0 is the only way on from this step, with no JSON printed on the way."""
    for later in facts.steps[facts.position(step) + 1 :]:
        always_runs = later.block == step.block[: len(later.block)]
        if later.exit == 0 and always_runs:
            return True
        if later.json or later.exit not in (None, 0):
            return False
    return True


def _dropped(hook: Hook, facts: Facts, text: str, *, to_stderr: bool) -> Finding:
    stream = "stderr" if to_stderr else "plain stdout"
    message = (
        f"Never reaches Claude: {facts.where} prints {quoted(text)}, but after exit 0 on "
        f"{hook.event}, {stream} is not passed on."
    )
    fix = "Print it to stdout." if hook.contract.plain_context else how_to_tell_claude(hook.event)
    fix += " If it is for the user, print it as `systemMessage`."
    return hook.finding("warning", "text-dropped", message, fix)
