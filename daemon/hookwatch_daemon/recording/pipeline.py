"""Move events and transcript lines from the sources, through the model, to the writer."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hookwatch.events import Event, event_time
from hookwatch.home.config import Config
from hookwatch.home.paths import claude_folder
from hookwatch.live import Problem
from hookwatch.output.text import count
from hookwatch_daemon import adapters
from hookwatch_daemon.live import Update
from hookwatch_daemon.model import ProcessExited, Watch
from hookwatch_daemon.privacy import Policy, load_forgotten
from hookwatch_daemon.privacy.scrub import MAX_CANDIDATES, UNCHECKED
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.batch_writer import BatchWriter
from hookwatch_daemon.recording.event_queue import EventQueue
from hookwatch_daemon.recording.session_cache import SessionCache
from hookwatch_daemon.recording.transcript_follower import TranscriptFollower
from hookwatch_daemon.recording.transcript_reader import TranscriptReader
from hookwatch_daemon.settings import Settings
from hookwatch_daemon.sources.payloads import (
    NOT_UTF8,
    TOO_DEEP,
    TOO_LARGE,
    probe_token,
    read_event,
    read_mod_signals,
)
from hookwatch_daemon.sources.processes import Processes
from hookwatch_daemon.sources.spool import Envelope
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.batch import Batch
from hookwatch_daemon.store.database import Database

log = logging.getLogger(__name__)

# Committing this rarely is safe, because the spool keeps each event until it is committed.
COMMIT_INTERVAL_S = 1.0
BATCH_BYTES = 16 << 20
# While the queue has events older than this, the live rows are out of date and not published.
MAX_LAG = timedelta(seconds=3)
LIMITS = {TOO_LARGE: "payload size", TOO_DEEP: "JSON depth", NOT_UTF8: "text encoding"}
_REFUSED = "refused: "
_REMEMBERED_PROBES = 100


class Halt(Exception):
    """The daemon is stopping or the config has changed, so a long step must end early."""


@dataclass(slots=True)
class RecorderContext:
    """The objects that are kept when the pipeline is replaced."""

    database: Database
    queue: EventQueue
    writer: BatchWriter
    problems: Problems
    settings: Settings
    publish: Callable[[Update], None]
    probes: dict[str, datetime]
    refused: Counter[str]
    # Makes the recorder's thread take a step now.
    wake: Callable[[], None]
    # The sessions whose published rows are incomplete, as they are still being loaded or read.
    behind: frozenset[str] = frozenset()
    stopping: bool = False


class Pipeline:
    def __init__(self, context: RecorderContext, config: Config) -> None:
        self._context = context
        self.config = config
        with context.database.cursor() as cursor:
            self.forgotten = load_forgotten(cursor)
            facts = lookups.facts(cursor)
        for name, value in facts.items():
            if name.startswith(_REFUSED):
                context.refused[name.removeprefix(_REFUSED)] = int(value)
        self.database = context.database
        self.sessions = SessionCache(
            context.database, config.prices, context.problems, context.wake
        )
        self.reader = TranscriptReader(
            context.database, self.sessions, Policy(config.privacy, self.forgotten)
        )
        self.follower = TranscriptFollower(self.sessions, self.reader, context.problems)
        self._processes = Processes()
        self._unpublished: list[Event] = []
        self._sealed_at = 0.0
        # False until the first sweep has read what happened while the daemon was not running.
        self._caught_up = False
        self._shown = False

    @property
    def policy(self) -> Policy:
        return self.reader.policy

    def configure(self, config: Config) -> None:
        """Apply an edited config. No session is loaded again for it."""
        if (config.privacy, config.prices) != (self.config.privacy, self.config.prices):
            self.commit(now=True)
        if config.privacy != self.config.privacy:
            self.reader.set_policy(Policy(config.privacy, self.forgotten))
        if config.prices != self.config.prices:
            self.sessions.model.set_prices(config.prices)
        self.config = config

    def read_new(self) -> None:
        """Record the queued events, and read the files that are known to have changed."""
        self.sessions.finish_loads()
        self._drain(scan=False)
        self._read_files(self.follower.read_dirty())

    def sweep(self, *, thorough: bool) -> None:
        """Poll the spool, the followed files and the processes, in case a change was missed."""
        self.sessions.finish_loads()
        self._drain(scan=True)
        self._add_running_sessions()
        self.sessions.derive()
        dead = self._processes.dead(self.sessions.model.watched())
        if dead:
            # A process may have spooled its last events after the scan above.
            self._drain(scan=True)
        self._read_files(self.follower.poll(thorough=thorough or bool(dead)))
        if dead:
            self.sessions.derive()
            watched = {(watch.session_id, watch.pid) for watch in self.sessions.model.watched()}
            for watch, just_now in dead:
                still_live = (watch.session_id, watch.pid) in watched
                if still_live and watch.session_id not in self.follower.behind:
                    self.end_process(watch, just_now=just_now)
        self.follower.drop_ended()
        self._caught_up = True

    def _add_running_sessions(self) -> None:
        """Follow the sessions that were running before the install, and have fired no hook yet."""
        known = {str(watch.pid) for watch in self.sessions.model.watched()}
        for found in adapters.find_running(
            claude_folder(), self._context.settings.home.shim, known
        ):
            session_id, context = found.session_id, found.context
            if (
                not self.follower.follows(session_id)
                and context.pid
                and self._processes.is_alive(Watch.of(found, None), context.pid)
                and self.reader.policy.scrub_for(session_id, found.ts, context.cwd)
            ):
                self.sessions.add_signals([found])
                self.follower.follow(session_id, context.transcript_path)

    def end_process(self, watch: Watch, *, just_now: bool) -> None:
        """Record an exit. If its time is unknown, use that of the session's last signal."""
        now = datetime.now(UTC)
        # If the clock was set back, earlier signals can have times later than now.
        ts = now if just_now else min(now, self.sessions.last_signal_at(watch.session_id))
        ts = max(ts, watch.seen_at) + timedelta(microseconds=1)
        self.sessions.add_signals([ProcessExited(watch.session_id, ts, watch.pid)])

    def record(self, chunk: Sequence[Envelope], maybe_stored: Sequence[str]) -> list[Event]:
        """Add events to the batch, unless stored or excluded. Returns those that were added."""
        stored: set[str] = set()
        if maybe_stored:
            with self.database.cursor() as cursor:
                stored = lookups.stored_ids(cursor, maybe_stored)
        events, from_mod, passed = [], [], []
        for envelope in chunk:
            if token := probe_token(envelope):
                self._note_probe(token, event_time(envelope.id))
            elif (signals := read_mod_signals(envelope, self.policy)) is not None:
                from_mod += signals
            elif envelope.id not in stored and (read := read_event(envelope, self.policy)):
                events.append(read)
                if limit := _limit_passed(envelope, *read):
                    passed.append(limit)
        self.sessions.add_events(events)
        self.sessions.add_signals(from_mod)
        for limit in passed:
            self._context.refused[limit] += 1
            self.sessions.batch.facts[_REFUSED + limit] = str(self._context.refused[limit])
        return [event for event, _ in events]

    def publish(self) -> None:
        self.sessions.derive()
        events, self._unpublished = self._unpublished, []
        changed = self.sessions.take_changed() if self._caught_up else []
        show = self._caught_up and (self.sessions.take_dirty() or not self._shown)
        if show or events:
            self._context.publish(Update(self.sessions.live() if show else None, changed, events))
            self._shown |= show
        self._report_behind()

    def commit(self, *, now: bool = False) -> None:
        """Pass the batch to the writer if it is due. With `now`, wait until it is stored."""
        full = self.sessions.batch.size > BATCH_BYTES
        if not self._collect(block=now or full):
            return
        if now or full or time.monotonic() - self._sealed_at > COMMIT_INTERVAL_S:
            self.follower.save()
            if batch := self.sessions.seal():
                self._context.writer.start(batch)
                self._sealed_at = time.monotonic()
                self._collect(block=now)

    def uncommitted(self) -> list[Batch]:
        return [batch for batch in (self._context.writer.batch, self.sessions.batch) if batch]

    def _report_behind(self) -> None:
        loading = filter(self.sessions.is_loading, self.sessions.loads)
        behind = frozenset((*loading, *self.follower.behind))
        if behind == self._context.behind:
            return
        self._context.behind = behind
        if live := sum(map(self.follower.follows, behind)):
            message = f"still loading {count(live, 'session')}"
            fix = "Their states and prompts may be out of date until that ends."
            self._context.problems.report(Problem("loading", "warning", message, fix))
        else:
            self._context.problems.clear("loading")

    def _collect(self, *, block: bool) -> bool:
        """Check on the writer's batch. Returns whether the writer can take another."""
        if batch := self._context.writer.collect(block=block):
            self._context.queue.committed(batch.spooled)
        return self._context.writer.batch is None

    def _drain(self, *, scan: bool) -> None:
        queue = self._context.queue
        newest = queue.gather(scan=scan)
        while queue.has_up_to(newest):
            if self._context.settings.has_changed():
                raise Halt
            if self.sessions.batch.size > BATCH_BYTES:
                self.commit()
            chunk, maybe_stored = queue.next_chunk()
            try:
                events = self.record(chunk, maybe_stored)
            except BaseException:
                queue.put_back(chunk)
                raise
            self.sessions.batch.spooled += (envelope.id for envelope in chunk)
            self._unpublished += events
            for event in events:
                if (
                    event.session_id
                    and self.sessions.contains(event.session_id)
                    and not event.fault
                ):
                    self.follower.note(event)
            if queue.has_up_to(newest):
                if chunk and datetime.now(UTC) - event_time(chunk[-1].id) > MAX_LAG:
                    self._caught_up = False
                self._flush()
                for _ in self.follower.read_ended():
                    self._flush()

    def _read_files(self, slices: Iterator[None]) -> None:
        for _ in slices:
            self._drain(scan=False)
            self._flush()

    def _flush(self) -> None:
        """Publish and commit in the middle of a long step, and end it if the daemon stops."""
        self.publish()
        self.commit()
        if self._context.stopping:
            raise Halt

    def _note_probe(self, token: str, ts: datetime) -> None:
        probes = self._context.probes
        probes[token] = ts
        if len(probes) > _REMEMBERED_PROBES:
            del probes[next(iter(probes))]


def _limit_passed(envelope: Envelope, event: Event, masked: bytes) -> str | None:
    if event.fault in LIMITS:
        return LIMITS[event.fault]
    # Masking can't hit its limit on a smaller payload, which must be quoting the marker.
    if len(envelope.stdin) > MAX_CANDIDATES and UNCHECKED.encode() in masked:
        return "masking"
    return None
