"""The `hook_runs` rows of a session that has the mod.

Three sources describe the hooks of one event: the wrapper's traces, the mod's timing of the whole
wait, and the transcript's reports. This groups them by event; `merge_runs` makes the rows.
"""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from hookwatch.rows import HookRun
from hookwatch_daemon.model.firings import MAX_START_GAP, FiringKey, firing_key
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.signals import HookFired, HooksAwaited, HookTraced
from hookwatch_daemon.model.tables.merge_runs import comparable, merge_runs
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, Timeline

# A transcript's times are cut to milliseconds, so a report can seem older than its run's start.
_ROUNDING = timedelta(milliseconds=1)


class _Output(NamedTuple):
    event: str | None
    text: str


class TracedRuns:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._series: dict[FiringKey, _Series] = defaultdict(_Series)
        self._dirty_from: dict[FiringKey, datetime] = {}
        # An async hook is reported long after its event, and unnamed, so only its output links the
        # two. The report is left out if a run with that output was traced before it.
        self._first_traced_at: dict[_Output, datetime] = {}
        self._async_reports: dict[_Output, dict[str, HookRun]] = defaultdict(dict)

    def add(self, signal: HookFired | HookTraced | HooksAwaited) -> None:
        series = self._changed(firing_key(signal), signal.ts)
        if isinstance(signal, HookFired):
            series.firings.add(signal.ts, signal.id, signal)
        else:
            series.observed.add(signal.ts, signal.id, signal)
        if isinstance(signal, HookTraced):
            for text in (signal.stdout, signal.stderr):
                output = _Output(signal.event, comparable(text))
                if signal.ts < self._first_traced_at.get(output, MAX_TIME):
                    self._first_traced_at[output] = signal.ts
                    for report in list(self._async_reports.get(output, {}).values()):
                        self.add_report(report)

    def add_report(self, report: HookRun) -> None:
        """`report` is the row that the transcript alone would give."""
        if not report.in_background:
            self._changed(_report_key(report), report.ts).reports.add(report.ts, report.id, report)
            return
        output = _Output(report.event, comparable(report.output))
        self._async_reports[output][report.id] = report
        if self._first_traced_at.get(output, MAX_TIME) <= report.ts:
            self._rows.drop(HookRun, report.id)
        else:
            self._rows.put(report.id, report)

    def remove_report(self, report: HookRun) -> None:
        if report.in_background:
            del self._async_reports[_Output(report.event, comparable(report.output))][report.id]
            self._rows.drop(HookRun, report.id)
        else:
            self._changed(_report_key(report), report.ts).reports.remove(report.ts, report.id)

    def refresh(self) -> None:
        for key, since in self._dirty_from.items():
            self._series[key].refresh(since, self._rows)
        self._dirty_from = {}

    def _changed(self, key: FiringKey, ts: datetime) -> _Series:
        self._dirty_from[key] = min(ts, self._dirty_from.get(key, MAX_TIME))
        return self._series[key]


def _report_key(report: HookRun) -> FiringKey:
    # The transcript names the call of a PermissionRequest, but the event itself doesn't.
    call = None if report.event == "PermissionRequest" else report.tool_use_id
    return FiringKey(report.event, call or report.agent_id)


class _Series:
    """The events that share a key, such as every Stop of the main thread."""

    def __init__(self) -> None:
        self.firings: Timeline[HookFired] = Timeline()
        self.observed: Timeline[HookTraced | HooksAwaited] = Timeline()
        self.reports: Timeline[HookRun] = Timeline()
        # The ids of the rows made for each firing.
        self._row_ids: list[list[str]] = []

    def refresh(self, since: datetime, rows: RowSet) -> None:
        # A new run can give the previous event an earlier start. That takes transcript reports
        # from the event before that one, so go back two events.
        first = max(0, self.firings.before(since) - 2)
        for row_id in chain.from_iterable(self._row_ids[first:]):
            rows.drop(HookRun, row_id)
        del self._row_ids[first:]
        for index in range(first, max(1, len(self.firings.items))):
            made = self._rows_of(index)
            self._row_ids.append([row.id for row in made])
            for row in made:
                rows.put(row.id, row)

    def _rows_of(self, index: int) -> list[HookRun]:
        own, unrelated = self._observed(index)
        start, end = self._start(index), self._start(index + 1)
        reports = self.reports.items[self.reports.before(start) : self.reports.before(end)]
        event_id = self.firings.items[index].id if own else None
        # The unrelated runs are for an event that hookwatch doesn't record, such as MessageDisplay.
        return merge_runs(event_id, own, reports) + merge_runs(None, unrelated, [])

    def _observed(
        self, index: int
    ) -> tuple[list[HookTraced | HooksAwaited], list[HookTraced | HooksAwaited]]:
        """The runs and waits whose nearest event is this one, in two lists.

        The first list belongs to the event. The second started too long before or after it.
        """
        first, last = (self.observed.before(self._midpoint(i)) for i in (index, index + 1))
        nearest = self.observed.items[first:last]
        fired_at = self.firings.times[index] if self.firings.times else MAX_TIME
        return (
            [signal for signal in nearest if abs(signal.ts - fired_at) <= MAX_START_GAP],
            [signal for signal in nearest if abs(signal.ts - fired_at) > MAX_START_GAP],
        )

    def _midpoint(self, index: int) -> datetime:
        """Halfway between this firing and the one before."""
        times = self.firings.times
        if not 0 < index < len(times):
            return MAX_TIME if index else MIN_TIME
        return times[index - 1] + (times[index] - times[index - 1]) / 2

    def _start(self, index: int) -> datetime:
        """When the event's first hook started. A quick hook can end before the shim starts."""
        if not 0 < index < len(self.firings.times):
            return MAX_TIME if index else MIN_TIME
        starts = (signal.ts for signal in self._observed(index)[0])
        return min([self.firings.times[index], *starts]) - _ROUNDING
