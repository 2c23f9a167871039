"""Every rule that needs only the files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from hookwatch_doctor.checks.deciding import check_deciding, check_options
from hookwatch_doctor.checks.firing import check_firing
from hookwatch_doctor.checks.loading import check_loading
from hookwatch_doctor.checks.reading import check_headers, check_reading
from hookwatch_doctor.checks.starting import check_starting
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
        yield from check_reading(program, events)
        yield from check_deciding(program)
