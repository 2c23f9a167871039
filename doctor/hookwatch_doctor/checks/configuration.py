"""Run the checks that only read settings and scripts, and so need no daemon."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from hookwatch_doctor.checks.cannot_start import check_starting
from hookwatch_doctor.checks.ignored_output import check_options, check_output
from hookwatch_doctor.checks.missing_input import check_headers, check_input
from hookwatch_doctor.checks.never_fires import check_firing
from hookwatch_doctor.checks.not_loaded import check_loading
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.program import read_program
from hookwatch_doctor.settings.setup import Setup


def check_configuration(setup: Setup, seen_tools: Collection[str] = ()) -> Iterator[Finding]:
    yield from check_loading(setup)
    yield from check_firing(setup, seen_tools)
    hooks = [hook for hook in setup.hooks if not hook.is_hookwatch]
    for hook in hooks:
        yield from check_options(hook)
        if hook.type == "http":
            yield from check_headers(hook)
    programs = [read_program(hook, setup) for hook in hooks if hook.type == "command"]
    # A script that serves several events may read the fields of any of them.
    events: dict[str, set[str]] = defaultdict(set)
    for program in programs:
        for script in program.scripts:
            events[script.facts.text].add(program.hook.event)
    for program in programs:
        yield from check_starting(program, setup)
        yield from check_input(program, events)
        yield from check_output(program)
