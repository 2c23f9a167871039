"""The async interface through which routes and tasks use the recorder's thread."""

from __future__ import annotations

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import duckdb

from hookwatch.errors import DaemonUnavailable
from hookwatch.home.paths import Home
from hookwatch.live import Problem
from hookwatch_daemon.live import Update
from hookwatch_daemon.model import Signal
from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.batch_writer import BatchWriter
from hookwatch_daemon.recording.event_queue import EventQueue
from hookwatch_daemon.recording.jobs.job import Job
from hookwatch_daemon.recording.pipeline import Pipeline, RecorderContext
from hookwatch_daemon.recording.worker import Request, Worker
from hookwatch_daemon.settings import Settings
from hookwatch_daemon.sources.payloads import session_of
from hookwatch_daemon.sources.spool import Envelope, Spool
from hookwatch_daemon.store.database import Database

T = TypeVar("T")

LOADED_POLL_S = 0.05


class Recorder:
    def __init__(
        self,
        home: Home,
        database: Database,
        settings: Settings,
        problems: Problems,
        publish: Callable[[Update], None],
        fail: Callable[[Exception], None],
    ) -> None:
        """`publish` and `fail` are called on the recorder's thread."""
        self._home = home
        self.spool = Spool(home.spool)
        self.probes: dict[str, datetime] = {}
        self.refused = Counter[str]()
        self.queue = EventQueue(self.spool, problems)
        writer = BatchWriter(database, self.spool, problems, lambda: self._worker.has_work.set())
        self._context = RecorderContext(
            database,
            self.queue,
            writer,
            problems,
            settings,
            publish,
            self.probes,
            self.refused,
            lambda: self._worker.wake(),
        )
        self._worker: Worker = Worker(home, self._context, fail)
        self._thread = threading.Thread(target=self._worker.run, name="recorder", daemon=True)

    @property
    def policy(self) -> Policy:
        return self._worker.policy

    async def start(self) -> None:
        """Raises if the database is from a newer version. The thread retries other failures."""
        with suppress(duckdb.Error, OSError):
            await asyncio.to_thread(self._worker.open_database)
        self._thread.start()

    async def stop(self, timeout: float) -> None:
        self._context.stopping = True
        self._worker.wake()
        await asyncio.to_thread(self._thread.join, timeout)

    def offer(self, arrival: Envelope | str) -> None:
        """Queue an event, or the id of a spooled one, without waiting."""
        self.queue.offer(arrival)
        if not self._worker.has_work.is_set():
            self._worker.has_work.set()

    async def take(self, envelope: Envelope) -> None:
        """Return once the live rows reflect the event."""
        self.queue.offer(envelope)

        def catch_up(pipeline: Pipeline) -> None:
            pipeline.read_new()
            pipeline.publish()

        await self._ask(catch_up)
        if self._context.behind and (session_id := session_of(envelope)):
            await self._wait_until_loaded(session_id)

    async def signal(self, signal: Signal) -> None:
        """Return once the live rows reflect the signal. It is committed within a second."""

        def add(pipeline: Pipeline) -> None:
            pipeline.sessions.add_signals([signal])
            pipeline.publish()

        await self._ask(add)
        await self._wait_until_loaded(signal.session_id)

    async def _wait_until_loaded(self, session_id: str | None = None) -> None:
        """Wait for a long session, or for all, whose rows `settle` leaves incomplete."""
        while self._context.behind and session_id in (None, *self._context.behind):
            if self._context.stopping or self._context.problems.blocking():
                return
            await asyncio.sleep(LOADED_POLL_S)

    async def settle(self, *, long_sessions: bool = False) -> Problem | None:
        """Wait until everything received so far is stored. Returns the problem if it can't be.

        The rows of a session that is still being loaded are waited for only with `long_sessions`.
        """

        def store_all(pipeline: Pipeline) -> None:
            pipeline.sweep(thorough=True)
            pipeline.publish()
            pipeline.commit(now=True)
            pipeline.publish()
            self._context.problems.clear("database")

        try:
            await self._ask(store_all)
            if long_sessions and self._context.behind:
                await self._wait_until_loaded()
                await self._ask(store_all)
        except DaemonUnavailable:
            if problem := self._context.problems.blocking():
                return problem
            raise
        return None

    async def exclusive(self, work: Callable[[Path], T]) -> T:
        """Commit, close the database and run `work` on its file. New events wait in the spool."""
        outcome = Future[T]()

        def run(pipeline: Pipeline) -> None:
            self._worker.close_database(pipeline)
            try:
                outcome.set_result(work(self._home.database))
            except Exception as error:
                outcome.set_exception(error)

        await self._ask(run)
        await self.settle()
        return outcome.result()

    def begin(self, job: Job) -> asyncio.Future[None]:
        self._worker.jobs.append(job)
        self._worker.wake()
        return asyncio.wrap_future(job.done)

    async def _ask(self, run: Callable[[Pipeline], None]) -> None:
        if self._context.stopping:
            raise DaemonUnavailable("the daemon is stopping")
        request = Request(run)
        self._worker.requests.append(request)
        self._worker.wake()
        await asyncio.wrap_future(request.done)
