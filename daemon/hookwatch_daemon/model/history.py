"""Every signal of one session, each kept once, and the rows that follow from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.clocks import Alignment, Clocks
from hookwatch_daemon.model.derivation import Derivation
from hookwatch_daemon.model.prices import PriceList
from hookwatch_daemon.model.rowset import Changes, RowSet
from hookwatch_daemon.model.timeline import MIN_TIME


class History:
    def __init__(self, session_id: str, prices: PriceList) -> None:
        self.session_id = session_id
        self._prices = prices
        self._rows = RowSet()
        self._signals: dict[tuple[Any, ...], s.Signal] = {}
        self._copied: set[datetime] = set()
        self.origins: set[str] = set()
        self._derivation = Derivation(session_id, prices, self._rows, None)
        # An import has no second clock to compare with.
        self._clocks: Clocks | None = None
        self._news: list[s.Signal] = []
        # Tables only ever take signals in, so taking one back means starting over.
        self._start_over = False
        # The first hook event from each process, by host and pid.
        self.arrivals: dict[tuple[str | None, int | None], datetime] = {}

    def add(self, signal: s.Signal) -> bool:
        """Whether it was news."""
        key = signal.key()
        if (known := self._signals.get(key)) is not None:
            if known == signal or _preference(known) <= _preference(signal):
                return False
            self._start_over = True
        elif type(signal) is s.HookFired:
            process = signal.origin.host, signal.origin.pid
            self.arrivals[process] = min(signal.ts, self.arrivals.get(process, signal.ts))
        elif type(signal) is s.Copied:
            self._copied.update(signal.times)
            self.origins.add(signal.origin)
            self._start_over = True
        self._signals[key] = signal
        self._news.append(signal)
        return True

    def drain_into(self, changes: Changes) -> None:
        self._refresh()
        self._rows.drain_into(changes)

    def own_signals(self) -> Iterator[s.Signal]:
        return (signal for signal in self._signals.values() if not self._is_copy(signal))

    @property
    def tables(self) -> Derivation:
        self._refresh()
        return self._derivation

    def _refresh(self) -> None:
        if not self._news:
            return
        news, self._news = self._news, []
        if self._copied:
            news = [signal for signal in news if not self._is_copy(signal)]
        alignment = self._align(news)
        if self._start_over or alignment != self._derivation.alignment:
            self._start_over, news = False, list(self.own_signals())
            self._rows.clear()
            self._derivation = Derivation(self.session_id, self._prices, self._rows, alignment)
            self._derivation.usages.copied_until = max(self._copied, default=MIN_TIME)
        for signal in news:
            self._derivation.add(signal)
        self._derivation.refresh()

    def _align(self, news: Iterable[s.Signal]) -> Alignment | None:
        if not self.arrivals:
            return None
        if self._clocks is None or self._start_over:
            self._clocks, news = Clocks(), self.own_signals()
        for signal in news:
            self._clocks.add(signal)
        return self._clocks.alignment()

    def _is_copy(self, signal: s.Signal) -> bool:
        return (
            isinstance(signal, s.ActivitySignal) and not signal.hook and signal.ts in self._copied
        )


def _preference(signal: s.Signal) -> tuple[bool, str]:
    """Between two tellings of one happening, the main thread's is the original."""
    return isinstance(signal, s.ActivitySignal) and signal.agent_id is not None, repr(signal)
