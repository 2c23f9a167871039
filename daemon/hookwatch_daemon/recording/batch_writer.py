"""Commit batches in a thread of their own, so that a checkpoint never holds up the model."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from hookwatch.live import Problem
from hookwatch.output.text import count
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.sources.spool import Spool
from hookwatch_daemon.store import writer
from hookwatch_daemon.store.batch import Batch
from hookwatch_daemon.store.database import Database, DatabaseGone

log = logging.getLogger(__name__)


class BatchWriter:
    """Holds at most one batch, until it is committed or dropped."""

    def __init__(
        self, database: Database, spool: Spool, problems: Problems, on_done: Callable[[], None]
    ) -> None:
        self._database = database
        self._spool = spool
        self._problems = problems
        self._on_done = on_done
        self._thread = ThreadPoolExecutor(1, "writer")
        self._running: Future[None] | None = None
        self._failed = False
        self.batch: Batch | None = None

    def start(self, batch: Batch) -> None:
        self.batch, self._failed = batch, False
        self._submit(batch)

    def collect(self, *, block: bool) -> Batch | None:
        """The batch, once committed. If the commit failed, raise; the next call retries."""
        if self.batch is None:
            return None
        running = self._running or self._submit(self.batch)
        if not block and not running.done():
            return None
        self._running = None
        try:
            running.result()
        except Exception:
            self._failed = True
            raise
        batch, self.batch = self.batch, None
        return batch

    def wait(self) -> None:
        """Wait until the thread no longer uses the database."""
        if self._running is not None:
            wait([self._running])

    def drop(self) -> None:
        self.wait()
        self.batch = self._running = None

    def _submit(self, batch: Batch) -> Future[None]:
        self._running = self._thread.submit(self._commit, batch, self._failed)
        self._running.add_done_callback(lambda _: self._on_done())
        return self._running

    def _commit(self, batch: Batch, is_retry: bool) -> None:
        self._check_in_place()
        if is_retry:
            writer.prepare_retry(self._database, batch)
        if rejected := writer.commit(self._database, batch):
            message = f"the database rejected {count(rejected, 'derived row')}; the events are kept"
            self._problems.notice("rejected", message, "Please report it, with daemon.log.")
        self._check_in_place()
        try:
            for event_id in batch.spooled:
                self._spool.delete(event_id)
        except OSError as error:
            message = f"can't delete stored events from the spool: {error.strerror}"
            problem = Problem("spool", "warning", message, f"Check {error.filename}.")
            self._problems.report(problem, for_s=5)

    def _check_in_place(self) -> None:
        if not self._database.is_in_place():
            raise DatabaseGone
