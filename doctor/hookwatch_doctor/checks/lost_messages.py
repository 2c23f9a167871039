"""Text that is meant for Claude, but goes to a stream that Claude Code drops."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch.claude.outputs import read_output
from hookwatch_doctor.checks.advice import how_to_tell_claude
from hookwatch_doctor.checks.intent import asks_for_action, quoted
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts, ScriptStep
from hookwatch_doctor.scripts.program import INLINE, Script
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.shell_parser import COMPUTED

# Claude is still at work on these events, so a hook may well try to talk to it.
DROP_PLAIN_TEXT = (
    *("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SubagentStop"),
    *("SubagentStart", "TaskCompleted"),
)


def check_reasons(hook: Hook, script: Script) -> Iterator[Finding]:
    for step in script.facts.steps if hook.contract.block != "nothing" else ():
        if step.exit == 2 and (finding := _check_reason(hook, script, step)):
            yield finding


def check_plain_text(hook: Hook, script: Script) -> Iterator[Finding]:
    facts = script.facts
    # A script that prints JSON knows the way to Claude, so its other text is only a log.
    if script.serves_other_callers or re.search("hookSpecificOutput|systemMessage", facts.code):
        return
    for step in facts.steps:
        dropped = hook.event in DROP_PLAIN_TEXT or (hook.contract.plain_context and step.to_stderr)
        text = step.text or ""
        if dropped and _is_plain(step) and asks_for_action(text) and _exits_0_after(facts, step):
            yield _dropped(hook, facts, text, to_stderr=step.to_stderr)
    for command in facts.shell.commands if facts.shell and hook.event in DROP_PLAIN_TEXT else ():
        prints_notes = command.name == "cat" and command.argv[-1].endswith(".md")
        can_fail = any(step.exit != 0 for step in facts.steps if step.exit is not None)
        if prints_notes and command.context.stdout == "stdout" and not can_fail:
            yield _dropped(hook, facts, command.argv[-1], to_stderr=False)


def _check_reason(hook: Hook, script: Script, exit_step: ScriptStep) -> Finding | None:
    """With exit 2 the reason is taken from stderr, unless valid JSON on stdout gives one."""
    facts = script.facts
    # What is printed in the exit's own branch, or in a loop or branch inside it.
    earlier = facts.steps[: facts.position(exit_step)]
    printed = [s for s in earlier if s.text and s.block[: len(exit_step.block)] == exit_step.block]
    effects = [read_output(hook.event, s.json) for s in printed if s.json and not s.to_stderr]
    if any(effect.decision or effect.halts for effect in effects):
        return None
    result = 'so the block has no reason: Claude Code says only "No stderr output"'
    if any(step.to_stderr for step in (*printed, *facts.before(exit_step))):
        if not script.stderr_redirect:
            return None
        message = f"`{script.stderr_redirect}` takes the stderr of {facts.where} away, {result}."
        return hook.finding(
            "warning", "reason-lost", message, f"Remove `{script.stderr_redirect}`."
        )
    # Text that is computed at run time could be valid JSON, if the script makes any.
    makes_json = re.search(r"dumps?\(|stringify|jq -\w*n|ecision", facts.code)
    on_stdout = effects or any(_is_plain(step) or not makes_json for step in printed)
    if facts.shell and re.search(r">&2|/dev/stderr", facts.code):
        # `echo "$out" | tail >&2` writes to stderr too, though it is no step.
        on_stdout = on_stdout and not re.search(r"\|[^|\n]*>&2|exec .*>&2", facts.code)
    elif facts.where == INLINE and "2>&1" in facts.text and facts.shell:
        on_stdout = True
    if not on_stdout:
        return None
    message = f"{facts.where} exits 2 with its message on stdout, {result}."
    how = "`>&2`" if facts.shell else "`file=sys.stderr` or `console.error`"
    fix = f"Print the reason to stderr, with {how}."
    return hook.finding("warning", "reason-lost", f"Never reaches Claude: {message}", fix)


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
        f"{hook.event}, {stream} goes only to the debug log."
    )
    fix = "Print it to stdout." if hook.contract.plain_context else how_to_tell_claude(hook.event)
    fix += " If it is for the user, print it as `systemMessage`."
    return hook.finding("warning", "text-dropped", message, fix)
