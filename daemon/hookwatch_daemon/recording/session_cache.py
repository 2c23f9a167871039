"""The sessions in memory and the batch of their changes. Ended sessions are evicted."""

from __future__ import annotations

import gc
import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import replace
from datetime import date, datetime

from hookwatch.events import EPOCH, Event
from hookwatch.home.config import Price
from hookwatch.rows import Row, Session
from hookwatch_daemon.model import LiveRows, Model, Signal, encode_signal
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.background_load import INTERRUPTED, BackgroundLoad
from hookwatch_daemon.recording.overlapping_sessions import overlapping_sessions
from hookwatch_daemon.recording.session_loader import (
    LoadedSession,
    Reread,
    SessionLoader,
    StoredSession,
)
from hookwatch_daemon.sources.repositories import find_repositories
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.batch import Batch, RowKey, StaleSession, row_key
from hookwatch_daemon.store.database import Database

# An ended session usually gets a few more lines; keeping it that long saves loading it again.
KEEP_ENDED_S = 3.0
COLLECT_AFTER_S = 30.0
# Sessions are loaded on the recorder's thread up to this many stored rows, which take about a
# tenth of a second. The rest are loaded in the background.
QUICK_LOAD_ROWS = 1500


class SessionCache:
    def __init__(
        self,
        database: Database,
        prices: Mapping[str, Price],
        problems: Problems,
        on_loaded: Callable[[], None],
    ) -> None:
        self._database = database
        self._on_loaded = on_loaded
        self.model = Model(prices)
        self._loader = SessionLoader(self.model, problems, database.large_values)
        self.batch = Batch()
        self.loads: dict[str, BackgroundLoad] = {}
        # The sessions that wait for a rebuild, with whether it must read their transcripts.
        with database.cursor() as cursor:
            self.stale = lookups.stale_sessions(cursor)
        # Sessions whose load failed. They are stale too, but the rebuild job leaves them alone.
        self._abandoned: set[str] = set()
        # Rows that changed since the last `take_changed`, for live subscribers.
        self._changed: dict[RowKey, Row] = {}
        self._dirty = False
        self._collect_at = math.inf
        self._days: dict[str, set[date]] = {}
        self._last_signal_at: dict[str, datetime] = {}
        self._keep_until: dict[str, float] = {}
        self._in_batch: set[str] = set()
        # Pairs of sessions sharing a response or a call. They are compared once both load.
        self._overlaps: set[tuple[str, str]] = set()
        # Imported sessions that may not be in the database yet: those in the open batch, and
        # those in the batch that the writer is committing.
        self._adopted: list[Batch] = []
        self._adopted_before: list[Batch] = []
        # True once the model has raised in mid-update. The cache must then be replaced.
        self.broken = False

    def contains(self, session_id: str) -> bool:
        return session_id in self._days

    def is_loading(self, session_id: str) -> bool:
        """Whether the session is needed but not in memory yet. Its new signals are only stored."""
        load = self.loads.get(session_id)
        return load is not None and load.awaited and not self.model.holds(session_id)

    def live(self) -> LiveRows:
        """A session that is being loaded has its stored row, and no prompts or loops yet."""
        live = self.model.live()
        expand = self._database.large_values.expand_value
        live.pending[:] = [replace(row, input=expand(row.input)) for row in live.pending]
        for session_id, load in self.loads.items():
            if self.is_loading(session_id) and (row := load.stored_row) and row.state != "ended":
                live.sessions.append(row)
                live.sessions.sort(key=lambda row: (row.started_at, row.session_id))
        return live

    def load(self, session_ids: Iterable[str]) -> None:
        """Restore sessions from the database: short ones now, and long ones in the background."""
        wanted = set(session_ids)
        if missing := {session_id for session_id in wanted if session_id not in self._days}:
            self._load_missing(missing)
        for session_id in wanted & self.loads.keys():
            self.loads[session_id].awaited = True

    def mark_stale(self, session_ids: Collection[str], *, reread: bool) -> None:
        self.stale |= {id: reread or self.stale.get(id, False) for id in session_ids}
        self.batch.stale += (StaleSession(session_id, reread) for session_id in session_ids)

    def rebuild(self, session_id: str, reread: Reread | None) -> None:
        """Replace a stale session's rows, in the background. All its data must be committed."""
        if (days := self._days.get(session_id)) is None:
            with self._database.cursor() as cursor:
                days = lookups.session_days(cursor, [session_id]).get(session_id)
        if days:
            self._start(BackgroundLoad(session_id, rebuilds=True, reread=reread), days)
        del self.stale[session_id]

    def finish_loads(self, *, wait_s: float = 0) -> None:
        """Install the sessions whose background load has ended."""
        if wait_s:
            wait([load.future for load in self.loads.values()], wait_s, FIRST_COMPLETED)
        for load in [load for load in self.loads.values() if load.future.done()]:
            try:
                loaded = load.future.result()
            except INTERRUPTED:
                # The new snapshot may include signals that are not in the stored rows yet.
                load.rebuilds = True
                self._start(load, self._days[load.session_id])
            except Exception:
                self._abandon(load)
            else:
                self._finish(load, loaded)

    def cancel_loads(self) -> None:
        """Before the database closes. `finish_loads` starts them again."""
        for load in self.loads.values():
            load.future.cancel()

    def add_events(self, events: Sequence[tuple[Event, bytes]]) -> None:
        """Store events, each with its payload's text."""
        read = [
            (event, text, self._loader.shrink(self._loader.hook_signals(event), save=True))
            for event, text in events
        ]
        self.load(signals[0].session_id for _, _, signals in read if signals)
        for event, text, signals in read:
            self.batch.add_event(event, text)
            if signals:
                self._touch(signals[0].session_id, event.ts)
                if load := self.loads.get(signals[0].session_id):
                    load.hook_signals += signals
            for signal in signals:
                self._store(implied for implied in self._absorb(signal) if implied is not signal)
        self.keep(signals[0].session_id for _, _, signals in read if signals)

    def add_signals(self, signals: Sequence[Signal]) -> None:
        self.load({signal.session_id for signal in signals})
        for signal in self._loader.shrink(signals, save=True):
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
            self._loader.report_failure("deriving rows")
            self.mark_stale(self._in_batch, reread=False)
            self.broken = True
            return
        self.batch.change(changes.removed, changes.added)
        self._dirty |= bool(changes.added or changes.removed)
        if announce:
            self._changed.update((row_key(row), row) for row in changes.added)
        self._add_repositories(changes.added, announce=announce)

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
        # Imported and rebuilt rows reach the batch without `derive`.
        self._add_repositories(self.batch.added.values(), announce=False)
        self._reconcile_overlaps()
        for row in self.batch.added.values():
            # After the clock was set back, rows can lie on a day that has none of their signals.
            if type(row) is Session and row.session_id in self._days:
                self._touch(row.session_id, row.started_at)
        self._release_ended()
        batch, self.batch, self._in_batch = self.batch, Batch(), set()
        self._adopted_before, self._adopted = self._adopted, []
        return batch

    def _load_missing(self, missing: set[str]) -> None:
        with self._database.cursor() as cursor:
            days = lookups.session_days(cursor, missing)
            spans = {session_id: lookups.span_of(of) for session_id, of in days.items()}
            sizes = {id: lookups.session_size(cursor, id, span) for id, span in spans.items()}
            budget = QUICK_LOAD_ROWS
            for session_id in sorted(missing, key=lambda id: sizes.get(id, 0)):
                budget -= sizes.get(session_id, 0)
                rebuilds = session_id in self.stale or session_id in self._abandoned
                if span := spans.get(session_id):
                    if budget < 0:
                        self._start(BackgroundLoad(session_id, rebuilds=rebuilds), days[session_id])
                        continue
                    stored = self._loader.fetch(cursor, session_id, span)
                else:
                    stored = StoredSession(session_id)
                for adopted in (*self._adopted, *self._adopted_before):
                    if signals := adopted.signals.get(session_id):
                        stored.lines += signals.lines
                        days[session_id].update(day for of, day in adopted.days if of == session_id)
                self._days[session_id] = days[session_id]
                self._install(session_id, self._loader.restore(stored), rebuilds=rebuilds)

    def _start(self, load: BackgroundLoad, days: set[date]) -> None:
        load.start(self._database, self._loader, lookups.span_of(days), self._on_loaded)
        self.loads[load.session_id], self._days[load.session_id] = load, days
        self._last_signal_at.setdefault(load.session_id, EPOCH)
        # Events are stored meanwhile, so if the daemon is killed, the stored rows will lack them.
        self.batch.stale.append(StaleSession(load.session_id, False))
        self._dirty = True

    def _finish(self, load: BackgroundLoad, loaded: LoadedSession) -> None:
        session_id = load.session_id
        self.derive()
        del self.loads[session_id]
        if loaded.new_signals is not None:
            self.batch.reread[session_id] = lookups.span_of(self._days[session_id])
            self.batch.signals.pop(session_id, None)
            later = [(signal.ts, encode_signal(signal)) for signal in load.other_signals]
            for ts, encoded in (*loaded.new_signals, *later):
                self.batch.add_signal(session_id, ts, encoded)
                self._touch(session_id, ts)
        self._install(session_id, loaded, rebuilds=load.rebuilds)
        for signal in (*load.hook_signals, *load.other_signals):
            self._store(implied for implied in self._absorb(signal) if implied is not signal)
        self.derive()
        if session_id not in self.stale:
            self.batch.stale = [row for row in self.batch.stale if row.session_id != session_id]
            self.batch.up_to_date.append(session_id)

    def _abandon(self, load: BackgroundLoad) -> None:
        """The session keeps its rows, and stays in the stored queue for the next daemon to try."""
        self._loader.report_failure(f"loading session {load.session_id}")
        del self.loads[load.session_id]
        self._abandoned.add(load.session_id)
        self._dirty = True

    def _install(self, session_id: str, loaded: LoadedSession, *, rebuilds: bool) -> None:
        if (rebuilds or not loaded.complete) and (days := self._days[session_id]):
            if session_id in self._in_batch:
                rows = self.batch.added.items()
                self.batch.added = {key: row for key, row in rows if row.session_id != session_id}
            self.batch.rebuilt[session_id] = lookups.span_of(days)
            self.batch.change([], loaded.rows)
            self.batch.size += 800 * len(loaded.rows)
        self.model.merge(loaded.model)
        known = self._last_signal_at.get(session_id, EPOCH)
        self._last_signal_at[session_id] = max(known, loaded.last_signal_at)
        self._in_batch.add(session_id)
        self._dirty = True

    def _release_ended(self) -> None:
        """Every sealed batch must be committed, since loading reads only the database."""
        now = time.monotonic()
        in_use = self._in_batch.union(self.loads, *self._overlaps)
        for session_id in self._days.keys() - in_use:
            if self._keep_until.get(session_id, 0) < now and not self.model.needed(session_id):
                self.model.release(session_id)
                del self._days[session_id], self._last_signal_at[session_id]
                self._keep_until.pop(session_id, None)
                self._collect_at = min(self._collect_at, now + COLLECT_AFTER_S)
        # A released session's tables refer to each other, and a quiet daemon rarely collects.
        if now > self._collect_at:
            self._collect_at = math.inf
            gc.collect()

    def _add_repositories(self, rows: Iterable[Row], *, announce: bool) -> None:
        if found := list(find_repositories(rows)):
            self.add_signals(found)
            self.derive(announce=announce)

    def _reconcile_overlaps(self) -> None:
        self._overlaps |= overlapping_sessions(self._database, self.batch.added.values())
        self.load(session_id for pair in self._overlaps for session_id in pair)
        for first, second in sorted(self._overlaps):
            if first not in self.loads and second not in self.loads:
                self._overlaps.remove((first, second))
                try:
                    self._store(self.model.reconcile(first, second))
                except Exception:
                    self._loader.report_failure(f"comparing sessions {first} and {second}")
        self.derive(announce=False)

    def _absorb(self, signal: Signal) -> list[Signal]:
        """The signals to store. While a session is not loaded, they are stored unchecked."""
        if not self.model.holds(signal.session_id):
            return [signal]
        try:
            return self.model.absorb(signal)
        except Exception:
            self._loader.report_failure(f"a {type(signal).__name__} of session {signal.session_id}")
            return []

    def _store(self, signals: Iterable[Signal]) -> None:
        for signal in signals:
            self.batch.add_signal(signal.session_id, signal.ts, encode_signal(signal))
            self._touch(signal.session_id, signal.ts)
            if load := self.loads.get(signal.session_id):
                load.other_signals.append(signal)

    def _touch(self, session_id: str, ts: datetime) -> None:
        self._in_batch.add(session_id)
        if ts > self._last_signal_at[session_id]:
            self._last_signal_at[session_id] = ts
        if (day := ts.date()) not in self._days[session_id]:
            self._days[session_id].add(day)
            self.batch.days.append((session_id, day))
