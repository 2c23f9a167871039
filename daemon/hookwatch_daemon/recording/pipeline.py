"""The steps from sources to store, for one open database, one config and one policy."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hookwatch.events import Event, event_time
from hookwatch.home.config import Config
from hookwatch_daemon.live import Update
from hookwatch_daemon.model import ProcessExited, Watch
from hookwatch_daemon.privacy import Policy, load_forgotten
from hookwatch_daemon.privacy.scrub import MAX_CANDIDATES, UNCHECKED
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.batch_writer import BatchWriter
from hookwatch_daemon.recording.event_queue import EventQueue
from hookwatch_daemon.recording.jobs.import_workers import Rules
from hookwatch_daemon.recording.session_cache import SessionCache
from hookwatch_daemon.recording.transcript_follower import TranscriptFollower
from hookwatch_daemon.recording.transcript_reader import TranscriptReader
from hookwatch_daemon.settings import Settings
from hookwatch_daemon.sources.payloads import TOO_DEEP, TOO_LARGE, probe_token, read_event
from hookwatch_daemon.sources.processes import Processes
from hookwatch_daemon.sources.spool import Envelope
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.batch import Batch
from hookwatch_daemon.store.database import Database

log = logging.getLogger(__name__)

# The spool holds events until they are committed, so few large commits risk nothing.
COMMIT_INTERVAL_S = 1.0
BATCH_BYTES = 16 << 20
# While older events than this wait, the model's state is history and is not shown.
BEHIND = timedelta(seconds=3)
LIMITS = {TOO_LARGE: "payload size", TOO_DEEP: "JSON depth"}
_REFUSED = "refused: "
_REMEMBERED_PROBES = 100


class Halt(Exception):
    """The daemon is stopping or the config has changed, so a long step must end early."""


@dataclass(slots=True)
class RecorderContext:
    """What outlives a pipeline."""

    database: Database
    intake: EventQueue
    committer: BatchWriter
    problems: Problems
    settings: Settings
    publish: Callable[[Update], None]
    probes: dict[str, datetime]
    refused: Counter[str]
    stopping: bool = False


class Pipeline:
    def __init__(self, parts: RecorderContext, config: Config) -> None:
        self._parts = parts
        self.config = config
        with parts.database.cursor() as cursor:
            self.rules = Rules(config.privacy, load_forgotten(cursor), config.prices)
            followed = lookups.followed_sessions(cursor)
            self.facts = lookups.facts(cursor)
        for name, value in self.facts.items():
            if name.startswith(_REFUSED):
                parts.refused[name.removeprefix(_REFUSED)] = int(value)
        self.policy = Policy(config.privacy, self.rules.forgotten)
        self.database = parts.database
        self.ledger = SessionCache(parts.database, config.prices, parts.problems)
        self.reading = TranscriptReader(parts.database, self.ledger, self.policy)
        self.follower = TranscriptFollower(self.ledger, self.reading, self.policy, parts.problems)
        self.follower.resume(followed)
        self._processes = Processes()
        self._fresh: list[Event] = []
        self._sealed_at = 0.0
        # Until the first sweep, nothing is known of what happened while the daemon was away.
        self._current = False
        self._shown = False

    def take_news(self) -> None:
        """What the socket and the file notifications have brought."""
        self._drain(scan=False)
        self._read_files()

    def sweep(self, *, thorough: bool) -> None:
        """Look at every source, whether or not it said that it had news."""
        self._drain(scan=True)
        self.ledger.derive()
        dead = self._processes.dead(self.ledger.model.watched())
        if dead:
            # Its last events may have come between the scan and its death.
            self._drain(scan=True)
        self._read_files(everyone=True, thorough=thorough or bool(dead))
        if dead:
            self.ledger.derive()
            watched = {watch.session_id: watch.pid for watch in self.ledger.model.watched()}
            for watch, just_now in dead:
                if watched.get(watch.session_id) == watch.pid:
                    self.end_process(watch, just_now=just_now)
        self.follower.let_go()
        self._current = True

    def end_process(self, watch: Watch, *, just_now: bool) -> None:
        """An exit that nobody saw is dated to the session's last sign of life."""
        ts = self.ledger.last_signal_at(watch.session_id) + timedelta(microseconds=1)
        ts = max(ts, datetime.now(UTC)) if just_now else ts
        self.ledger.add_signals([ProcessExited(watch.session_id, ts, watch.pid)])

    def record(self, lot: Sequence[Envelope], doubtful: Sequence[str]) -> list[Event]:
        """Add events to the batch, unless stored or excluded. Returns those that were added."""
        stored: set[str] = set()
        if doubtful:
            with self.database.cursor() as cursor:
                stored = lookups.stored_ids(cursor, doubtful)
        events, passed = [], []
        for envelope in lot:
            if token := probe_token(envelope):
                self._note_probe(token, event_time(envelope.id))
            elif envelope.id not in stored and (read := read_event(envelope, self.policy)):
                events.append(read)
                if limit := _limit_passed(envelope, *read):
                    passed.append(limit)
        self.ledger.add_events(events)
        for limit in passed:
            self._parts.refused[limit] += 1
            self.ledger.batch.facts[_REFUSED + limit] = str(self._parts.refused[limit])
        return [event for event, _ in events]

    def publish(self) -> None:
        self.ledger.derive()
        events, self._fresh = self._fresh, []
        changed = self.ledger.take_changed() if self._current else []
        news = self._current and (self.ledger.take_stirred() or not self._shown)
        if news or events:
            self._parts.publish(Update(self.ledger.model.live() if news else None, changed, events))
            self._shown |= news

    def commit(self, *, now: bool = False) -> None:
        """Pass the batch to the writer if it is due. With `now`, wait until it is stored."""
        full = self.ledger.batch.size > BATCH_BYTES
        if not self._collect(block=now or full):
            return
        if now or full or time.monotonic() - self._sealed_at > COMMIT_INTERVAL_S:
            self.follower.save()
            if batch := self.ledger.seal():
                self._parts.committer.start(batch)
                self._sealed_at = time.monotonic()
                self._collect(block=now)

    def uncommitted(self) -> list[Batch]:
        return [batch for batch in (self._parts.committer.batch, self.ledger.batch) if batch]

    def _collect(self, *, block: bool) -> bool:
        """Whether the writer is free."""
        if batch := self._parts.committer.collect(block=block):
            self._parts.intake.committed(batch.spooled)
        return self._parts.committer.batch is None

    def _drain(self, *, scan: bool) -> None:
        intake = self._parts.intake
        newest = intake.gather(scan=scan)
        while intake.has_up_to(newest):
            if self._parts.settings.has_changed():
                raise Halt
            if self.ledger.batch.size > BATCH_BYTES:
                self.commit()
            lot, doubtful = intake.next_lot()
            try:
                events = self.record(lot, doubtful)
            except BaseException:
                intake.put_back(lot)
                raise
            self.ledger.batch.spooled += (envelope.id for envelope in lot)
            self._fresh += events
            for event in events:
                if (
                    event.session_id
                    and self.ledger.model.holds(event.session_id)
                    and not event.fault
                ):
                    self.follower.note(event)
            if intake.has_up_to(newest):
                if lot and datetime.now(UTC) - event_time(lot[-1].id) > BEHIND:
                    self._current = False
                self._pause()
                for _ in self.follower.read_ended():
                    self._pause()

    def _read_files(self, *, everyone: bool = False, thorough: bool = True) -> None:
        for _ in self.follower.read(everyone=everyone, thorough=thorough):
            self._drain(scan=False)
            self._pause()

    def _pause(self) -> None:
        """Between the parts of a long step."""
        self.publish()
        self.commit()
        if self._parts.stopping:
            raise Halt

    def _note_probe(self, token: str, ts: datetime) -> None:
        probes = self._parts.probes
        probes[token] = ts
        if len(probes) > _REMEMBERED_PROBES:
            del probes[next(iter(probes))]


def _limit_passed(envelope: Envelope, event: Event, masked: bytes) -> str | None:
    if event.fault in LIMITS:
        return LIMITS[event.fault]
    # A smaller payload can only be quoting the marker.
    if len(envelope.stdin) > MAX_CANDIDATES and UNCHECKED.encode() in masked:
        return "masking"
    return None
