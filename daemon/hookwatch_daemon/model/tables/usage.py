"""The `usage` table: a row for each API response.

Tokens that the agent's running totals include, but that no response line has, get `unlisted` rows.
Compaction is billed that way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from hookwatch.rows import Usage, UsageSource
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.clocks import Alignment
from hookwatch_daemon.model.list_prices import plain_name
from hookwatch_daemon.model.prices import PriceList
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.threads import Response, Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, NOTHING, Spend, Timeline, order

Totals = dict[str, list[int]]


def _merged(lines: list[s.ResponseLine]) -> s.Tokens | None:
    """A response's lines repeat its usage, the early ones with a placeholder for the output."""
    counted = {line.tokens for line in lines if line.tokens}
    if len(counted) < 2:
        return counted.pop() if counted else None
    columns = zip(*counted, strict=True)
    return s.Tokens(
        *(max((n for n in column if n is not None), default=None) for column in columns)
    )


def _modifiers(lines: list[s.ResponseLine]) -> tuple[str, ...]:
    names = {name for line in lines for name in line.modifiers or ()}
    return tuple(sorted(names | {"fast"} if any(line.fast for line in lines) else names))


def _totals(entries: Iterable[tuple[str | None, s.Tokens | None]]) -> Totals:
    totals: Totals = defaultdict(lambda: [0] * len(s.Tokens._fields))
    for model, tokens in entries:
        sums = totals[plain_name(model or "")]
        for index, count in enumerate(tokens or ()):
            sums[index] += count or 0
    return totals


class Usages:
    def __init__(
        self,
        session_id: str,
        threads: Threads,
        prices: PriceList,
        rows: RowSet,
        alignment: Alignment | None,
    ) -> None:
        self._alignment = alignment
        self._session_id = session_id
        self._threads = threads
        self._prices = prices
        self._rows = rows
        self._lines: dict[str, list[s.ResponseLine]] = {}
        self._placed: dict[str, tuple[Thread, datetime, Spend]] = {}
        self._dirty: dict[str, list[s.ResponseLine]] = {}
        self._counts: Timeline[s.UsageTotals] = Timeline()
        self._inherited: Timeline[s.TotalsInherited] = Timeline()
        self._unlisted: dict[str, Spend] = {}
        # A response up to this time changes the unlisted rows.
        self._counted_until = MIN_TIME
        self._recount = False
        # For a fork, the time of the last line that it copied.
        self.copied_until = MIN_TIME
        self.spend = NOTHING

    def add(self, line: s.ResponseLine) -> None:
        key = line.message_id if line.source == "response" else line.id
        lines = self._dirty[key] = self._lines.setdefault(key, [])
        lines.append(line)

    def add_count(self, count: s.UsageTotals) -> None:
        self._counts.add(count.ts, order(count), count)
        self._recount = True

    def add_inherited(self, inherited: s.TotalsInherited) -> None:
        self._inherited.add(inherited.ts, order(inherited), inherited)
        self._recount = True

    def refresh(self) -> None:
        for key, lines in self._dirty.items():
            self._place(key, lines)
        self._dirty = {}
        if self._recount:
            self._recount = False
            self._find_unlisted()

    def _place(self, key: str, lines: list[s.ResponseLine]) -> None:
        lines.sort(key=lambda line: (line.ts, line.agent_id or "", line.id))
        first, last, tokens = lines[0], lines[-1], _merged(lines)
        if key in self._placed:
            thread, ts, spend = self._placed[key]
            thread.spending.discard(key)
            thread.mark_dirty(ts)
            self.spend = self.spend.plus(spend, -1)
            if first.source == "response":
                thread.responses.remove(ts, key)
        thread, spend = self._threads[first.agent_id], NOTHING
        ts = self._alignment.time(first.ts) if self._alignment else first.ts
        if tokens:
            spend = self._prices.spend(first.model, first.ts, tokens, _modifiers(lines))
            thread.spending.set(key, ts, spend)
            self.spend = self.spend.plus(spend)
            self._put(key, first, first.model, tokens, spend, first.source)
        if first.source == "response":
            response = Response(key, ts, last.final, first.model, last.context_tokens)
            thread.responses.add(ts, key, response)
        thread.mark_dirty(ts)
        self._placed[key] = thread, ts, spend
        self._recount |= first.ts <= self._counted_until

    def _find_unlisted(self) -> None:
        for key, spend in self._unlisted.items():
            self._rows.drop(Usage, key)
            self.spend = self.spend.plus(spend, -1)
        self._unlisted = {}
        self._counted_until = MIN_TIME
        listed = [(lines[0].ts, lines[0].model, _merged(lines)) for lines in self._lines.values()]
        on_main = [lines[0].ts for lines in self._lines.values() if lines[0].agent_id is None]
        # A resumed session continues its totals, so subtract what earlier totals already gave.
        found: dict[datetime | None, Totals] = defaultdict(lambda: _totals(()))
        for number, count in enumerate(self._counts.items):
            # Totals have no timestamp. They cover all up to the main thread's next response.
            start = count.counted_from or MIN_TIME
            end = self._counted_until = min(
                (ts for ts in on_main if ts > count.ts), default=MAX_TIME
            )
            known = _totals((model, tokens) for ts, model, tokens in listed if start <= ts < end)
            earlier = found[count.counted_from]
            for model, gap in self._gaps(count, known, earlier):
                name = plain_name(model)
                earlier[name] = [a + b for a, b in zip(earlier[name], gap, strict=True)]
                key, tokens = f"unlisted:{number}:{model}", s.Tokens._make(gap)
                tokens = tokens._replace(cache_write_1h=min(gap[3:5]))
                modifiers = self._likely_modifiers(model, end)
                spend = self._prices.spend(model, count.ts, tokens, modifiers, one_request=False)
                self._unlisted[key] = spend
                self.spend = self.spend.plus(spend)
                self._put(key, count, model.removesuffix("[1m]"), tokens, spend, "unlisted")

    def _likely_modifiers(self, model: str, until: datetime) -> tuple[str, ...]:
        """Totals name no modifiers, so take those of the latest response.

        Its region is the account's and holds for every model. Its speed holds only for its own.
        """
        earlier = (lines for lines in self._lines.values() if lines[0].ts < until)
        if not (latest := max(earlier, key=lambda lines: (lines[0].ts, lines[0].id), default=None)):
            return ()
        same_model = plain_name(latest[0].model or "") == plain_name(model)
        return tuple(name for name in _modifiers(latest) if same_model or name != "fast")

    def _gaps(
        self, count: s.UsageTotals, listed: Totals, earlier: Totals
    ) -> Iterable[tuple[str, list[int]]]:
        inherited = _totals(())
        if (count.counted_from or MIN_TIME) < self.copied_until:
            origins = [
                one for one in self._inherited.items if one.counted_from == count.counted_from
            ]
            if not origins:
                # A fork's totals include its origin's. Without those, the gap is unknown.
                return
            inherited = _totals(origins[-1].totals.items())
        names = {plain_name(model): model for model in sorted(count.totals)}
        # A gateway can answer under a model name that differs from the one in the totals.
        strays = [sums for name, sums in listed.items() if name not in names]
        unmatched = [
            sum(column) for column in zip(*strays, [0] * len(s.Tokens._fields), strict=True)
        ]
        for name, total in sorted(_totals(count.totals.items()).items()):
            gap = []
            for index, tokens in enumerate(total):
                rest = max(0, tokens - listed[name][index] - inherited[name][index])
                covered = min(rest, unmatched[index])
                unmatched[index] -= covered
                gap.append(max(0, rest - covered - earlier[name][index]))
            if any(s.Tokens._make(gap)._replace(cache_write_1h=0)):
                yield names[name], gap

    def _put(
        self,
        key: str,
        signal: s.ResponseLine | s.UsageTotals,
        model: str | None,
        tokens: s.Tokens,
        spend: Spend,
        source: UsageSource,
    ) -> None:
        line = signal if isinstance(signal, s.ResponseLine) else None
        row = Usage(
            session_id=self._session_id,
            id=key,
            agent_id=line.agent_id if line else None,
            message_id=line.message_id if line else None,
            ts=signal.ts,
            model=model,
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            cache_write_1h_tokens=tokens.cache_write_1h,
            cost_usd=spend.usd,
            source=source,
            web_searches=tokens.web_searches,
        )
        self._rows.put(key, row)
