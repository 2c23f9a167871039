"""Make one `hook_runs` row for each hook of one event, from its trace and the transcript."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from hookwatch.rows import HookRun
from hookwatch_daemon.model.signals import HooksAwaited, HookTraced

# Two measurements of one run differ by less: Claude Code's includes starting the wrapper.
TOLERANCE_MS = 50
_STOPPED = ("cancelled", "timeout")
_FROM_TRACE = (
    *("id", "agent_id", "ts", "command", "exit_code", "duration_ms"),
    *("event_id", "stdout", "stderr", "source"),
)


def merge_runs(
    event_id: str | None, observed: Sequence[HookTraced | HooksAwaited], reports: list[HookRun]
) -> list[HookRun]:
    wait = next((signal for signal in observed if isinstance(signal, HooksAwaited)), None)
    runs = [_traced_row(run, event_id, wait) for run in observed if isinstance(run, HookTraced)]
    # One of the counted hooks is hookwatch's own. None: the count is unknown.
    untraced = wait.hook_count - 1 - len(runs) if wait and wait.hook_count else None
    name = wait.untraced if wait else None
    labels = (wait.labels if wait else None) or {}

    def same_command(report: HookRun, run: HookRun) -> bool:
        command = labels.get(report.command or "", report.command)
        return bool(command and comparable(command) == comparable(run.command))

    # The transcript may give no name, or the statusMessage of a plugin's hook.
    def same_output(report: HookRun, run: HookRun) -> bool:
        reported, said = report.output or report.context or "", comparable(run.output)
        printed = f"{run.stdout}\n{run.stderr}"
        return bool(reported and said) and (said in reported or comparable(reported) in printed)

    def same_result(report: HookRun, run: HookRun) -> bool:
        if report.outcome in _STOPPED:
            return run.outcome in _STOPPED
        gap = abs((report.duration_ms or -TOLERANCE_MS) - (run.duration_ms or 0))
        return report.outcome == run.outcome and (untraced == 0 or gap < TOLERANCE_MS)

    left = [report for report in reports if name and report.command == name]
    pending = [report for report in reports if report not in left]
    matched: set[int] = set()
    for is_same in (same_command, same_output, same_result):
        pending = [report for report in pending if not _merge_into(report, runs, matched, is_same)]
    left += pending
    if wait and name and untraced == 1 and len(left) <= 1:
        return runs + _measured_row(wait, event_id, runs, left[0] if left else None)
    return runs + left


def _merge_into(
    report: HookRun,
    runs: list[HookRun],
    matched: set[int],
    is_same: Callable[[HookRun, HookRun], bool],
) -> bool:
    """Merge the report into the first unmatched run that it describes, if there is one."""
    for index, run in enumerate(runs):
        if index not in matched and is_same(report, run):
            matched.add(index)
            # Only Claude Code knows that a cancellation was a timeout, or that it rejected output.
            runs[index] = replace(
                report,
                **{field: getattr(run, field) for field in _FROM_TRACE},
                tool_use_id=run.tool_use_id or report.tool_use_id,
                outcome=run.outcome if report.outcome == "success" else report.outcome,
                output=report.output or run.output,
            )
            return True
    return False


def _traced_row(run: HookTraced, event_id: str | None, wait: HooksAwaited | None) -> HookRun:
    outcome = run.outcome
    # The mod knows only the async hooks of the settings. A plugin's shows by outlasting the wait.
    is_async = wait and (run.command in (wait.in_background or ()) or _outlasts(_end(run), wait))
    if is_async and outcome in ("blocked", "deferred"):
        outcome = "error" if run.exit_code else "success"
    return HookRun(
        session_id=run.session_id,
        id=run.id,
        agent_id=run.agent_id,
        ts=_end(run),
        event=run.event,
        tool_use_id=run.tool_use_id,
        command=run.command,
        outcome=outcome,
        exit_code=run.exit_code,
        duration_ms=run.duration_ms,
        output=run.output,
        event_id=event_id,
        stdout=run.stdout,
        stderr=run.stderr,
        source="traced",
        in_background=is_async or None,
    )


def _measured_row(
    wait: HooksAwaited, event_id: str | None, traced: list[HookRun], report: HookRun | None
) -> list[HookRun]:
    """The only hook that was not traced. No row if it failed and the transcript hasn't said how."""
    awaited = [run for run in traced if not run.in_background]
    failures = (wait.hook_count or 0) - (wait.successes or 0)
    if report is None and failures > sum(run.exit_code != 0 for run in awaited):
        return []
    # Hooks run in parallel, so the wait is this one's duration only if it ended last.
    margin = timedelta(milliseconds=TOLERANCE_MS)
    ended_last = all(run.ts + margin < _end(wait) for run in awaited)
    row = report or HookRun(
        session_id=wait.session_id,
        id=wait.id,
        agent_id=wait.agent_id,
        ts=_end(wait),
        event=wait.event,
        tool_use_id=wait.tool_use_id,
        command=None,
        outcome="success",
        exit_code=None,
        duration_ms=None,
        output=None,
    )
    duration_ms = row.duration_ms or (wait.duration_ms if ended_last else None)
    return [
        replace(
            row,
            id=wait.id,
            command=wait.untraced,
            duration_ms=duration_ms,
            event_id=event_id,
            source="measured",
        )
    ]


def comparable(text: str | None) -> str:
    """Enough of a text to compare, since the transcript's copy may have been cut."""
    return (text or "").strip()[:1000]


def _end(signal: HookTraced | HooksAwaited) -> datetime:
    return signal.ts + timedelta(milliseconds=signal.duration_ms)


def _outlasts(end: datetime, wait: HooksAwaited) -> bool:
    return end > _end(wait) + timedelta(milliseconds=TOLERANCE_MS)
