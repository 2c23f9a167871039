"""Run all of doctor's checks and sort the findings, worst first. No user hook is run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hookwatch.claude.version import Version, detect_version
from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch_doctor.checks import installation
from hookwatch_doctor.checks.bad_runs import check_runs
from hookwatch_doctor.checks.codex import check_codex
from hookwatch_doctor.checks.configuration import check_configuration
from hookwatch_doctor.checks.double_install import check_double_install
from hookwatch_doctor.checks.installation import own_finding
from hookwatch_doctor.checks.mod import check_mod
from hookwatch_doctor.checks.traced_runs import check_traced
from hookwatch_doctor.findings import SEVERITIES, Finding
from hookwatch_doctor.run_history import RunHistory
from hookwatch_doctor.settings.discovery import discover, nearest_project
from hookwatch_doctor.settings.setup import Setup
from hookwatch_doctor.silencing import without_silenced
from hookwatch_doctor.traced_history import TracedHistory

# The errors that leave hookwatch able to record, so that the test event is still worth sending.
_ALLOW_PROBE = ("not-loaded", "codex-file-ignored", "codex-untrusted")


# An error or a warning from a rule that starts like this replaces those rules' findings.
_REPLACES = {
    "matcher-": ("matcher-never-matched",),
    "hook-output-lost": ("text-dropped", "reason-lost", "output-ignored", "text-beside-json"),
}


@dataclass(frozen=True, slots=True)
class Diagnosis:
    findings: list[Finding]
    # None with `--socket`: that daemon's settings files may be on another machine.
    setup: Setup | None
    # How many findings the project has silenced.
    silenced: int = 0


def diagnose(client: Client, project: Path) -> list[Finding]:
    return examine(client, project).findings


def examine(
    client: Client, folder: Path, version: Version | None = None, plugins: Sequence[Path] = ()
) -> Diagnosis:
    if client.home is None:
        return Diagnosis(_ordered(_remote(client)), None)
    setup = discover(nearest_project(folder), version or detect_version(), plugins)
    findings = [
        *installation.check_entries(setup, client.home),
        *check_double_install(setup),
        *check_codex(client.home),
        *installation.check_home(client.home),
    ]
    seen_tools: list[str] = []
    # Where hookwatch was never used, as in CI, no daemon is started and no file is made.
    if client.home.database.exists() or installation.own_hooks(setup, client.home):
        seen_tools = _check_daemon(client, client.home, setup, findings)
    findings += check_configuration(setup, seen_tools)
    if setup.project != folder and setup.sources:
        message = (
            f"This checks {setup.project}. Claude Code started in {folder} would not read its "
            ".claude/settings.json."
        )
        fix = f"Start Claude Code in {setup.project}."
        findings.append(
            Finding(area="hooks", severity="note", rule="subfolder", message=message, fix=fix)
        )
    findings = _ordered(findings)
    kept = _ordered(without_silenced(findings, setup.project))
    return Diagnosis(kept, setup, silenced=len(set(findings) - set(kept)))


def _check_daemon(client: Client, home: Home, setup: Setup, findings: list[Finding]) -> list[str]:
    """Adds to `findings`, and returns the tools that the history has seen."""
    try:
        health = client.health()
        reported = {finding.rule for finding in findings}
        findings += [f for f in installation.check_health(health) if f.rule not in reported]
        if any(f.severity == "error" and f.rule not in _ALLOW_PROBE for f in findings):
            # A missing shim leaves the history readable. A daemon that reports an error doesn't.
            if any(problem.severity == "error" for problem in health.problems):
                return []
        elif own := installation.own_hooks(setup, home):
            findings.append(installation.probe(client, home, own[0]))
            findings += check_mod(client, home, setup.version)
    except (HookwatchError, OSError) as error:
        message = f"Events wait in the spool, and the history was not checked: {error}."
        fix = "See the log, then run `hookwatch daemon restart`."
        findings.append(own_finding("error", "daemon", message, fix, home.log))
        return []
    history = RunHistory(client)
    try:
        findings += check_runs(history, setup)
        findings += check_traced(TracedHistory(client, setup.project, history.recent_from), setup)
        return history.tools()
    except HookwatchError as error:
        findings.append(_history_skipped(error))
        return []


def _remote(client: Client) -> Iterator[Finding]:
    health = client.health()
    yield own_finding(
        "note",
        "files-skipped",
        f"With --socket only the daemon on {health.host} and its history are checked. Settings, "
        "scripts, the shim and the probe were skipped.",
        "Run `hookwatch doctor` on that machine, in the project.",
    )
    yield from installation.check_health(health)
    try:
        yield from check_runs(RunHistory(client), None)
    except HookwatchError as error:
        yield _history_skipped(error)


def _history_skipped(error: HookwatchError) -> Finding:
    message = f"The history was not checked: {error}"
    return own_finding("warning", "history-skipped", message, "Run doctor again.")


def _ordered(findings: Iterable[Finding]) -> list[Finding]:
    """Sort by severity. Of two findings on the same mistake in a hook, keep the more telling."""
    unique = list(dict.fromkeys(findings))
    redundant = {
        (finding.file, finding.entry, rule)
        for finding in unique
        if finding.severity != "note"
        for prefix, rules in _REPLACES.items()
        if finding.rule.startswith(prefix)
        for rule in rules
    }
    kept = [f for f in unique if (f.file, f.entry, f.rule) not in redundant]
    return sorted(kept, key=lambda finding: SEVERITIES.index(finding.severity))
