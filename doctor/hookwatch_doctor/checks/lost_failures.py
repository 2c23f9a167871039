"""Checks that can't fail: a test run or an exit 2 that never becomes the hook's exit 2."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch_doctor.checks import intent
from hookwatch_doctor.checks.wrong_exit_code import can_decide, exit_1_finding
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.checkers import checkers_started_by, is_checker, is_own_checker
from hookwatch_doctor.scripts.facts import Facts
from hookwatch_doctor.scripts.program import Program, Script
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.shell_parser import Command

# What replaces an exit code by 0. After `| grep error`, it still depends on the check.
_ALWAYS_0 = re.compile(r"\| (tail|head|tee|cat|sed|sort|uniq)\b|\|\||local|export|declare")
# A pipe into one of these still prints the check's results.
_SHOWS = re.compile(r"\| (tail|head|grep|sed|cat|tee)\b")


def check_lost_failures(program: Program) -> Iterator[Finding]:
    hook = program.hook
    if hook.contract.block == "nothing":
        return
    decides = hook.fails_closed or any(can_decide(script.facts) for script in program.scripts)
    for script in program.scripts:
        facts = script.facts
        if script.serves_other_callers:
            continue
        yield from _check_exit_2(hook, script)
        functions = {command.context.function for command in facts.commands}
        checkers = [c for c in facts.commands if _is_check(c) and c.name not in functions]
        yield from _check_tested(hook, facts, checkers)
        if decides or facts.includes:
            continue
        for command in checkers:
            is_piped = command.context.status.replaced_by.startswith("| ")
            if is_piped or not is_own_checker(command.argv):
                yield from _check_shell_checker(hook, script, command)
        if not facts.shell and any(step.text or step.exit for step in facts.steps):
            fix = "If it fails, exit 2 with its output on stderr."
            for line in checkers_started_by(facts.code):
                yield _unreported(hook, facts, line, fix, is_tested=True)


def _is_check(command: Command) -> bool:
    """A known checker, or any script whose long output is cut, as in `./ci.sh | tail`."""
    is_script = re.match(r"((ba)?sh +)?\S*/", command.source)
    is_cut = command.context.status.replaced_by.startswith(("| tail", "| head"))
    return is_checker(command.argv) or bool(
        is_script and is_cut and not command.context.substituted
    )


def _lost(hook: Hook, message: str, fix: str) -> Finding:
    return hook.finding("warning", "exit-code-lost", message, fix)


def _check_exit_2(hook: Hook, script: Script) -> Iterator[Finding]:
    facts, status = script.facts, script.context.status
    if any(step.json for step in facts.steps):
        return
    for step in (step for step in facts.steps if step.exit == 2):
        if step.ineffective:
            message = f"Does not block: {facts.where} has an exit 2, but {step.ineffective}."
            fix = "Add `|| exit 2` after the subshell or pipe, or write `{ …; }` for `( … )`."
            yield _lost(hook, message, fix if facts.shell else "Write `except Exception:`.")
        refuses = step.on_input or intent.refuses(facts, step)
        if status.is_lost and refuses and hook.contract.block == "stops":
            cause = intent.quoted(status.replaced_by) if status.replaced_by else "what follows it"
            message = f"Does not block: {facts.where} refuses with exit 2, but {cause} hides that."
            yield _lost(hook, message, f"Remove {cause}.")


def _check_tested(hook: Hook, facts: Facts, checkers: list[Command]) -> Iterator[Finding]:
    """In `if ! npm test | tail; then exit 2`, the `if` sees the exit code of `tail`."""
    statuses = [(command.source, command.context.status) for command in checkers]
    tested = [(line, status.replaced_by) for line, status in statuses if status.use == "tested"]
    if re.search(r"returncode|\.status\b|catch", facts.code) and "pipefail" not in facts.code:
        piped = (line.partition(" | ") for line in checkers_started_by(facts.code))
        tested += [(line, f"| {rest}") for line, _, rest in piped]
    for line, replaced_by in tested:
        if _ALWAYS_0.match(replaced_by):
            cause = intent.quoted(replaced_by)
            message = (
                f"Can't fail: {facts.where} tests the exit code of {cause}, which is 0 whatever "
                f"{intent.quoted(line)} finds."
            )
            pipefail = " or, in bash, add `set -o pipefail`" * replaced_by.startswith("| ")
            yield _lost(hook, message, f"Remove {cause}{pipefail}.")


def _check_shell_checker(hook: Hook, script: Script, command: Command) -> Iterator[Finding]:
    facts, status = script.facts, command.context.status.within(script.context.status)
    shown, fix = intent.quoted(command.source), f"Run `{command.source} >&2 || exit 2`."
    if not status.ends_script:
        # A hook that only writes a log, or plays a sound, never meant to tell Claude.
        is_shown = command.context.stdout != "elsewhere" or _SHOWS.match(status.replaced_by)
        is_tested = status.use == "tested" or command.context.substituted
        if is_shown or (is_tested and any(step.text or step.exit for step in facts.steps)):
            yield _unreported(hook, facts, command.source, fix, is_tested=is_tested)
    elif re.search(r"\btsc\b", command.source):
        # tsc, like make below, does fail with exit 2.
        if command.context.stdout != "stderr":
            message = f"Never reaches Claude: {shown} prints its errors to stdout."
            yield hook.finding("warning", "reason-lost", message, fix)
    elif not re.search(r"\bmake\b|type-?check", command.source):
        yield exit_1_finding(hook, f"{shown} fails with exit 1", fix)


def _unreported(hook: Hook, facts: Facts, line: str, fix: str, *, is_tested: bool) -> Finding:
    """For a hook that has no exit 2 and no JSON, so no way to pass a failure on."""
    shown = intent.quoted(line)
    if is_tested and any(step.exit for step in facts.steps):
        return exit_1_finding(hook, f"{facts.where} runs {shown} and fails with exit 1", fix)
    message = (
        f"Can't fail: the hook never exits 2, and {hook.event} drops plain output, so Claude "
        f"never learns what {shown} finds."
    )
    return _lost(hook, message, fix)
