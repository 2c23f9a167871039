"""The recorder's thread: runs the pipeline, serves requests, and recovers from failures."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import duckdb
import psutil

from hookwatch.errors import DaemonUnavailable
from hookwatch.home.paths import Home
from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.recording import database_errors
from hookwatch_daemon.recording.jobs.job import Job
from hookwatch_daemon.recording.jobs.rebuild import Rebuild
from hookwatch_daemon.recording.pipeline import Halt, Pipeline, RecorderContext
from hookwatch_daemon.sources.file_notifications import FileNotifications
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.database import DatabaseGone, NewerDatabase

log = logging.getLogger(__name__)

SWEEP_INTERVAL_S = 1.0
# The shortest time between two steps. Under load, one step then handles many events.
STEP_INTERVAL_S = 0.025
RETRY_INTERVAL_S = 1.0
QUICK_RETRIES = 2


@dataclass(slots=True)
class Request:
    """A function to run on the recorder's thread. It is retried if the database fails."""

    run: Callable[[Pipeline], Any]
    done: Future[Any] = field(default_factory=Future)
    made_at: float = field(default_factory=time.monotonic)


class Worker:
    def __init__(
        self, home: Home, context: RecorderContext, fail: Callable[[Exception], None]
    ) -> None:
        self._home = home
        self._context = context
        self._settings = context.settings
        self._fail = fail
        self._pipeline: Pipeline | None = None
        self._notifications = FileNotifications(self._on_file_change)
        self._changed_files: deque[set[str]] = deque()
        self._rebuild = Rebuild(context.problems)
        self._memory_mb = 0
        self._memory_factor = 1
        self._failures = 0
        self._swept_at = self._stepped_at = -math.inf
        self.has_work = threading.Event()
        self.urgent = threading.Event()
        self.requests: deque[Request] = deque()
        self.jobs: deque[Job] = deque()
        self.policy = Policy(context.settings.config.privacy)

    def wake(self) -> None:
        self.urgent.set()
        self.has_work.set()

    def run(self) -> None:
        while not self._context.stopping:
            try:
                self._step()
                self._failures = 0
            except Halt:
                continue
            except Exception as error:
                with suppress(Halt):
                    self._recover(error)
            self._wait_for_work()
        self._finish()

    def open_database(self) -> None:
        self._memory_mb = self._settings.config.sql.memory_mb
        database_errors.open_database(
            self._home, self._context.database, self._memory_mb * self._memory_factor
        )
        database_errors.note_damaged_databases(self._home, self._context.problems)

    def close_database(self, pipeline: Pipeline) -> None:
        """Commit and close, so that `forget` can rewrite the file. The next step reopens it."""
        pipeline.sweep(thorough=True)
        pipeline.commit(now=True)
        self._close()
        self._pipeline = None

    def _step(self) -> None:
        self._stepped_at = time.monotonic()
        pipeline = self._prepare()
        if pipeline is None:
            self._reject_requests()
            return
        while self._changed_files:
            pipeline.follower.mark_dirty(self._changed_files.popleft())
        if self._stepped_at - self._swept_at >= SWEEP_INTERVAL_S:
            if not self._context.database.is_in_place():
                raise DatabaseGone
            pipeline.sweep(thorough=False)
            self._notifications.watch(pipeline.follower.folders())
            self._swept_at = self._stepped_at
        else:
            pipeline.read_new()
        pipeline.publish()
        for _ in range(len(self.requests)):
            self._serve(pipeline, self.requests[0])
            self.requests.popleft()
            if self._pipeline is None:
                self.wake()
                return
        if self.jobs:
            self._advance(pipeline, self.jobs[0])
        else:
            self._rebuild.step(pipeline)
        self._rebuild.report(pipeline)
        pipeline.commit(now="database" in self._context.problems)
        self._context.problems.clear("database")

    def _prepare(self) -> Pipeline | None:
        """A pipeline for the current config. None while the config is invalid."""
        self._settings.refresh()
        config, pipeline = self._settings.config, self._pipeline
        if not self._context.database.is_open:
            self.open_database()
        if not self._settings.valid:
            if pipeline is not None:
                pipeline.commit(now=True)
            self._context.problems.clear("database")
            return None
        if pipeline is not None and pipeline.sessions.broken:
            pipeline.commit(now=True)
            pipeline.sessions.cancel_loads()
            self._pipeline = pipeline = None
        if self._memory_mb != config.sql.memory_mb:
            self._close()
            return self._prepare()
        if pipeline is None:
            pipeline = Pipeline(self._context, config)
            # First, so that the stale ones among the followed sessions get new rows as they load.
            self._rebuild.plan(pipeline)
            with pipeline.database.cursor() as cursor:
                followed = lookups.followed_sessions(cursor)
            pipeline.follower.resume(followed)
            self._pipeline, self._swept_at = pipeline, -math.inf
        elif pipeline.config != config:
            pipeline.configure(config)
            self._rebuild.plan(pipeline)
            self._swept_at = -math.inf
        self.policy = pipeline.policy
        return pipeline

    def _serve(self, pipeline: Pipeline, request: Request) -> None:
        if not request.done.cancelled():
            result = request.run(pipeline)
            with suppress(InvalidStateError):
                request.done.set_result(result)

    def _advance(self, pipeline: Pipeline, job: Job) -> None:
        more = not job.done.cancelled() and job.step(pipeline)
        pipeline.sessions.derive(announce=False)
        pipeline.publish()
        if not more:
            job.close()
            pipeline.commit(now=True)
            self.jobs.remove(job)
            with suppress(InvalidStateError):
                job.done.set_result(None)

    def _wait_for_work(self) -> None:
        if self._failures > QUICK_RETRIES:
            self.urgent.wait(RETRY_INTERVAL_S)
        elif not (self._failures or (self._settings.valid and self._has_long_work())):
            until_sweep = self._swept_at + SWEEP_INTERVAL_S - time.monotonic()
            self.has_work.wait(max(0, until_sweep) if self._settings.valid else RETRY_INTERVAL_S)
            self.urgent.wait(self._stepped_at + STEP_INTERVAL_S - time.monotonic())
        self.has_work.clear()
        self.urgent.clear()

    def _has_long_work(self) -> bool:
        return bool(self.jobs or (self._pipeline and self._pipeline.follower.behind))

    def _recover(self, error: Exception) -> None:
        """Prepare a retry. Batches and the model are kept, unless the database file is lost."""
        context = self._context
        self._failures += 1
        if self._failures <= QUICK_RETRIES and "database" not in context.problems:
            log.error("a step failed and will be tried again", exc_info=error)
        if isinstance(error, NewerDatabase) or not self._home.lock.exists():
            context.stopping = True
            self._fail(error)
            return
        context.writer.wait()
        problem = database_errors.describe(error, self._home)
        persistent = self._failures > QUICK_RETRIES
        try:
            if isinstance(error, DatabaseGone) or (
                persistent and context.database.is_damage(error)
            ):
                self._start_over(error)
                return
            if self._failures > 1 and "Out of Memory" in str(error) and self._can_double_memory():
                # DuckDB unpacks 2,048 payloads at once, which is a lot where many are huge.
                self._memory_factor *= 2
                self._failures = 1
                self._close()
                return
            if isinstance(error, duckdb.OutOfMemoryException):
                context.database.interrupt_readers()
                time.sleep(0.05)
            elif isinstance(error, duckdb.FatalException | duckdb.InternalException):
                self._close()
        except OSError as second:
            problem = database_errors.describe(second, self._home)
        if persistent:
            context.problems.report(problem)
            if not context.database.is_open:
                context.database.close(problem.with_fix)
            # Newer requests are left for the next step, which can still update the live rows.
            self._reject_requests(made_before=self._stepped_at)

    def _can_double_memory(self) -> bool:
        return (2 * self._memory_factor * self._memory_mb << 20) < psutil.virtual_memory().total / 2

    def _start_over(self, error: Exception) -> None:
        self._close()
        self._pipeline = None
        self._context.writer.drop()
        self._context.queue.forget_uncommitted()
        self._end_jobs("the database was lost during this work; try again")
        if isinstance(error, DatabaseGone):
            self._context.problems.notice("gone", f"{self._home.database} was deleted or replaced")
        elif self._home.database.exists():
            self._context.database.set_aside()

    def _close(self) -> None:
        if self._pipeline is not None:
            self._pipeline.sessions.cancel_loads()
        if not self._context.database.close():
            self._context.stopping = True
            self._fail(DaemonUnavailable("a query would not let go of the database"))
            raise Halt

    def _reject_requests(self, made_before: float = math.inf) -> None:
        problem = self._context.problems.blocking()
        reason = problem.with_fix if problem else "the daemon is stopping"
        while self.requests and self.requests[0].made_at < made_before:
            _refuse(self.requests.popleft().done, reason)
        self._end_jobs(reason)

    def _end_jobs(self, reason: str) -> None:
        while self.jobs:
            job = self.jobs.popleft()
            job.close()
            _refuse(job.done, reason)

    def _finish(self) -> None:
        """Commit the last batch. If that fails, the next daemon reads the same input again."""
        try:
            if self._pipeline is not None and self._context.database.is_open:
                if self._settings.valid:
                    with suppress(Halt):
                        self._pipeline.read_new()
                self._pipeline.commit(now=True)
        except Exception:
            log.exception("the last batch was not committed")
        self._reject_requests()
        self._notifications.watch(())
        if self._pipeline is not None:
            self._pipeline.sessions.cancel_loads()
        self._context.writer.wait()
        self._context.database.close("the daemon is stopping")

    def _on_file_change(self, paths: set[str]) -> None:
        self._changed_files.append(paths)
        self.has_work.set()


def _refuse(done: Future[Any], reason: str) -> None:
    with suppress(InvalidStateError):
        done.set_exception(DaemonUnavailable(reason))
