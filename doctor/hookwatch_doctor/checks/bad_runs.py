"""Faults in recorded runs: hooks that fail, time out, loop or are slow, or never matched."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache

from hookwatch.output.text import count, milliseconds, money, one_line
from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.run_history import LoopSummary, RunHistory, RunSummary
from hookwatch_doctor.scripts.launch import scripts_changed_at
from hookwatch_doctor.settings.setup import Setup

NOTICEABLE_MS = 1000
SLOW_MS = 2000
_FAULTS = {
    "error": ("hook-fails", "Failed", "Run `hookwatch replay` on one of its events to see why."),
    "timeout": ("hook-times-out", "Timed out", "Make it faster, or raise its `timeout`."),
    "rejected": (
        "hook-output-rejected",
        "Claude Code rejected its output",
        "Correct its JSON. `hookwatch replay` shows how Claude Code reads it.",
    ),
}


def check_runs(history: RunHistory, setup: Setup | None) -> Iterator[Finding]:
    """`setup` is None for a remote daemon, whose settings we can't read. Then every hook counts."""
    project = setup.project if setup else None
    for runs in history.runs(project):
        if judged := _judge_runs(runs):
            yield _attribute(judged, runs, history, setup)
    for loops in history.loops(project):
        yield _attribute(_judge_loops(loops), loops, history, setup)
    if setup:
        yield from _unmatched(history, setup)


def _judge_runs(runs: RunSummary) -> Finding | None:
    severity: Severity = "warning"
    if runs.kind in _FAULTS:
        rule, verb, fix = _FAULTS[runs.kind]
        message = f"{verb} {count(runs.number, 'time')}, last on {_when(runs.last_at)}"
        if runs.kind == "timeout":
            message += f", after {_ms(runs.longest_ms)}. Its output is then discarded."
            if runs.event == "SessionEnd":
                fix = "Make it faster, or raise its `timeout`, to 60 at most."
        else:
            code = f" with exit {runs.last_exit_code}" if runs.last_exit_code else ""
            said = (runs.last_output or "").removeprefix("Failed with non-blocking status code: ")
            message += f"{code}: {one_line(said.partition(chr(10) * 2)[0], 300) or 'no output'}"
    elif (runs.median_ms or 0) >= NOTICEABLE_MS:
        rule, fix = (
            "hook-slow",
            "Narrow its matcher or `if`, or make it `async` if it decides nothing.",
        )
        severity = "warning" if (runs.median_ms or 0) >= SLOW_MS else "note"
        message = (
            f"Slow: it took a median of {_ms(runs.median_ms)}, and up to "
            f"{_ms(runs.longest_ms)}, over {count(runs.number, 'recorded run')}."
        )
    else:
        return None
    return Finding(area="hooks", severity=severity, rule=rule, message=message, fix=fix)


def _judge_loops(loops: LoopSummary) -> Finding:
    message = (
        f"Kept Claude from stopping in {count(loops.number, 'loop')} of up to {loops.most_blocks} "
        f"blocks, last on {_when(loops.last_at)}"
    )
    message += f", for {money(loops.cost_usd)}" if loops.cost_usd else ""
    message += f"; {loops.runaway:,} made no progress or ran to the cap" if loops.runaway else ""
    return Finding(
        area="hooks",
        severity="warning" if loops.runaway else "note",
        rule="hook-loops",
        message=f"{message}. Last reason: {one_line(loops.last_reason) or 'none recorded'}",
        fix="Let Claude stop when `stop_hook_active` is true and nothing has changed.",
    )


def _attribute(
    finding: Finding, record: RunSummary | LoopSummary, history: RunHistory, setup: Setup | None
) -> Finding:
    """Add the hook's file and entry. A finding that is old or in another project becomes a note."""
    finding = replace(finding, event=record.event, hook=record.command)
    if record.last_at < history.recent_from:
        finding = replace(finding, severity="note")
    if setup is None:
        return finding
    here = record.place == "here"
    hooks = [
        hook
        for hook in setup.hooks
        if hook.event == record.event and hook.is_recorded_as(record.command)
        # A missing folder may be this project, before it was moved or as a container saw it.
        if record.place != "elsewhere" or hook.source.kind not in ("project", "local")
    ]
    if not hooks:
        if here and record.command is None:
            return finding
        where = "No longer in this project's settings." if here else "In another project."
        return replace(finding, severity="note", message=f"{where} {finding.message}")
    hook = hooks[0]
    finding = replace(finding, file=str(hook.source.path), entry=hook.label, hook=hook.text)
    if not here and hook.source.kind in ("project", "local"):
        finding = replace(finding, message=f"In another folder. {finding.message}")
    edited = scripts_changed_at(hook, setup)
    if edited and edited > record.last_at and history.has_event_since(hook.event, edited):
        message = f"Only before the script was last edited. {finding.message}"
        return replace(finding, severity="note", message=message)
    return (
        replace(finding, severity="note")
        if hook.in_background and finding.rule == "hook-slow"
        else finding
    )


def _unmatched(history: RunHistory, setup: Setup) -> Iterator[Finding]:
    values_of = cache(history.matched_values)
    groups = {
        (hook.source.path, hook.label.partition(".")[0]): hook
        for hook in setup.hooks
        if not (hook.matcher.matches_all or hook.is_hookwatch or hook.event == "FileChanged")
    }
    for (_, label), hook in groups.items():
        values = values_of(hook.event)
        if values and not any(map(hook.matcher.matches, values)):
            finding = hook.finding(
                "note",
                "matcher-never-matched",
                f"The matcher `{hook.matcher.text}` has never matched in the last "
                f"{count(sum(values.values()), f'recorded {hook.event} event')}.",
                f"If it should have, compare it with these: {', '.join(list(values)[:12])}.",
            )
            yield replace(finding, entry=label)


def _when(ts: datetime) -> str:
    return f"{ts.astimezone():%Y-%m-%d %H:%M}"


def _ms(time_ms: float | None) -> str:
    return "its timeout" if time_ms is None else milliseconds(time_ms)
