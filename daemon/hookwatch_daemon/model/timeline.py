"""Lists sorted by time, whatever the order in which their items arrive."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from operator import sub
from typing import Any, Generic, NamedTuple, TypeVar

from hookwatch_daemon.model.signals import ActivitySignal, Signal

T = TypeVar("T")

MIN_TIME = datetime(1900, 1, 1, tzinfo=UTC)
MAX_TIME = datetime(9000, 1, 1, tzinfo=UTC)
# How much a hook event's time can differ from that of the transcript line about the same thing.
SLACK = timedelta(seconds=1)


def order(signal: Signal) -> tuple[int, str, str, bool]:
    """The sort key for signals that have the same time."""
    if isinstance(signal, ActivitySignal):
        return signal.RANK, signal.id, type(signal).__name__, signal.from_hook
    return signal.RANK, repr(signal), "", False


def milliseconds(start: datetime, end: datetime) -> int:
    return max(0, round((end - start).total_seconds() * 1000))


class Timeline(Generic[T]):
    __slots__ = ("_ties", "items", "times")

    def __init__(self) -> None:
        self.times: list[datetime] = []
        self.items: list[T] = []
        self._ties: list[Any] = []

    def add(self, ts: datetime, tie: Any, item: T) -> int:
        index = len(self.times)
        if index and ts <= self.times[-1]:
            index = self._place(ts, tie)
            self.times.insert(index, ts)
            self.items.insert(index, item)
            self._ties.insert(index, tie)
        else:
            self.times.append(ts)
            self.items.append(item)
            self._ties.append(tie)
        return index

    def remove(self, ts: datetime, tie: Any) -> int:
        index = self._place(ts, tie)
        del self.times[index], self.items[index], self._ties[index]
        return index

    def before(self, ts: datetime) -> int:
        """The number of items before `ts`."""
        return bisect_left(self.times, ts)

    def until(self, ts: datetime) -> int:
        """The number of items at or before `ts`."""
        return bisect_right(self.times, ts)

    def between(self, start: datetime, end: datetime) -> list[T]:
        """Those after `start` and before `end`."""
        return self.items[self.until(start) : self.before(end)]

    def after(self, ts: datetime) -> Iterator[T]:
        return (self.items[index] for index in range(self.until(ts), len(self.items)))

    def next_time(self, ts: datetime) -> datetime:
        index = self.until(ts)
        return self.times[index] if index < len(self.times) else MAX_TIME

    def last_before(self, ts: datetime) -> T | None:
        index = self.before(ts)
        return self.items[index - 1] if index else None

    def _place(self, ts: datetime, tie: Any) -> int:
        return bisect_left(self._ties, tie, self.before(ts), self.until(ts))


class Spend(NamedTuple):
    """A cost, and how many requests had a price. Integers, so that sums don't depend on order."""

    picodollars: int = 0
    priced: int = 0
    unpriced: int = 0

    def plus(self, other: Spend, sign: int = 1) -> Spend:
        return Spend(
            self.picodollars + sign * other.picodollars,
            self.priced + sign * other.priced,
            self.unpriced + sign * other.unpriced,
        )

    @property
    def usd(self) -> float | None:
        return self.picodollars / 1e12 if self.priced and not self.unpriced else None


NOTHING = Spend()


class Spending:
    """Spend over time, with running sums so that a long turn's total is a subtraction."""

    def __init__(self) -> None:
        self._entries: Timeline[Spend] = Timeline()
        self._times: dict[str, datetime] = {}
        self._sums = [(0, 0, 0)]

    def set(self, key: str, ts: datetime, spend: Spend) -> None:
        if key in self._times:
            self.discard(key)
        self._times[key] = ts
        del self._sums[self._entries.add(ts, key, spend) + 1 :]

    def discard(self, key: str) -> None:
        if ts := self._times.pop(key, None):
            del self._sums[self._entries.remove(ts, key) + 1 :]

    def between(self, start: datetime = MIN_TIME, end: datetime = MAX_TIME) -> Spend:
        first, last = self._entries.before(start), self._entries.before(end)
        sums = self._sums
        for picodollars, priced, unpriced in self._entries.items[len(sums) - 1 : last]:
            total = sums[-1]
            sums.append((total[0] + picodollars, total[1] + priced, total[2] + unpriced))
        return Spend(*map(sub, sums[last], sums[min(first, last)]))
