"""Options of a handler that don't do what they seem to, such as `timeout`, `once` and `async`."""

from __future__ import annotations

from collections.abc import Iterator

from hookwatch.claude.outputs import read_output
from hookwatch.claude.schema import HANDLER_FIELDS
from hookwatch.output.text import duration
from hookwatch_doctor.checks.intent import refuses
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import ScriptStep
from hookwatch_doctor.scripts.program import Program, Script
from hookwatch_doctor.settings.setup import Hook


def check_options(hook: Hook) -> Iterator[Finding]:
    handler = hook.handler
    if finding := _check_timeout(hook):
        yield finding
    if handler.get("once") and hook.source.kind != "skill":
        yield hook.finding(
            # These events come about once in a session anyway.
            "note" if hook.event in ("SessionStart", "SessionEnd", "Setup") else "warning",
            "once-ignored",
            "`once` works only in a skill's front matter. Here the hook runs every time.",
            "Remove it, or have the hook leave a marker file named after the session.",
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


def _check_timeout(hook: Hook) -> Finding | None:
    timeout, cap = int(hook.timeout_s), hook.contract.max_timeout_s
    if cap is not None and timeout > cap:
        message = f"Claude Code ends a {hook.event} hook after {cap} s, whatever its `timeout`."
        return hook.finding("note", "timeout-capped", message, f'Write "timeout": {cap} or less.')
    # Guess the unit: 1500 and 3600 are round times in seconds, 2500 and 5000 only in milliseconds.
    whole_hours = timeout % 3600 == 0 and timeout <= 86400
    if whole_hours or timeout < 1000 or timeout % (500 if timeout % 60 else 1000):
        return None
    return hook.finding(
        "note" if hook.in_background else "warning",
        "timeout-in-milliseconds",
        f"`timeout` is in seconds, so {timeout} lets a hung hook run for {duration(timeout)}.",
        f'If you meant milliseconds, write "timeout": {timeout / 1000:g}.',
    )


def check_async(program: Program) -> Finding | None:
    hook = program.hook
    if hook.handler.get("asyncRewake"):
        return None
    is_gate = hook.contract.block == "stops" or hook.event == "PermissionRequest"
    deciding = [
        script.facts.where
        for script in program.scripts
        if script.gives_exit_code and not script.serves_other_callers
        if any(_gives_verdict(hook, script, step) for step in script.facts.steps)
    ]
    if hook.event == "Stop":
        return hook.finding(
            "warning" if deciding else "note",
            "async-on-stop",
            "An async Stop hook can't keep Claude working, and it is killed when Claude Code "
            "exits, as it does at once under -p.",
            "Remove `async`, or use `asyncRewake` to wake Claude on exit 2.",
        )
    if is_gate and deciding:
        message = (
            f"Does not block: {deciding[0]} gives a verdict, but Claude Code doesn't wait for an "
            "async hook."
        )
        return hook.finding("warning", "async-gate", message, "Remove `async`.")
    return None


def _gives_verdict(hook: Hook, script: Script, step: ScriptStep) -> bool:
    if step.json is not None and not step.to_stderr:
        return read_output(hook.event, step.json).decision is not None
    return step.exit == 2 or (step.exit == 1 and refuses(script.facts, step))
