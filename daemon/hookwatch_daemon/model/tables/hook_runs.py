"""The `hook_runs` table: runs of the user's own hooks, from the transcript and from the mod."""

from __future__ import annotations

from dataclasses import replace

from hookwatch.rows import HookRun
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.signals import HookFired, HookRan, HooksAwaited, HookTraced
from hookwatch_daemon.model.tables.traced_runs import TracedRuns


class HookRuns:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._groups: dict[str, list[HookRan]] = {}
        self._reported: dict[str, list[HookRun]] = {}
        self._dirty: set[str] = set()
        self._answered_by_hookwatch: set[str] = set()
        # None until the mod sends something. Until then its input is kept in `_fired`.
        self._traced: TracedRuns | None = None
        self._fired: list[HookFired] = []

    def add_firing(self, fired: HookFired) -> None:
        if self._traced:
            self._traced.add(fired)
        else:
            self._fired.append(fired)

    def add_from_mod(self, signal: HookTraced | HooksAwaited) -> None:
        if self._traced is None:
            self._traced = TracedRuns(self._rows)
            for fired in self._fired:
                self._traced.add(fired)
            for group, rows in self._reported.items():
                self._dirty.add(group)
                while rows:
                    self._rows.drop(HookRun, rows.pop().id)
        self._traced.add(signal)

    def add(self, run: HookRan) -> None:
        self._groups.setdefault(run.group, []).append(run)
        self._dirty.add(run.group)

    def refresh(self, answered_by_hookwatch: set[str]) -> None:
        """The transcript logs hookwatch's own answer to a prompt as a hook run. Leave those out."""
        if answered_by_hookwatch != self._answered_by_hookwatch:
            changed = answered_by_hookwatch ^ self._answered_by_hookwatch
            self._dirty.update(f"PermissionRequest:{call}" for call in changed)
            self._answered_by_hookwatch = set(answered_by_hookwatch)
        for group in self._dirty:
            for row in self._reported.pop(group, ()):
                if self._traced:
                    self._traced.remove_report(row)
                else:
                    self._rows.drop(HookRun, row.id)
            for run in _distinct(self._groups.get(group, [])):
                ours = run.event == "PermissionRequest" and run.tool_use_id in answered_by_hookwatch
                if not ours or run.command:
                    row = _row(run)
                    self._reported.setdefault(group, []).append(row)
                    if self._traced:
                        self._traced.add_report(row)
                    else:
                        self._rows.put(row.id, row)
        self._dirty = set()
        if self._traced:
            self._traced.refresh()


def _distinct(reports: list[HookRan]) -> list[HookRan]:
    """Merge the reports of one run: a Stop hook can have both a record and a summary entry."""
    reports.sort(key=lambda run: (run.ts, run.id))
    runs = [run for run in reports if run.evidence == "record"]
    summed = [run for run in reports if run.evidence == "summary"]
    # A hook that prints JSON and exits 2 is recorded as a success as well as a block.
    blockers = {run.command for run in runs if run.outcome == "blocked"}
    runs = [
        r for r in runs if (r.outcome, r.exit_code) != ("success", 2) or r.command not in blockers
    ]
    runs = _named_by_summary(_with_rejected_rewrite(runs), summed)
    unmatched = list(range(len(runs)))
    for entry in summed:
        index = next((i for i in unmatched if runs[i].command == entry.command), None)
        if index is None:
            runs.append(entry)
        else:
            unmatched.remove(index)
            if runs[index].duration_ms is None:
                runs[index] = replace(runs[index], duration_ms=entry.duration_ms)
    if summed:
        return [_with_reported_block(run, reports) for run in runs]
    for hint in (run for run in reports if run.evidence == "hint"):
        if hint.context_chars is not None:
            known = _claim_context(runs, hint)
        elif hint.command:
            known = any(run.command == hint.command for run in runs)
        else:
            known = any(hint.outcome in ("success", run.outcome) for run in runs)
        if not known:
            runs.append(hint)
    return runs


def _with_rejected_rewrite(runs: list[HookRan]) -> list[HookRan]:
    """An invalid `updatedInput` is recorded as a success, and then as a block with no name.

    If several hooks rewrite the input, Claude Code uses the last.
    """
    match [run for run in runs if run.rewrites_input]:
        case [*_, hook, block] if block.outcome == "blocked" and block.exit_code is None:
            merged = replace(block, command=hook.command, duration_ms=hook.duration_ms)
            return [merged if run is block else run for run in runs if run is not hook]
    return runs


def _named_by_summary(runs: list[HookRan], summary: list[HookRan]) -> list[HookRan]:
    """Name the records of failed http hooks, which the summary lists with a name but no time.

    If there are as many unnamed failures as such entries, each of those hooks failed. Which
    message is whose is known only if there is one.
    """
    failures = [run for run in runs if run.command is None and run.outcome == "error"]
    named = {run.command for run in runs}
    entries = [
        entry
        for entry in summary
        if entry.duration_ms is None and entry.outcome != "blocked" and entry.command not in named
    ]
    if not failures or len(failures) != len(entries):
        return runs
    others = [run for run in runs if run not in failures]
    if len(failures) == 1:
        return [*others, replace(failures[0], command=entries[0].command)]
    return [*others, *(replace(entry, outcome="error", output=None) for entry in entries)]


def _with_reported_block(run: HookRan, reports: list[HookRan]) -> HookRan:
    """A summary lists `/goal` as a success even if it blocked. Its feedback line is right."""
    for hint in reports:
        blocked = hint.evidence == "hint" and hint.outcome == "blocked"
        if blocked and run.outcome == "success" and run.command and hint.command == run.command:
            return replace(run, outcome="blocked", output=hint.output)
    return run


def _claim_context(runs: list[HookRan], hint: HookRan) -> bool:
    """Whether this context comes from one of `runs`, which then has it.

    If not, it is the only sign of its run, as for a UserPromptSubmit hook that prints JSON.
    """
    size = hint.context_chars or 0
    for run in runs:
        # Of very long context the hint has only a preview, and the size to within a percent.
        same_size = run.context_chars and abs(run.context_chars - size) <= size / 100
        same_start = (run.context or "").startswith(hint.context or "")
        if run.evidence == "record" and same_size and same_start:
            return True
    # The record of a block has its reason, but not the context that came with it.
    blocks = [i for i, run in enumerate(runs) if run.outcome == "blocked" and not run.context_chars]
    for index in blocks[:1]:
        runs[index] = replace(runs[index], context=hint.context, context_chars=size)
    return bool(blocks)


def _row(run: HookRan) -> HookRun:
    return HookRun(
        session_id=run.session_id,
        id=f"{run.id}@{run.ts.time()}",
        agent_id=run.agent_id,
        ts=run.ts,
        event=run.event,
        tool_use_id=run.tool_use_id,
        command=run.command,
        outcome=run.outcome,
        exit_code=run.exit_code,
        duration_ms=run.duration_ms,
        output=run.output,
        context=run.context,
        context_chars=run.context_chars,
        in_background=run.in_background or None,
    )
