"""Everything known about one tool call, from its hook events and its transcript lines."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import orjson

from hookwatch.rows import PermissionOutcome, ToolCall
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.timeline import MAX_TIME

S = TypeVar("S", bound=s.Signal)


class Answer(NamedTuple):
    """The answer to a call's permission prompt."""

    outcome: PermissionOutcome
    at: datetime | None
    # None if the request was relayed, so that its exact time is unknown.
    asked_at: datetime | None


def _earlier(known: S | None, new: S) -> S:
    return new if known is None or new.ts < known.ts else known


def without_description(input: Any) -> Any:
    if not isinstance(input, dict):
        return input
    return {key: value for key, value in input.items() if key != "description"}


class Call:
    # Class-level defaults save memory, since most calls set few of these.
    hook_start: s.CallStarted | None = None
    line_start: s.CallStarted | None = None
    hook_end: s.CallEnded | None = None
    line_end: s.CallEnded | None = None
    batch_end: s.CallEndedInBatch | None = None
    permitted: s.CallPermitted | None = None
    declined: s.CallDeclined | None = None
    hook_decision: s.CallDecidedByHook | None = None
    # A deferred call fires its PreToolUse again on each resume.
    hook_start_times: tuple[datetime, ...] = ()
    deferrals: tuple[s.CallDeferred, ...] = ()
    answer: Answer | None = None
    started_elsewhere = False
    agent_id: str | None = None
    # MAX_TIME until a signal gives the time.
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
            if signal.from_hook:
                self.hook_start = _earlier(self.hook_start, signal)
                self.hook_start_times += (signal.ts,)
            else:
                self.line_start = _earlier(self.line_start, signal)
        elif isinstance(signal, s.CallEnded):
            self._share_input(signal)
            self.known_end = min(self.known_end, signal.ts)
            if isinstance(signal, s.CallEndedInBatch):
                self.batch_end = _earlier(self.batch_end, signal)
            elif signal.from_hook:
                self.hook_end = _earlier(self.hook_end, signal)
            else:
                self.line_end = _earlier(self.line_end, signal)
        elif isinstance(signal, s.CallPermitted):
            self.permitted = _earlier(self.permitted, signal)
        elif isinstance(signal, s.CallDeclined):
            self.declined = _earlier(self.declined, signal)
            self.known_end = min(self.known_end, signal.ts)
        elif isinstance(signal, s.CallDecidedByHook):
            self.hook_decision = _earlier(self.hook_decision, signal)
        elif isinstance(signal, s.CallDeferred):
            self.deferrals = tuple(sorted((*self.deferrals, signal), key=lambda one: one.ts))

    def _share_input(self, signal: s.CallStarted | s.CallEnded) -> None:
        """Keep one copy of the input in memory. Up to four signals carry it, and it can be huge."""
        if (first := self.start) and signal.input == first.input:
            signal.input = first.input

    @property
    def start(self) -> s.CallStarted | None:
        return self.hook_start or self.line_start

    @property
    def latest_start(self) -> datetime:
        return max(self.hook_start_times) if self.hook_start_times else self.started_at

    @property
    def has_run(self) -> bool:
        return bool(self.permitted) or any(
            end and end.ran for end in (self.hook_end, self.line_end, self.batch_end)
        )

    @property
    def is_deferred(self) -> bool:
        waiting = len(self.deferrals) >= max(1, len(self.hook_start_times))
        return waiting and not self.permitted and self.known_end == MAX_TIME

    def fingerprint(self) -> int:
        """Equal for calls that do the same thing, whatever description the agent gave them.

        If inputs are not recorded, every call has a different one.
        """
        work = self.id if self.input is None else without_description(self.input)
        return crc32(orjson.dumps((self.name, work), option=orjson.OPT_SORT_KEYS))
