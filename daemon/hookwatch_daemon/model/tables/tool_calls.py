"""The `tool_calls` table."""

from __future__ import annotations

from datetime import datetime

from hookwatch.rows import CallOutcome, ToolCall
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.calls import Call
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.threads import Cutoff, Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, Timeline, milliseconds


class ToolCalls:
    def __init__(self, session_id: str, threads: Threads, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._rows = rows
        self.by_id: dict[str, Call] = {}
        # Calls whose row is out of date. A dict keeps arrival order, so timeline inserts are cheap.
        self.dirty: dict[Call, None] = {}
        # Calls with no end signal, each with the time after which no signal can change its row.
        self._without_end: dict[Call, datetime] = {}
        self.running: Timeline[Call] = Timeline()

    def add(self, signal: s.CallSignal) -> None:
        call = self._call(signal.id)
        call.add(signal)
        self.dirty[call] = None

    def add_start_elsewhere(self, signal: s.CallStartedElsewhere) -> None:
        call = self._call(signal.id)
        call.started_elsewhere = True
        self.dirty[call] = None

    def add_end_elsewhere(self, end: s.CallEndedElsewhere) -> None:
        header = s.Header(end.session_id, end.ts, end.id, None, end.from_hook)
        self.add(
            s.CallEnded(*header, end.result, end.error, ran=end.ran, duration_ms=end.duration_ms)
        )

    def _call(self, id: str) -> Call:
        return self.by_id.get(id) or self.by_id.setdefault(id, Call(id))

    def place(self) -> None:
        """Put each changed call on its thread, at its start."""
        for call in self.dirty:
            first = call.start or call.hook_end or call.batch_end or call.line_end
            if not first:
                continue
            call.name, call.input = first.tool_name, first.input
            if call.input is None:
                others = call.line_start, call.hook_end, call.batch_end
                call.input = next((one.input for one in others if one and one.input), None)
            thread, start = self._threads[first.agent_id], first.ts
            if (first.agent_id, start) != (call.agent_id, call.started_at):
                if call.started_at != MAX_TIME:
                    self._threads[call.agent_id].calls.remove(call.started_at, call.id)
                    self._threads[call.agent_id].mark_dirty(call.started_at)
                thread.calls.add(start, call.id, call)
                call.agent_id, call.started_at = first.agent_id, start
            thread.mark_dirty(start)
            if call.start and call.start.starts_agent:
                self._threads.agent_calls[call.id] = call
            else:
                self._threads.agent_calls.pop(call.id, None)

    def mark_open_calls_dirty(self, since: datetime) -> None:
        self.dirty |= {
            call: None for call, settled_at in self._without_end.items() if settled_at >= since
        }

    def refresh(self) -> None:
        for call in self.dirty:
            if call.started_at != MAX_TIME:
                if call.row and call.row.outcome == "running":
                    self.running.remove(call.row.started_at, call.id)
                call.row = self._row(call, self._threads[call.agent_id])
                if call.started_elsewhere:
                    self._rows.drop(ToolCall, call.id)
                else:
                    self._rows.put(call.id, call.row)
                if call.row.outcome == "running":
                    self.running.add(call.started_at, call.id, call)
        self.dirty = {}

    def _row(self, call: Call, thread: Thread) -> ToolCall:
        ended_at: datetime | None = call.known_end
        end: s.CallEnded | s.ScriptFailed | None = call.hook_end or call.line_end or call.batch_end
        self._without_end.pop(call, None)
        if ended_at != MAX_TIME:
            outcome = _outcome(call)
        elif call.is_deferred:
            outcome, ended_at = "deferred", None
        else:
            cutoff = self._threads.cutoff(thread, call.latest_start)
            outcome, ended_at = _outcome_without_end(call, cutoff), cutoff and cutoff.ts
            end = cutoff.failed_script if cutoff else None
            self._without_end[call] = cutoff.settled_at if cutoff else MAX_TIME
        ended_at = ended_at and max(ended_at, call.started_at)
        return ToolCall(
            session_id=self._session_id,
            agent_id=thread.agent_id,
            tool_use_id=call.id,
            tool_name=call.name,
            input=call.input,
            started_at=call.started_at,
            ended_at=ended_at,
            duration_ms=_duration(call, outcome, ended_at),
            outcome=outcome,
            error=end.error if end and outcome != "ok" else None,
        )


def _outcome(call: Call) -> CallOutcome:
    if call.declined and not call.has_run:
        return "denied"
    end = call.hook_end or call.line_end or call.batch_end
    result = end.result if end else "interrupted"
    if end is call.batch_end and call.has_run:
        # The tool ran, but its PostToolUse is missing or has not arrived yet.
        return result if result in ("interrupted", "unknown") else "ok"
    if end is call.batch_end and not call.start and result == "denied":
        return "invalid"
    if result == "failed" and call.line_end and call.line_end.result == "interrupted":
        # Only the transcript says that the agent killed the tool as it shut down.
        return "interrupted"
    if result != "rejected":
        return result
    if call.answer:
        return "denied" if call.answer.outcome == "denied" else "interrupted"
    # If hooks saw the call, a No would have had a PermissionRequest before it. So this was Esc.
    return "interrupted" if call.has_run or call.hook_start else "denied"


def _outcome_without_end(call: Call, cutoff: Cutoff | None) -> CallOutcome:
    if call.answer and call.answer.outcome == "denied":
        return "denied"
    if cutoff is None:
        return "running"
    if cutoff.failed_script:
        return cutoff.failed_script.result
    # Versions without PostToolBatch fire nothing when a rule or a hook denies a call. So a call
    # that never ran, in a turn that stopped normally, was denied.
    if cutoff.cause != "stop" or not call.hook_start:
        return "interrupted"
    result = call.hook_start.result_if_unreported
    return "interrupted" if result != "unknown" and (call.has_run or call.answer) else result


def _duration(call: Call, outcome: CallOutcome, ended_at: datetime | None) -> int | None:
    if ended_at is None or outcome in ("denied", "invalid"):
        return None
    for end in (call.hook_end, call.line_end):
        if end and end.duration_ms is not None:
            return end.duration_ms
    if call.known_end == MAX_TIME or not call.start:
        return None
    if call.permitted:
        return milliseconds(call.permitted.ts, ended_at)
    if call.answer:
        # If the answer was only noticed when the call ended, the wait can't be split from the run.
        at = call.answer.at if call.answer.outcome == "allowed" else None
        return milliseconds(at, ended_at) if at and at < ended_at else None
    asked = call.line_end and call.line_end.decided_by == "user"
    never_ran = outcome == "interrupted" and not call.has_run
    return None if asked or never_ran else milliseconds(call.latest_start, ended_at)
