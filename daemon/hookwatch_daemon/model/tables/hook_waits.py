"""The `hook_waits` table: how long the agent waited for the user's hooks on each event.

The mod measures a wait. Without it, the wait is estimated. All hooks of an event start together,
hookwatch's included, so the wait lasts from the event until the agent's next step. An estimate is
made only where nothing but hooks can fill that gap.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from hookwatch.rows import HookWait, WaitSource
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.calls import Call
from hookwatch_daemon.model.firings import MAX_START_GAP, FiringKey, firing_key, nearest_firing
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.tool_calls import ToolCalls
from hookwatch_daemon.model.timeline import MAX_TIME, Timeline, milliseconds

# What Claude Code itself spends in a gap on an idle machine.
OVERHEAD_MS = 10
# A shorter gap could be that overhead on a busy machine.
MIN_GAP_MS = 420
# Preparing a permission dialog has taken up to 600 ms there.
MIN_GAP_BEFORE_DIALOG_MS = 700
# Hooks time out after ten minutes by default. A longer gap is more likely a sleeping laptop.
MAX_GAP_MS = 610_000

_BEFORE_TOOL = "PreToolUse"
_AFTER_TOOL = ("PostToolUse", "PostToolUseFailure")
_TOOL_EVENTS = (_BEFORE_TOOL, *_AFTER_TOOL, "PermissionDenied")
_STOPS = ("Stop", "SubagentStop")
# The agent doesn't wait for the hooks of the first four. Those of the last two run while a dialog
# is open, and that time is in `permissions`.
_NO_WAIT = {
    *("Notification", "InstructionsLoaded", "FileChanged", "StopFailure"),
    *("PermissionRequest", "Elicitation"),
}


class HookWaits:
    def __init__(self, calls: ToolCalls, rows: RowSet, *, clocks_agree: bool) -> None:
        self._calls = calls
        self._rows = rows
        # A transcript's times can end a gap only if they are on the same clock as the events.
        self._clocks_agree = clocks_agree
        self._firings: dict[FiringKey, Timeline[s.HookFired]] = defaultdict(Timeline)
        self._measured: dict[FiringKey, Timeline[s.HooksAwaited]] = defaultdict(Timeline)
        self._traced: dict[FiringKey, Timeline[None]] = defaultdict(Timeline)
        self._stop_results: dict[FiringKey, Timeline[datetime]] = defaultdict(Timeline)
        self._dirty_from: dict[FiringKey, datetime] = {}

    def add_firing(self, fired: s.HookFired) -> None:
        if fired.event not in _NO_WAIT:
            self._firings[key := firing_key(fired)].add(fired.ts, fired.id, fired)
            self._mark_dirty(key, fired.ts)

    def add_measured(self, wait: s.HooksAwaited) -> None:
        self._measured[key := firing_key(wait)].add(wait.ts, wait.id, wait)
        self._mark_dirty(key, wait.ts)

    def add_traced(self, run: s.HookTraced) -> None:
        self._traced[key := firing_key(run)].add(run.ts, run.id, None)
        self._mark_dirty(key, run.ts)

    def add_run(self, run: s.HookRan) -> None:
        """A Stop's summary and its "hook feedback" line are written when its hooks have ended."""
        is_feedback = run.evidence == "hint" and run.outcome == "blocked"
        if (
            self._clocks_agree
            and run.event in _STOPS
            and (run.evidence == "summary" or is_feedback)
        ):
            self._stop_results[key := FiringKey(run.event, run.agent_id)].add(
                run.ts, run.id, run.ts
            )
            self._mark_dirty(key, run.ts)

    def refresh(self, changed_calls: Iterable[Call]) -> None:
        for call in changed_calls if self._firings else ():
            for event in (_BEFORE_TOOL, *_AFTER_TOOL):
                self._mark_dirty(FiringKey(event, call.id), call.started_at)
        for key, since in self._dirty_from.items():
            if key in self._firings:
                self._refresh_firings(key, since)
        self._dirty_from = {}

    def _mark_dirty(self, key: FiringKey, ts: datetime) -> None:
        self._dirty_from[key] = min(ts, self._dirty_from.get(key, ts))

    def _refresh_firings(self, key: FiringKey, since: datetime) -> None:
        firings = self._firings[key]
        # A change at `since` can take a measured wait from any event this near to it.
        first = max(0, firings.before(since - 2 * MAX_START_GAP) - 1)
        measured: dict[str, s.HooksAwaited] = {}
        if key in self._measured:
            for wait in self._measured[key].after(firings.times[first] - 2 * MAX_START_GAP):
                if nearest := nearest_firing(firings, wait.ts):
                    measured.setdefault(nearest.id, wait)
        for fired in firings.items[first:]:
            if found := measured.get(fired.id):
                self._put(fired, self._measured_ms(key, found), "measured")
            else:
                self._put(fired, self._estimated_ms(key, fired), "estimated")

    def _measured_ms(self, key: FiringKey, wait: s.HooksAwaited) -> int | None:
        """None if the only hook was hookwatch's own, which the mod times like any other."""
        if wait.hook_count is not None:
            return wait.duration_ms if wait.hook_count > 1 else None
        end = wait.ts + timedelta(milliseconds=wait.duration_ms)
        traced = key in self._traced and self._traced[key].between(wait.ts, end)
        return wait.duration_ms if traced or wait.duration_ms >= MIN_GAP_MS else None

    def _estimated_ms(self, key: FiringKey, fired: s.HookFired) -> int | None:
        end, min_gap = None, MIN_GAP_MS
        call = self._calls.by_id.get(fired.subject or "")
        if call and fired.event == _BEFORE_TOOL and fired.ts == call.latest_start:
            end = self._end_of_hooks_before(call)
            if call.answer and not fired.context.headless:
                min_gap = MIN_GAP_BEFORE_DIALOG_MS
        elif call and fired.event in _AFTER_TOOL:
            end = self._end_of_hooks_after(call)
        elif key in self._stop_results:
            next_stop = self._firings[key].next_time(fired.ts)
            end = min(self._stop_results[key].between(fired.ts, next_stop), default=None)
        gap = milliseconds(fired.ts, end or MAX_TIME)
        return gap - OVERHEAD_MS if min_gap <= gap <= MAX_GAP_MS else None

    def _end_of_hooks_before(self, call: Call) -> datetime | None:
        """The call's permission request, the tool's start, or its denial by a hook or a rule."""
        tool_ms = call.hook_end.duration_ms if call.hook_end else None
        decided_by = call.line_end.decided_by if call.line_end else None
        # In auto mode a model judges the call during the gap. Old versions, which send neither a
        # tool's duration nor PostToolBatch, could also ask a model about a shell command.
        auto_mode = (call.hook_start and call.hook_start.auto_mode) or decided_by == "classifier"
        if auto_mode or (tool_ms is None and not call.batch_end):
            return None
        if call.answer:
            return call.answer.asked_at
        if decided_by == "user":
            # A person was asked with no event for it, as in a teammate's tmux pane.
            return None
        if call.hook_end and tool_ms is not None:
            return call.hook_end.ts - timedelta(milliseconds=tool_ms)
        if call.line_end and decided_by in ("hook", "rule") and not call.has_run:
            return call.line_end.ts if self._clocks_agree else None
        return None

    def _end_of_hooks_after(self, call: Call) -> datetime | None:
        """The call's result in the transcript or, failing that, the end of its batch."""
        if call.line_end and self._clocks_agree:
            return call.line_end.ts
        # A batch of several calls ends when the slowest does.
        return call.batch_end.ts if call.batch_end and call.batch_end.batch_size == 1 else None

    def _put(self, fired: s.HookFired, duration_ms: int | None, source: WaitSource) -> None:
        if duration_ms is None:
            self._rows.drop(HookWait, fired.id)
            return
        row = HookWait(
            session_id=fired.session_id,
            event_id=fired.id,
            agent_id=fired.agent_id,
            event=fired.event,
            tool_use_id=fired.subject if fired.event in _TOOL_EVENTS else None,
            ts=fired.ts,
            duration_ms=duration_ms,
            source=source,
        )
        self._rows.put(fired.id, row)
