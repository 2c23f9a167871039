"""`hookwatch test`."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hookwatch.errors import HookwatchError
from hookwatch.output.text import count, duration, one_line, printable
from hookwatch_cli.shared.options import (
    open_client,
    plugin_dir_option,
    project_option,
    refuse_socket,
)
from hookwatch_cli.shared.output import write

if TYPE_CHECKING:
    from hookwatch_doctor.settings.setup import Hook
    from hookwatch_doctor.testing.run_case import CaseResult
    from hookwatch_doctor.testing.suites import Suite


@click.command("test")
@click.argument("arguments", nargs=-1, metavar="[PATH]...")
@click.option(
    "-k",
    "keywords",
    metavar="TEXT",
    default="",
    help="Only cases with this in their name, event or file name. Combine with and, or, not.",
)
@project_option
@plugin_dir_option
@click.option("--personal", is_flag=True, help="Also run your user, local and managed hooks.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the results to this file, as JUnit XML.",
)
@click.option(
    "--save", is_flag=True, help="Take event ids instead of paths, and save each as a case."
)
def command(
    arguments: tuple[str, ...],
    keywords: str,
    project: Path | None,
    plugin_dirs: tuple[Path, ...],
    personal: bool,
    as_json: bool,
    junit: Path | None,
    save: bool,
) -> None:
    """Run test cases against a project's or a plugin's hooks.

    The cases are in .claude/hook-tests/*.yaml, or in a plugin's hook-tests/. A PATH is a case
    file, a folder of them, a project or a plugin. The hooks really run, as Claude Code would run
    them, and nothing is recorded. It exits 1 if a case fails or there is none.

    \b
    Examples:
      hookwatch test
      hookwatch test -k "force push" --junit hooks.xml
      hookwatch test --save 18d46a3c52f1b0c4a91e07d2
    """
    from hookwatch_doctor.testing import report
    from hookwatch_doctor.testing.suites import load_suites

    refuse_socket()
    if save:
        if not arguments or keywords or personal or as_json or junit:
            raise click.UsageError("--save takes event ids, and only --project or --plugin-dir.")
        _save(arguments, project, plugin_dirs)
        return
    started = time.monotonic()
    suites = load_suites(list(map(Path, arguments)), project, plugin_dirs, personal=personal)
    for suite in suites:
        empty = (f"{file} has no cases." for file in suite.empty_files)
        _warn([*empty, *report.setup_warnings(suite.setup)])
    results = _run(suites, keywords, quiet=as_json)
    unreached = [hook for suite in suites for hook in report.unreached_hooks(suite.setup, results)]
    total = sum(len(suite.cases) for suite in suites)
    if as_json:
        write([json.dumps(report.as_json(results, unreached), indent=2), "\n"])
    elif results:
        _print_summary(results, unreached, total - len(results), time.monotonic() - started)
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(report.as_junit(results))
    if not results and total:
        raise HookwatchError(f"-k {keywords!r} selects none of {count(total, 'case')}")
    if not results:
        where = " or ".join(arguments or map(str, suites[0].target.case_folders))
        raise HookwatchError(f"no cases in {where}. `hookwatch test --save EVENT_ID` writes one.")
    if not all(result.passed for result in results):
        sys.exit(1)


def _run(suites: Sequence[Suite], keywords: str, *, quiet: bool) -> list[CaseResult]:
    from hookwatch_doctor.running.runner import own_environment
    from hookwatch_doctor.testing.report import case_title, not_run_lines
    from hookwatch_doctor.testing.run_case import run_case

    results: list[CaseResult] = []
    environment = own_environment()
    with tempfile.TemporaryDirectory(prefix="hookwatch-test-", ignore_cleanup_errors=True) as root:
        folder = Path(os.path.realpath(root), "case")
        for suite in suites:
            for case in (case for case in suite.cases if case.is_selected_by(keywords)):
                results.append(result := run_case(case, suite.setup, folder, environment))
                if not quiet:
                    status = _coloured("PASSED" if result.passed else "FAILED", ok=result.passed)
                    line = f"{status} {case_title(result)} ({duration(result.verdict.seconds)})"
                    _print([line, *(f"{'':7}{text}" for text in not_run_lines(result))])
    return results


def _print_summary(
    results: Sequence[CaseResult], unreached: Sequence[Hook], deselected: int, seconds: float
) -> None:
    from hookwatch_doctor.testing.report import case_title, failure_lines, unreached_line

    failed = [result for result in results if not result.passed]
    for result in failed:
        _print(["", _coloured(f"___ {case_title(result)} ___", ok=False), *failure_lines(result)])
    if unreached:
        _print(["", "Hooks that no case reached:", *(f"  {unreached_line(h)}" for h in unreached)])
    counts = {"failed": len(failed), "passed": len(results) - len(failed), "deselected": deselected}
    summary = ", ".join(f"{number} {word}" for word, number in counts.items() if number)
    _print(["", _coloured(f"{summary} in {seconds:.2f}s", ok=not failed)])


def _save(event_ids: Sequence[str], project: Path | None, plugins: Sequence[Path]) -> None:
    from hookwatch_doctor.recorded import RecordedEvent
    from hookwatch_doctor.run_history import RunHistory
    from hookwatch_doctor.testing.saving import save_case
    from hookwatch_doctor.testing.suites import shortest_name

    client = open_client()
    history = RunHistory(client)
    # Look every event up first, so that a mistyped id saves nothing.
    for recorded in [RecordedEvent(history, client.event(id.strip())) for id in event_ids]:
        saved = save_case(recorded, project, plugins)
        _print([printable(f"Saved {shortest_name(saved.path)}")])
        _warn(saved.warnings)


def _coloured(text: str, *, ok: bool) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR")
    return text if plain else click.style(text, fg="green" if ok else "red")


def _print(lines: Iterable[str]) -> None:
    write(["".join(f"{line}\n" for line in lines)])


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {one_line(warning, 600)}", err=True)
