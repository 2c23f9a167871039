"""The sessions in memory and the batch of their changes. Ended sessions are evicted."""

from __future__ import annotations

import gc
import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime

import orjson

from hookwatch.events import EPOCH, Event
from hookwatch.home.config import Price
from hookwatch.rows import Row, Usage
from hookwatch_daemon.adapters.claude.hook_events import hook_signals
from hookwatch_daemon.adapters.stored import read_stored_signal
from hookwatch_daemon.model import Model, Signal, UnreadableSignal, encode_signal
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.batch import Batch, RowKey, StoredEvent, row_key
from hookwatch_daemon.store.database import Database

log = logging.getLogger(__name__)

# An ended session usually gets a few more lines; keeping it that long saves loading it again.
KEEP_ENDED_S = 3.0
COLLECT_AFTER_S = 30.0


class SessionCache:
    def __init__(self, database: Database, prices: Mapping[str, Price], problems: Problems) -> None:
        self._database = database
        self._prices = prices
        self._problems = problems
        self.model = Model(prices)
        self.batch = Batch()
        # Rows that changed since the last `take_changed`, for live subscribers.
        self._changed: dict[RowKey, Row] = {}
        self._dirty = False
        self._collect_at = math.inf
        self._days: dict[str, set[date]] = {}
        self._last_signal_at: dict[str, datetime] = {}
        self._keep_until: dict[str, float] = {}
        self._in_batch: set[str] = set()
        # Imported sessions that may not be in the database yet: those in the open batch, and
        # those in the batch that the writer is committing.
        self._adopted: list[Batch] = []
        self._adopted_before: list[Batch] = []
        # How many stored signals of each session could not be read.
        self._unreadable: dict[str, int] = {}
        # True once the model has raised in mid-update. The cache must then be replaced.
        self.broken = False

    def load(self, session_ids: Iterable[str]) -> None:
        """Rebuild sessions from what is stored. Their rows are then replaced, as they may be
        from an older model or older prices."""
        missing = {found for found in session_ids if not self.model.holds(found)}
        if not missing:
            return
        with self._database.cursor() as cursor:
            days = lookups.session_days(cursor, missing)
            for session_id in missing:
                signals: list[Signal] = []
                for adopted in (*self._adopted, *self._adopted_before):
                    if stored := adopted.signals.get(session_id):
                        signals += self._decode(session_id, stored.lines)
                        days[session_id].update(day for of, day in adopted.days if of == session_id)
                if session_id in days:
                    span = lookups.span_of(days[session_id])
                    for event in lookups.session_events(cursor, session_id, span):
                        signals += self._hook_signals(event)
                    lines = lookups.session_signals(cursor, session_id, span)
                    signals += self._decode(session_id, lines)
                    self.batch.rebuilt[session_id] = span
                self._restore(session_id, signals)
                self._days[session_id] = days.get(session_id, set())
                self._last_signal_at[session_id] = max((s.ts for s in signals), default=EPOCH)
                self._in_batch.add(session_id)
                self.batch.size += 400 * len(signals)

    def add_events(self, events: Sequence[tuple[Event, bytes]]) -> None:
        """Store events, each with its payload's text."""
        read = [(event, text, self._hook_signals(event)) for event, text in events]
        self.load(signals[0].session_id for _, _, signals in read if signals)
        for event, text, signals in read:
            self.batch.events.append(_stored(event, text))
            self.batch.size += len(text) + 400
            if signals:
                self._touch(signals[0].session_id, event.ts)
            for signal in signals:
                self._store(implied for implied in self._absorb(signal) if implied is not signal)
        self.keep(signals[0].session_id for _, _, signals in read if signals)

    def add_signals(self, signals: Sequence[Signal]) -> None:
        self.load({signal.session_id for signal in signals})
        for signal in signals:
            self._store(self._absorb(signal))

    def adopt(self, derived: Batch) -> bool:
        """Add an import worker's batch. Refused if one of its sessions is already recorded."""
        sessions = derived.signals.keys()
        adopted = (batch.signals for batch in (*self._adopted, *self._adopted_before))
        if not sessions.isdisjoint(self._days) or not all(map(sessions.isdisjoint, adopted)):
            return False
        with self._database.cursor() as cursor:
            if sessions and lookups.session_days(cursor, sessions):
                return False
        self._adopted.append(derived)
        batch = self.batch
        batch.signals |= {id: replace(of, lines=[*of.lines]) for id, of in derived.signals.items()}
        batch.offsets |= derived.offsets
        batch.added |= derived.added
        batch.days += derived.days
        batch.damage += derived.damage
        batch.size += derived.size
        derived.added = {}
        return True

    def keep(self, session_ids: Iterable[str]) -> None:
        self._keep_until.update(dict.fromkeys(session_ids, time.monotonic() + KEEP_ENDED_S))

    def derive(self, *, announce: bool = True) -> None:
        try:
            changes = self.model.changes()
        except Exception:
            self._report_failure("deriving rows")
            self.broken = True
            return
        self.batch.change(changes.removed, changes.added)
        self._dirty |= bool(changes.added or changes.removed)
        if announce:
            self._changed.update((row_key(row), row) for row in changes.added)

    def last_signal_at(self, session_id: str) -> datetime:
        return self._last_signal_at[session_id]

    def take_dirty(self) -> bool:
        """Whether any row has changed since the last call."""
        dirty, self._dirty = self._dirty, False
        return dirty

    def take_changed(self) -> list[Row]:
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def seal(self) -> Batch:
        """Return the open batch and start a new one. All earlier batches must be committed."""
        self.derive()
        self._reconcile_forks()
        self._release_ended()
        batch, self.batch, self._in_batch = self.batch, Batch(), set()
        self._adopted_before, self._adopted = self._adopted, []
        return batch

    def _release_ended(self) -> None:
        """Every sealed batch must be committed, since loading reads only the database."""
        now = time.monotonic()
        for session_id in self._days.keys() - self._in_batch:
            if self._keep_until.get(session_id, 0) < now and not self.model.needed(session_id):
                self.model.release(session_id)
                del self._days[session_id], self._last_signal_at[session_id]
                self._keep_until.pop(session_id, None)
                self._collect_at = min(self._collect_at, now + COLLECT_AFTER_S)
        # A released session's tables refer to each other, and a quiet daemon rarely collects.
        if now > self._collect_at:
            self._collect_at = math.inf
            gc.collect()

    def _reconcile_forks(self) -> None:
        """Count a response once, although a fork's transcript repeats those of its origin."""
        responses = [row for row in self.batch.added.values() if type(row) is Usage]
        responses = [row for row in responses if row.message_id is not None]
        if not responses:
            return
        holders: dict[tuple[str | None, datetime], set[str]] = defaultdict(set)
        for row in responses:
            holders[row.message_id, row.ts].add(row.session_id)
        pairs = {(a, b) for ids in holders.values() if len(ids) > 1 for a in ids for b in ids}
        with self._database.cursor() as cursor:
            pairs.update(lookups.sharing_responses(cursor, responses))
        for first, second in sorted({(min(pair), max(pair)) for pair in pairs}):
            if first != second:
                self.load((first, second))
                try:
                    self._store(self.model.reconcile(first, second))
                except Exception:
                    self._report_failure(f"comparing sessions {first} and {second}")
        self.derive(announce=False)

    def _decode(self, session_id: str, lines: Iterable[bytes | str]) -> list[Signal]:
        """Skip and count the stored signals that can't be read. They stay in the database."""
        signals, skipped = [], 0
        for line in lines:
            try:
                signals.append(read_stored_signal(line))
            except UnreadableSignal as error:
                log.warning("skipped a stored signal of session %s: %s", session_id, error)
                skipped += 1
        if skipped:
            self._unreadable[session_id] = skipped
            self._problems.notice(
                "unreadable-signals",
                f"skipped stored signals that can't be read: {sum(self._unreadable.values())}, "
                f"last in session {session_id}; its rows may be incomplete",
                "Please report it, with the lines from daemon.log.",
            )
        return signals

    def _restore(self, session_id: str, signals: list[Signal]) -> None:
        if not signals:
            self.model.restore(session_id, signals)
            return
        self.derive()
        try:
            self.model.restore(session_id, signals)
            changes = self.model.changes()
        except Exception:
            self._report_failure(f"rebuilding session {session_id}")
            self.model.release(session_id)
            self.model.restore(session_id, self._without_failing(session_id, [], signals))
            changes = self.model.changes()
        self.batch.change(changes.removed, changes.added)
        self._dirty = True

    def _without_failing(
        self, session_id: str, kept: list[Signal], tried: list[Signal]
    ) -> list[Signal]:
        """`kept` plus those of `tried` that don't make the model raise, found by bisection."""
        trial = Model(self._prices)
        try:
            trial.restore(session_id, kept + tried)
            trial.changes()
        except Exception:
            if half := len(tried) // 2:
                kept = self._without_failing(session_id, kept, tried[:half])
                return self._without_failing(session_id, kept, tried[half:])
            return kept
        return kept + tried

    def _hook_signals(self, event: Event) -> list[Signal]:
        try:
            return [] if event.fault else hook_signals(event)
        except Exception:
            self._report_failure(f"reading event {event.id}")
            return []

    def _absorb(self, signal: Signal) -> list[Signal]:
        try:
            return self.model.absorb(signal)
        except Exception:
            self._report_failure(f"a {type(signal).__name__} of session {signal.session_id}")
            return []

    def _store(self, signals: Iterable[Signal]) -> None:
        for signal in signals:
            self.batch.add_signal(signal.session_id, signal.ts, encode_signal(signal))
            self._touch(signal.session_id, signal.ts)

    def _touch(self, session_id: str, ts: datetime) -> None:
        self._in_batch.add(session_id)
        if ts > self._last_signal_at[session_id]:
            self._last_signal_at[session_id] = ts
        if (day := ts.date()) not in self._days[session_id]:
            self._days[session_id].add(day)
            self.batch.days.append((session_id, day))

    def _report_failure(self, doing: str) -> None:
        log.exception("the model failed on %s", doing)
        self._problems.notice(
            "model",
            f"the model failed on {doing}; the event is kept, but a derived row may lack it",
            "Please report it, with the traceback from daemon.log.",
        )


def _stored(event: Event, payload: bytes) -> StoredEvent:
    return StoredEvent(
        event.id,
        event.ts,
        event.host,
        event.session_id,
        event.agent_id,
        event.event,
        event.tool_name,
        event.tool_use_id,
        event.cwd,
        event.summary,
        event.client_pid,
        event.client_started,
        event.tmux_pane,
        orjson.dumps(event.env).decode(),
        event.fault,
        payload.decode(),
    )
