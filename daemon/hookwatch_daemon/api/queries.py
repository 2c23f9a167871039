"""Give each query a thread, and stop it when it takes too much time or memory.

DuckDB's own memory limit is not a hard one, and some functions ignore an interrupt. The only
way to end those is a restart, which loses nothing because events wait in the spool.
"""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from contextlib import closing, suppress

import duckdb
import psutil

from hookwatch.errors import HookwatchError, QueryError
from hookwatch_daemon.recording import database_errors as recovery
from hookwatch_daemon.services import Services
from hookwatch_daemon.store.query import Query, ResultTooLarge, answer

log = logging.getLogger(__name__)

MAX_RUNNING = 32
CHECK_INTERVAL_S = 0.025
CANCEL_GRACE_S = 5.0
# An unread result keeps its transaction open, for example in a pager left overnight.
MAX_UNREAD_S = 1800.0
# Time for the error message to reach the user before the restart closes the connection.
RESTART_DELAY_S = 0.05
CHUNKS_AHEAD = 4
# DuckDB may rightly use all of sql.memory_mb, so the ceiling lies above it.
CEILING_FACTOR = 1.5
PREEMPTED = (
    "the query was cancelled because the daemon needed the database or its memory; try again"
)
# The exact error types of damaged storage. A bad checksum raises the base class.
_FROM_STORAGE = (duckdb.Error, duckdb.IOException, duckdb.SerializationException)


class Queries:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._running: dict[RunningQuery, asyncio.Task[None]] = {}
        self._process = psutil.Process()

    def start(self, query: Query, timeout: float | None) -> RunningQuery:
        if len(self._running) >= MAX_RUNNING:
            raise QueryError(f"{MAX_RUNNING} queries are running or unread; finish one first")
        limits = self._services.config.sql
        ceiling = self._process.memory_info().rss + int(CEILING_FACTOR * (limits.memory_mb << 20))
        run = RunningQuery(self._services, query)
        task = asyncio.create_task(self._supervise(run, timeout or limits.timeout_s, ceiling))
        self._running[run] = task
        return run

    async def _supervise(self, run: RunningQuery, timeout: float, ceiling: int) -> None:
        """A task of its own, because it must outlive a request whose peer has gone."""
        try:
            while not await run.ends_within(CHECK_INTERVAL_S):
                if reason := self._check(run, timeout, ceiling):
                    await self._restart(reason)
                    return
            if isinstance(run.failure, ResultTooLarge):
                self._services.recorder.refused["result size"] += 1
            if isinstance(run.failure, DatabaseInvalidated):
                await self._restart("DuckDB had invalidated the open database")
        finally:
            del self._running[run]

    def _check(self, run: RunningQuery, timeout: float, ceiling: int) -> str | None:
        """Cancel the query if it is over a limit. Returns a reason if the daemon must restart."""
        if run.unread_s and not self._services.database.is_open:
            run.cancel(PREEMPTED)
        elif run.unread_s > MAX_UNREAD_S:
            run.cancel(f"the result was left unread for {MAX_UNREAD_S / 60:.0f} minutes")
        elif run.busy_s > timeout:
            run.cancel(
                f"the query was cancelled at its timeout of {timeout:g} s; "
                "raise it with --timeout, or sql.timeout_s in config.toml"
            )
        if not run.unread_s and self._process.memory_info().rss > ceiling:
            limit = CEILING_FACTOR * self._services.config.sql.memory_mb
            return (
                f"a query passed the memory ceiling of {limit:,.0f} MB "
                f"({CEILING_FACTOR:g} times sql.memory_mb)"
            )
        if run.cancelled_at is not None:
            # Repeat it: DuckDB ignores an interrupt between two statements.
            run.interrupt()
            if time.monotonic() - run.cancelled_at > CANCEL_GRACE_S:
                return f"a query ignored its cancel for {CANCEL_GRACE_S:g} s"
        return None

    async def _restart(self, reason: str) -> None:
        for run in self._running:
            run.fail(f"{reason}, so the daemon is restarting; no event is lost")
        await asyncio.sleep(RESTART_DELAY_S)
        # Don't wait for the query to end: it would only take more memory meanwhile.
        self._services.database.readers_grace_s = 0
        self._services.restart(reason)


class DatabaseInvalidated(QueryError):
    pass


class RunningQuery:
    """One query in its thread, which stays a few chunks ahead of the reader."""

    def __init__(self, services: Services, query: Query) -> None:
        self.cancelled_at: float | None = None
        self.failure: HookwatchError | None = None
        self._why_cancelled = PREEMPTED
        self._loop = asyncio.get_running_loop()
        self._chunks: asyncio.Queue[bytes | HookwatchError | None] = asyncio.Queue()
        self._room = threading.Semaphore(CHUNKS_AHEAD)
        self._ended = asyncio.Event()
        self._cursor: duckdb.DuckDBPyConnection | None = None
        self._cursor_lock = threading.Lock()
        self._started = time.monotonic()
        self._waiting_since: float | None = None
        threading.Thread(target=self._work, args=(services, query), name="sql", daemon=True).start()

    @property
    def busy_s(self) -> float:
        """How long the query has run, not counting time spent waiting for the reader."""
        return (self._waiting_since or time.monotonic()) - self._started

    @property
    def unread_s(self) -> float:
        since = self._waiting_since
        return 0.0 if since is None else time.monotonic() - since

    async def read(self) -> bytes | None:
        """The next chunk, or None after the last."""
        chunk = await self._chunks.get()
        if isinstance(chunk, HookwatchError):
            raise chunk
        self._room.release()
        return chunk

    async def ends_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._ended.wait()
        return self._ended.is_set()

    def cancel(self, why: str) -> None:
        """Stop the query. The reader gets `why` as an error once it has stopped."""
        if self.cancelled_at is None:
            self._why_cancelled = why
            self.cancelled_at = time.monotonic()
            self._room.release()
            self.interrupt()

    def fail(self, why: str) -> None:
        """Like `cancel`, but the reader gets the error at once."""
        self._chunks.put_nowait(QueryError(why))
        self.cancel(why)

    def abandon(self) -> None:
        self.cancel("the query was cancelled")

    def interrupt(self) -> None:
        with self._cursor_lock, suppress(duckdb.Error):
            if self._cursor is not None:
                self._cursor.interrupt()

    def _work(self, services: Services, query: Query) -> None:
        try:
            with services.database.reader() as cursor:
                self._cursor = cursor
                try:
                    chunks = answer(services.database, cursor, query, services.config.sql)
                    with closing(chunks):
                        for chunk in chunks:
                            self._send(chunk)
                finally:
                    with self._cursor_lock:
                        self._cursor = None
        except Exception as error:
            self.failure = self._explain(services, error)
        with suppress(RuntimeError):  # The loop has closed: the daemon is on its way out.
            self._loop.call_soon_threadsafe(self._finish)

    def _send(self, chunk: bytes) -> None:
        if not self._room.acquire(blocking=False):
            self._waiting_since = since = time.monotonic()
            self._room.acquire()
            self._started += time.monotonic() - since
            self._waiting_since = None
        if self.cancelled_at is not None:
            raise QueryError(self._why_cancelled)
        self._loop.call_soon_threadsafe(self._chunks.put_nowait, chunk)

    def _finish(self) -> None:
        self._chunks.put_nowait(self.failure)
        self._ended.set()

    def _explain(self, services: Services, error: Exception) -> HookwatchError:
        # A failed checkpoint invalidates an attached database with a plain IOException.
        if isinstance(error, duckdb.FatalException) or (
            isinstance(error, duckdb.IOException) and "has been invalidated" in str(error)
        ):
            return DatabaseInvalidated(f"{error}\nThe daemon is restarting; no event is lost.")
        # Check the type as well as the text: `SELECT error('corrupt')` is not damage.
        if type(error) in _FROM_STORAGE and services.database.is_damage(error):
            problem = recovery.partly_damaged(services.home)
            services.problems.report(problem)
            return QueryError(f"{error}\n{problem.with_fix}")
        if self.cancelled_at is not None or isinstance(error, duckdb.InterruptException):
            return QueryError(self._why_cancelled)
        if isinstance(error, HookwatchError):
            return error
        if isinstance(error, duckdb.OutOfMemoryException):
            # DuckDB's other lines suggest settings that users can't change here.
            cause = str(error).partition("\n")[0]
            return QueryError(f"{cause}\nNarrow the query, or raise sql.memory_mb in config.toml.")
        if not isinstance(error, duckdb.Error):
            log.error("a query failed with %s", type(error).__name__)
        return QueryError(str(error) or type(error).__name__)
