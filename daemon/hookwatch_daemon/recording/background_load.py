"""Load a long session on another thread, so that the recorder can go on with the others."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack

import duckdb

from hookwatch.rows import Session
from hookwatch_daemon.model import Signal
from hookwatch_daemon.recording.session_loader import LoadedSession, Reread, SessionLoader
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.batch import TimeRange
from hookwatch_daemon.store.database import Database

# How a load ends when the database is closed under it. It is then started again.
INTERRUPTED = (CancelledError, duckdb.InterruptException, duckdb.ConnectionException)

# Two, so that a session that is needed now doesn't wait for the rebuild of another.
_THREADS = ThreadPoolExecutor(2, "loader")


class BackgroundLoad:
    def __init__(self, session_id: str, *, rebuilds: bool, reread: Reread | None = None) -> None:
        self.session_id = session_id
        # The result replaces the session's stored rows.
        self.rebuilds = rebuilds
        self._reread = reread
        # False while only the rebuild job wants the session.
        self.awaited = False
        self.future: Future[LoadedSession] = Future()
        # The session's row as it was stored, to show meanwhile.
        self.stored_row: Session | None = None
        # What has arrived since the load began, and must be added to its result.
        self.hook_signals: list[Signal] = []
        self.other_signals: list[Signal] = []

    def start(
        self,
        database: Database,
        loader: SessionLoader,
        span: TimeRange,
        on_done: Callable[[], None],
    ) -> None:
        """The thread sees the database as it is now, whatever is committed later."""
        with ExitStack() as opening:
            cursor = opening.enter_context(database.reader())
            cursor.begin()
            self.stored_row = lookups.session_row(cursor, self.session_id, span)
            transaction = opening.pop_all()

        def load() -> LoadedSession:
            with transaction:
                stored = loader.fetch(cursor, self.session_id, span)
            return loader.restore(stored, self._reread)

        def finish(_: Future[LoadedSession]) -> None:
            transaction.close()
            on_done()

        self.future = _THREADS.submit(load)
        self.future.add_done_callback(finish)
