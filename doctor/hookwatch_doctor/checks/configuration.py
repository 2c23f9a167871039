"""Run the checks that only read settings and scripts, and so need no daemon."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from hookwatch_doctor.checks.absent_fields import check_fields
from hookwatch_doctor.checks.cannot_start import check_starting
from hookwatch_doctor.checks.ignored_options import check_async, check_options
from hookwatch_doctor.checks.ignored_output import check_json
from hookwatch_doctor.checks.lost_failures import check_lost_failures
from hookwatch_doctor.checks.lost_messages import check_plain_text, check_reasons
from hookwatch_doctor.checks.never_fires import check_firing
from hookwatch_doctor.checks.not_loaded import check_loading
from hookwatch_doctor.checks.streams import check_streams
from hookwatch_doctor.checks.tool_names import check_tool_names
from hookwatch_doctor.checks.unset_variables import check_headers, check_variables
from hookwatch_doctor.checks.wrong_exit_code import check_exits, check_final_test
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.program import Program, read_program
from hookwatch_doctor.settings.setup import Hook, Setup


def check_configuration(setup: Setup, seen_tools: Collection[str] = ()) -> Iterator[Finding]:
    yield from check_loading(setup)
    yield from check_firing(setup, seen_tools)
    hooks = [hook for hook in setup.hooks if not hook.is_hookwatch]
    for hook in hooks:
        yield from check_options(hook)
        if hook.type == "http":
            yield from check_headers(hook)
    programs = [read_program(hook, setup) for hook in hooks if hook.type == "command"]
    yield from check_starting(programs, setup)
    users: dict[str, list[Hook]] = defaultdict(list)
    for program in programs:
        for script in program.scripts:
            users[script.facts.text].append(program.hook)
    for program in programs:
        # One mistake often trips several rules, so a hook gets one finding on its input and one
        # on its output.
        yield from islice(filter(None, _check_input(program, users)), 1)
        on_output = filter(None, _check_output(program))
        yield from sorted(on_output, key=lambda finding: finding.severity == "note")[:1]
        yield from islice(check_streams(program), 1)
        for name, reason in program.unread.items():
            message = f"Not checked: {name} was not read, as {reason}."
            yield program.hook.finding("note", "script-not-read", message, "Nothing.")


def _check_input(program: Program, users: Mapping[str, list[Hook]]) -> Iterator[Finding | None]:
    """`users` maps a script's text to all the hooks that run it."""
    yield from check_variables(program)
    for script in program.scripts:
        if script.gets_payload:
            yield check_fields(program.hook, script, users[script.facts.text])
            yield from check_tool_names(program.hook, script, users[script.facts.text])


def _check_output(program: Program) -> Iterator[Finding | None]:
    hook = program.hook
    if hook.in_background:
        yield check_async(program)
    elif hook.event != "WorktreeCreate":
        for script in program.scripts:
            if script.gives_output:
                yield from check_json(hook, script)
            if script.gives_exit_code:
                yield from check_exits(hook, script)
        yield from check_lost_failures(program)
        for script in program.scripts:
            if script.gives_output and script.gives_exit_code:
                yield from check_reasons(hook, script)
                yield check_final_test(hook, script)
            if script.gives_output:
                yield from check_plain_text(hook, script)
