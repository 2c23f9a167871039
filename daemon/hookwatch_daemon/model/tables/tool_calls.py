"""Tool calls, from whichever of their hook events and lines have come."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import orjson

from hookwatch.rows import CallOutcome, PermissionOutcome, ToolCall
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.threads import Cut, Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, Timeline, milliseconds

S = TypeVar("S", bound=s.Signal)

_SPAWNERS = ("Agent", "Task")


class Answer(NamedTuple):
    """How the prompt for a call went."""

    outcome: PermissionOutcome
    at: datetime | None


def _earlier(known: S | None, new: S) -> S:
    return new if known is None or new.ts < known.ts else known


class Call:
    # Most calls have few of these, so the rest stay the class's.
    announced: s.CallStarted | None = None
    written: s.CallStarted | None = None
    hook_end: s.CallEnded | None = None
    line_end: s.CallEnded | None = None
    listed: s.CallListed | None = None
    ran: s.CallRan | None = None
    declined: s.CallDeclined | None = None
    ruled: s.CallRuled | None = None
    # A deferred call is announced again on each resume.
    announcements: tuple[datetime, ...] = ()
    deferrals: tuple[s.CallDeferred, ...] = ()
    answer: Answer | None = None
    thread: Thread | None = None
    started_at = MAX_TIME
    known_end = MAX_TIME
    name: str | None = None
    input: Any = None
    row: ToolCall | None = None

    def __init__(self, id: str) -> None:
        self.id = id

    def add(self, signal: s.CallSignal) -> None:
        if isinstance(signal, s.CallStarted):
            self._share_input(signal)
            if signal.hook:
                self.announced = _earlier(self.announced, signal)
                self.announcements += (signal.ts,)
            else:
                self.written = _earlier(self.written, signal)
        elif isinstance(signal, s.CallEnded):
            self._share_input(signal)
            self.known_end = min(self.known_end, signal.ts)
            if isinstance(signal, s.CallListed):
                self.listed = _earlier(self.listed, signal)
            elif signal.hook:
                self.hook_end = _earlier(self.hook_end, signal)
            else:
                self.line_end = _earlier(self.line_end, signal)
        elif isinstance(signal, s.CallRan):
            self.ran = _earlier(self.ran, signal)
        elif isinstance(signal, s.CallDeclined):
            self.declined = _earlier(self.declined, signal)
            self.known_end = min(self.known_end, signal.ts)
        elif isinstance(signal, s.CallRuled):
            self.ruled = _earlier(self.ruled, signal)
        elif isinstance(signal, s.CallDeferred):
            self.deferrals = tuple(sorted((*self.deferrals, signal), key=lambda one: one.ts))

    def _share_input(self, signal: s.CallStarted | s.CallEnded) -> None:
        """Four signals can bring the same megabyte."""
        if (first := self.announced or self.written) and signal.input == first.input:
            signal.input = first.input

    @property
    def latest_start(self) -> datetime:
        return max(self.announcements) if self.announcements else self.started_at

    @property
    def has_run(self) -> bool:
        return bool(self.ran) or any(end and end.ran for end in (self.hook_end, self.line_end))

    @property
    def is_deferred(self) -> bool:
        waiting = len(self.deferrals) >= max(1, len(self.announcements))
        return waiting and not self.ran and self.known_end == MAX_TIME

    def fingerprint(self) -> int:
        """The same for the same work. Where the input is not recorded, every call is new."""
        work = self.id if self.input is None else self.input
        if isinstance(work, dict):
            work = {key: value for key, value in work.items() if key != "description"}
        return crc32(orjson.dumps((self.name, work), option=orjson.OPT_SORT_KEYS))


class ToolCalls:
    def __init__(self, session_id: str, threads: Threads, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._rows = rows
        self.by_id: dict[str, Call] = {}
        # In the order they came, which puts most of them at the end of a timeline.
        self.stale: dict[Call, None] = {}
        # Calls with no end of their own, and until when something else could still end them.
        self._loose: dict[Call, datetime] = {}
        self.running: Timeline[Call] = Timeline()

    def add(self, signal: s.CallSignal) -> None:
        call = self.by_id.get(signal.id) or self.by_id.setdefault(signal.id, Call(signal.id))
        call.add(signal)
        self.stale[call] = None

    def place(self) -> None:
        """Put each changed call on its thread, at its start."""
        for call in self.stale:
            first = call.announced or call.written or call.hook_end or call.listed or call.line_end
            if not first:
                continue
            call.name, call.input = first.tool_name, first.input
            if call.input is None:
                others = call.written, call.hook_end, call.listed
                call.input = next((one.input for one in others if one and one.input), None)
            thread, start = self._threads[first.agent_id], first.ts
            if thread is not call.thread or start != call.started_at:
                if call.thread:
                    call.thread.calls.remove(call.started_at, call.id)
                    call.thread.touch(call.started_at)
                thread.calls.add(start, call.id, call)
                call.thread, call.started_at = thread, start
            thread.touch(start)
            if call.name in _SPAWNERS:
                self._threads.spawners[call.id] = call
            else:
                self._threads.spawners.pop(call.id, None)

    def reconsider(self, since: datetime) -> None:
        self.stale |= {call: None for call, reach in self._loose.items() if reach >= since}

    def refresh(self) -> None:
        for call in self.stale:
            if call.thread:
                if call.row and call.row.outcome == "running":
                    self.running.remove(call.row.started_at, call.id)
                call.row = self._row(call, call.thread)
                self._rows.put(call.id, call.row)
                if call.row.outcome == "running":
                    self.running.add(call.started_at, call.id, call)
        self.stale = {}

    def _row(self, call: Call, thread: Thread) -> ToolCall:
        ended_at: datetime | None = call.known_end
        end = call.hook_end or call.line_end or call.listed
        self._loose.pop(call, None)
        if ended_at != MAX_TIME:
            outcome = _outcome(call)
        elif call.is_deferred:
            outcome, ended_at = "deferred", None
        else:
            cut = self._threads.cut(thread, call.latest_start)
            outcome, ended_at = _cut_outcome(call, cut), cut and cut.ts
            self._loose[call] = cut.reach if cut else MAX_TIME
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
    end = call.hook_end or call.line_end or call.listed
    result = end.result if end else "interrupted"
    if end is call.listed and call.has_run:
        # PostToolUse is missing, or yet to come.
        return "interrupted" if result == "interrupted" else "ok"
    if end is call.listed and not call.announced and not call.written and result == "denied":
        return "invalid"
    if result != "rejected":
        return result
    if call.answer:
        return "denied" if call.answer.outcome == "denied" else "interrupted"
    # With hooks on, a No would have had its request.
    return "interrupted" if call.has_run or call.announced else "denied"


def _cut_outcome(call: Call, cut: Cut | None) -> CallOutcome:
    if call.answer and call.answer.outcome == "denied":
        return "denied"
    if cut is None:
        return "running"
    # Before PostToolBatch, a denial by a rule or a hook left no event at all.
    unanswered = call.announced and not call.has_run and not call.answer
    return "denied" if cut.cause == "stop" and unanswered else "interrupted"


def _duration(call: Call, outcome: CallOutcome, ended_at: datetime | None) -> int | None:
    if ended_at is None or outcome in ("denied", "invalid"):
        return None
    if call.hook_end and call.hook_end.duration_ms is not None:
        return call.hook_end.duration_ms
    if call.known_end == MAX_TIME or not (call.announced or call.written):
        return None
    if call.ran:
        return milliseconds(call.ran.ts, ended_at)
    if call.answer:
        # Where the call's end was the first sign of the answer, wait and work can't be told apart.
        at = call.answer.at if call.answer.outcome == "allowed" else None
        return milliseconds(at, ended_at) if at and at < ended_at else None
    asked = call.line_end and call.line_end.decided_by == "user"
    never_ran = outcome == "interrupted" and not call.has_run
    return None if asked or never_ran else milliseconds(call.latest_start, ended_at)
