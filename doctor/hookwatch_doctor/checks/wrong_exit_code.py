"""Exit codes that don't do what the hook means: checks that can't fail, and ones that always do."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.checks import intent
from hookwatch_doctor.checks.advice import how_to_block
from hookwatch_doctor.checks.ignored_output import has_working_output
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts, ScriptStep
from hookwatch_doctor.scripts.program import Program, Script
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.shell_parser import Command, Shell

_CAN_DECIDE = re.compile(
    r"^[^#\n]*(permissionDecision|additionalContext|systemMessage|\bdecision\b|exit\W{1,2}2\b)",
    re.MULTILINE,
)
# The name of a test runner, linter or type checker, or of a script or subcommand that is one.
_CHECKER = re.compile(
    r"(run[-_])?(tests?|lint|checks?|type-?check)([:_-][\w:-]+)?(\.\w+)?|pytest|unittest|jest|vitest"
    r"|rspec|phpunit|tsc|vue-tsc|mypy|pyright|eslint|flake8|pylint|clippy|vet|golangci-lint"
    r"|shellcheck|phpstan|analyze"
)
_RUNS_A_CHECKER = re.compile(
    r"npm|npx|pnpm|yarn|bunx?|deno|uvx?|poetry|python[\d.]*|(ba)?sh|make|just|cargo|go|ruff|biome"
    r"|dotnet|mvn|gradlew?|swift|mix|flutter|dart|bundle|timeout|xargs"
)
_OWN_SCRIPT = re.compile(r"/(run[-_])?(test|lint|check|type)[\w.-]*\"?( |$)")
# A formatter's job is done whatever it exits with.
_REWRITES_FILES = re.compile(r".*\b(fix|write|apply|format|fmt)\b")
_STOPS_ON_ERROR = re.compile(r"\bset -[a-z]*e|errexit|\A#!.* -e")
# `… | while read x; do exit 2; done`, with a further command that replaces its exit code.
_EXIT_IN_PIPED_LOOP = re.compile(
    r"(?<!\|)\| *while\b(?:(?!\bdone\b).)*\bexit 2\b(?:(?!\bdone\b).)*\bdone[\s;]+(?![^\n]*\$\?)\w",
    re.DOTALL,
)
_OUTPUT_FILTERS = ("tail", "head", "tee", "cat")
_REPORT_FAILURE = "`{} >&2 || exit 2`"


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
    return _exit_1(hook, f"{facts.where} reports a problem with exit {step.exit}", fix)


def _exit_1(hook: Hook, cause: str, fix: str) -> Finding:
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
    if intent.HINT.search(text) or intent.HOOK_FAILURE.search(text) or _can_decide(facts):
        return False
    tests_payload = step.on_input and event in ("PreToolUse", "UserPromptSubmit")
    demands = intent.DEMAND.search(text) or intent.asks_for_action(text)
    return tests_payload or bool(demands) or _follows_failed_checker(facts, step)


def _follows_failed_checker(facts: Facts, step: ScriptStep) -> bool:
    """As in `if ! out=$(pytest); then exit 1`, or after `result.returncode` of a run of pytest."""
    if facts.shell:
        checkers = [command.source for command in facts.shell.commands if _is_checker(command)]
        return any(source in step.condition or "$?" in step.condition for source in checkers)
    literals = re.findall(r"""["']([\w-]+)["' ]""", facts.code)
    return "returncode" in step.condition and any(map(_CHECKER.fullmatch, literals))


def _can_decide(facts: Facts) -> bool:
    exits = [step.exit for step in facts.steps]
    return 2 in exits or UNKNOWN in exits or bool(_CAN_DECIDE.search(facts.text))


def check_lost_failures(program: Program) -> Iterator[Finding]:
    """Checks whose failure never becomes the hook's exit 2."""
    hook = program.hook
    if hook.contract.block == "nothing":
        return
    can_decide = any(_can_decide(script.facts) for script in program.scripts)
    for script in program.scripts:
        if script.serves_other_callers:
            continue
        if finding := _check_override(hook, script):
            yield finding
        if shell := script.facts.shell:
            yield from _check_pipes(hook, script.facts, shell)
            if not (can_decide or hook.fails_closed or script.facts.includes):
                yield from _check_checkers(hook, script, shell)


def _check_override(hook: Hook, script: Script) -> Finding | None:
    facts = script.facts
    if not script.overridden_by or hook.contract.block != "stops":
        return None
    if any(step.json for step in facts.steps) or not any(
        step.exit == 2 and (step.on_input or intent.refuses(facts, step)) for step in facts.steps
    ):
        return None
    return hook.finding(
        "warning",
        "exit-code-lost",
        f"Does not block: {facts.where} refuses with exit 2, but `{script.overridden_by}` turns "
        "that into exit 0.",
        f"Remove `{script.overridden_by}`.",
    )


def _is_checker(command: Command) -> bool:
    name, *arguments = map(os.path.basename, command.argv)
    if name == "test" or any(map(_REWRITES_FILES.match, arguments)):
        return False
    runs = _RUNS_A_CHECKER.fullmatch(name) and any(map(_CHECKER.fullmatch, arguments[:5]))
    return bool((runs or _CHECKER.fullmatch(name)) and "--version" not in arguments)


def _check_pipes(hook: Hook, facts: Facts, shell: Shell) -> Iterator[Finding]:
    """In `if ! npm test | tail; then exit 2`, the `if` sees the exit code of `tail`."""
    if _EXIT_IN_PIPED_LOOP.search(facts.code) and not _STOPS_ON_ERROR.search(facts.text):
        message = (
            f"Does not block: in {facts.where}, `exit 2` ends only the loop, which runs in a "
            "subshell because it follows a pipe."
        )
        yield hook.finding("warning", "exit-code-lost", message, "Write `done || exit 2`.")
    if re.search("pipefail|PIPESTATUS", facts.text):
        return
    for command in shell.commands:
        source = command.context.stdin
        if command.name in _OUTPUT_FILTERS and isinstance(source, Command) and _is_checker(source):
            pipe = rf"{re.escape(source.source)}.*{re.escape(command.source)}"
            is_tested = r"""(?: >&2)?[)" ]*(?:; *then|\|\| *(?!true|:)|[;\n]\s*[^\n]{0,30}\$\?)"""
            if re.search(pipe + is_tested, facts.code):
                message = (
                    f"Can't fail: {facts.where} tests the exit code of `{command.name}`, which is "
                    f"0 whatever {intent.quoted(source.source)} finds."
                )
                fix = "Remove the pipe or, in a bash script, add `set -o pipefail`."
                yield hook.finding("warning", "exit-code-lost", message, fix)


def _check_checkers(hook: Hook, script: Script, shell: Shell) -> Iterator[Finding]:
    """For a hook that has no exit 2 and no JSON, so no way to pass a failure on."""
    functions = {command.context.function for command in shell.commands}
    for command in filter(_is_checker, shell.commands):
        line = shell.text.partition(command.source)[2].partition("\n")[0]
        saves_output = re.search(r"(?<!\d)>>? ?(?![>&]| ?/dev/null)|\btee\b", line)
        if command.context.substituted or saves_output or command.name in functions:
            continue
        # The project's own `hooks/check.sh` is judged by its text, unless a pipe hides its result.
        is_own_script = _OWN_SCRIPT.search(command.source)
        if is_own_script and not re.search(r"(?<!\|)\|(?!\|)", line):
            continue
        shown, fix = intent.quoted(command.source), _REPORT_FAILURE.format(command.source)
        ends_hook = command is shell.commands[-1] or _STOPS_ON_ERROR.search(shell.text)
        ends_hook = ends_hook or re.fullmatch(r" *&&[^;|]*", line)
        if not ends_hook or command.context.handled or script.overridden_by:
            message = (
                f"Can't fail: the hook never exits 2, and {hook.event} drops plain output, so "
                f"Claude never learns what {shown} finds."
            )
            yield hook.finding("warning", "exit-code-lost", message, f"Run {fix}, with no pipe.")
        # make and tsc do fail with exit 2.
        elif not re.search(r"\b(make|tsc)\b|type-?check", command.source):
            yield _exit_1(hook, f"{shown} fails with exit 1", f"Run {fix}.")


def check_final_test(hook: Hook, script: Script) -> Finding | None:
    test = script.facts.shell.final_test if script.facts.shell else None
    if test is None or hook.fails_closed:
        return None
    message = (
        f"Whenever {intent.quoted(test)} is false, {script.facts.where} exits 1, which Claude Code "
        "shows as a hook error."
    )
    return hook.finding("note", "ends-in-test", message, "Add `|| true` at the end.")
