"""Runs of the user's own hooks. Several lines can tell of one run, and one line of several."""

from __future__ import annotations

from dataclasses import replace

from hookwatch.rows import HookRun
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.signals import HookRan


class HookRuns:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._groups: dict[str, list[HookRan]] = {}
        self._ids: dict[str, list[str]] = {}
        self._stale: set[str] = set()
        self._answered_here: set[str] = set()

    def add(self, run: HookRan) -> None:
        self._groups.setdefault(run.group, []).append(run)
        self._stale.add(run.group)

    def refresh(self, answered_here: set[str]) -> None:
        """An answer that hookwatch gave for one of these calls is no run of the user's."""
        if answered_here != self._answered_here:
            changed = answered_here ^ self._answered_here
            self._stale.update(f"PermissionRequest:{call}" for call in changed)
            self._answered_here = set(answered_here)
        for group in self._stale:
            for key in self._ids.pop(group, ()):
                self._rows.drop(HookRun, key)
            for run in _distinct(self._groups.get(group, [])):
                ours = run.event == "PermissionRequest" and run.tool_use_id in answered_here
                if not ours or run.command:
                    row = _row(run)
                    self._ids.setdefault(group, []).append(row.id)
                    self._rows.put(row.id, row)
        self._stale = set()


def _distinct(told: list[HookRan]) -> list[HookRan]:
    told.sort(key=lambda run: (run.ts, run.id))
    runs = [run for run in told if run.evidence == "record"]
    summed = [run for run in told if run.evidence == "summary"]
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
        return runs
    for hint in (run for run in told if run.evidence == "hint"):
        if hint.command:
            known = any(run.command == hint.command for run in runs)
        else:
            known = any(hint.outcome in ("success", run.outcome) for run in runs)
        if not known:
            runs.append(hint)
    return runs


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
    )
