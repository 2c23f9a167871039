"""`hookwatch doctor`."""

from __future__ import annotations

import json
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hookwatch.claude.version import parse_version
from hookwatch.errors import HookwatchError
from hookwatch.output.text import count, one_line
from hookwatch.protocol.alert_tests import ChannelTest
from hookwatch.protocol.decode import decode
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.output import terminal_width, write
from hookwatch_doctor.findings import SEVERITIES, Finding

if TYPE_CHECKING:
    from hookwatch_doctor.diagnose import Diagnosis

COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
INDENT = " " * 9
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help='Print {"findings": […]}.')
@click.option(
    "--project",
    type=_FOLDER,
    default=".",
    help="The project to check, if not the current folder.",
)
@click.option(
    "--plugin-dir",
    "plugins",
    type=_FOLDER,
    multiple=True,
    help="Also check the plugin in this folder, such as one that you are writing.",
)
@click.option("--client-version", metavar="V", help="Check against this version of Claude Code.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@click.option("--test-alerts", is_flag=True, help="Only send a test through each alert channel.")
@socket_option
def command(
    as_json: bool,
    project: Path,
    plugins: tuple[Path, ...],
    client_version: str | None,
    strict: bool,
    test_alerts: bool,
) -> None:
    """Find hooks that never load, fire, start or decide.

    It reads settings, plugins, skills, agents, their scripts and the history, and checks
    hookwatch's own set-up. It runs none of your hooks. It exits 1 if it finds an error.

    \b
    Examples:
      hookwatch doctor
      hookwatch doctor --project ~/shop --client-version 2.1.100
      hookwatch doctor --json | jq '.findings[] | select(.severity == "error")'
      hookwatch doctor --test-alerts
    """
    if test_alerts:
        _test_alerts(as_json)
        return
    from hookwatch_doctor.diagnose import examine

    version = parse_version(client_version or "")
    if client_version is not None and version is None:
        raise click.BadParameter("give one such as 2.1.358.", param_hint="--client-version")
    diagnosis = examine(open_client(), project, version, plugins)
    if as_json:
        write([json.dumps({"findings": [asdict(f) for f in diagnosis.findings]}, indent=2), "\n"])
    else:
        write(f"{line}\n" for line in _lines(diagnosis))
    failing = ("error", "warning") if strict else ("error",)
    if any(finding.severity in failing for finding in diagnosis.findings):
        sys.exit(1)


def _test_alerts(as_json: bool) -> None:
    answer = open_client().request("POST", "/v1/alerts/test").json()
    tests = [decode(ChannelTest, test) for test in answer["channels"]]
    if as_json:
        write([json.dumps(answer, indent=2), "\n"])
    else:
        for test in tests:
            reason = f": {test.reason}" if test.reason else ""
            advice = "If it didn't appear: " * (test.outcome == "sent") + test.advice
            write(
                [f"{test.outcome:8} {test.channel}{reason}\n{_indent(advice, terminal_width())}\n"]
            )
    outcomes = {test.outcome for test in tests}
    if "failed" in outcomes:
        sys.exit(1)
    if "sent" not in outcomes:
        raise HookwatchError("no alert was sent; set up a channel under [alerts] in config.toml")


def _lines(diagnosis: Diagnosis) -> Iterator[str]:
    width = terminal_width()
    by_file: dict[str, list[Finding]] = {}
    for finding in diagnosis.findings:
        title = "hookwatch" if finding.area == "install" else finding.file or "Other findings"
        by_file.setdefault(title, []).append(finding)
    for title, findings in by_file.items():
        yield click.style(one_line(title, 500), bold=True) if width else one_line(title, 500)
        yield from _file_lines(findings, width)
        yield ""
    found = Counter(finding.severity for finding in diagnosis.findings)
    totals = ", ".join(count(found[severity], severity) for severity in SEVERITIES)
    if diagnosis.silenced:
        totals += f", {diagnosis.silenced:,} silenced"
    if setup := diagnosis.setup:
        hooks = count(sum(not hook.is_hookwatch for hook in setup.hooks), "hook")
        yield f"Checked {hooks} of yours for {one_line(str(setup.project), 500)}: {totals}."
    else:
        yield f"{totals}."


def _file_lines(findings: list[Finding], width: int | None) -> Iterator[str]:
    """Findings with identical text are listed together, and the text is printed once."""
    alike: dict[Finding, list[Finding]] = {}
    for finding in findings:
        alike.setdefault(replace(finding, event=None, entry=None, hook=None), []).append(finding)
    for shared, members in alike.items():
        yield from (_heading(finding, width) for finding in members)
        yield from _body(shared, width)


def _heading(finding: Finding, width: int | None) -> str:
    severity = f"{finding.severity:8}"
    if width:
        severity = click.style(severity, fg=COLOURS[finding.severity])
    place = finding.file if finding.area == "install" else finding.entry or finding.event
    parts = (f"[{finding.rule}]", one_line(place, 500), one_line(finding.hook, 70))
    return f"{severity} {' '.join(filter(None, parts))}"


def _body(finding: Finding, width: int | None) -> Iterator[str]:
    fix = [] if finding.fix == "Nothing." else [f"Fix: {finding.fix}"]
    for text in (finding.message, *fix):
        yield _indent(text, width)


def _indent(text: str, width: int | None) -> str:
    return textwrap.fill(
        one_line(text, 2000),
        width or sys.maxsize,
        initial_indent=INDENT,
        subsequent_indent=INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )
