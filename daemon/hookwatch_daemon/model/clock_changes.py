"""Keep a session's signals in order when the wall clock is set back.

Each hook event has the time since boot, which only goes forward. If the clock is set back an hour
at 15:00, the next event says 14:00 but has the higher uptime. The session's earlier signals are
then moved back an hour too, so that all its rows are on the clock as it is now.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK

_NO_SHIFT = timedelta()


class ClockReading(NamedTuple):
    uptime: timedelta
    ts: datetime

    @property
    def boot_time(self) -> datetime:
        """By the wall clock. It differs between two readings if the clock was set between them."""
        return self.ts - self.uptime


class ClockChanges:
    def __init__(self) -> None:
        self._by_boot: dict[str, list[ClockReading]] = defaultdict(list)
        # The times of hook events in order, and how far each is moved. Empty if none is moved.
        self._times: list[datetime] = []
        self._shifts: dict[datetime, timedelta] = {}
        # The times of the signals that were corrected, in order, and the shift that each got.
        self._corrected: list[tuple[datetime, timedelta]] = []

    def add(self, signals: Iterable[s.Signal]) -> bool:
        """Return True if the signals that were corrected before must be corrected again."""
        appended, changed = [], False
        for signal in signals:
            if type(signal) is s.HookFired and signal.boot_id and signal.uptime_us:
                reading = ClockReading(timedelta(microseconds=signal.uptime_us), signal.ts)
                readings = self._by_boot[signal.boot_id]
                index = bisect_right(readings, reading)
                neighbours = readings[max(index - 1, 0) : index + 1]
                changed |= any(_was_set(other, reading) for other in neighbours)
                changed |= bool(self._times) and index < len(readings)
                readings.insert(index, reading)
                appended.append(signal.ts)
        if changed:
            had_shifts = bool(self._times)
            self._find_shifts()
            return had_shifts or bool(self._times)
        if not self._times:
            return False
        for ts in appended:
            self._shifts.setdefault(ts, _NO_SHIFT)
            insort(self._times, ts)
        return any(map(self._changes_neighbours, appended))

    def correct(self, signals: list[s.Signal], *, all_again: bool) -> list[s.Signal]:
        if all_again:
            self._corrected = []
        if not self._times:
            return signals
        shifts = [self._shift_at(signal.ts) for signal in signals]
        for signal, shift in zip(signals, shifts, strict=True):
            insort(self._corrected, (signal.ts, shift))
        return [
            replace(signal, ts=signal.ts + shift) if shift else signal
            for signal, shift in zip(signals, shifts, strict=True)
        ]

    def _find_shifts(self) -> None:
        self._shifts = {}
        for readings in self._by_boot.values():
            # Each reading's boot time, taken from the first reading since the clock was last set.
            boot_times = [readings[0].boot_time]
            for before, reading in pairwise(readings):
                boot_times.append(
                    reading.boot_time if _was_set(before, reading) else boot_times[-1]
                )
            highest = MIN_TIME
            for reading, boot_time in zip(readings, boot_times, strict=True):
                # A jump forward that lasts moves nothing: a paused virtual machine gives one too.
                highest = max(highest, boot_time)
                shift = min(highest, boot_times[-1]) - boot_time
                self._shifts[reading.ts] = shift
        self._times = sorted(self._shifts) if any(self._shifts.values()) else []

    def _shift_at(self, ts: datetime) -> timedelta:
        """Transcript lines have no uptime, so each moves with the hook event nearest in time."""
        index = bisect_left(self._times, ts)
        nearest = min(self._times[max(index - 1, 0) : index + 1], key=lambda near: abs(near - ts))
        return self._shifts[nearest]

    def _changes_neighbours(self, ts: datetime) -> bool:
        """Whether a signal near this new hook event had been moved with another one."""
        index = bisect_left(self._times, ts)
        start = self._times[index - 1] if index else MIN_TIME
        end = self._times[index + 1] if index + 1 < len(self._times) else MAX_TIME
        first, last = (bisect_left(self._corrected, (bound,)) for bound in (start, end))
        return any(self._shift_at(near) != shift for near, shift in self._corrected[first:last])


def _was_set(one: ClockReading, other: ClockReading) -> bool:
    return abs(one.boot_time - other.boot_time) > SLACK
