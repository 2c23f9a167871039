"""A clock for erasing, which a wrong system clock can't push far ahead.

It follows the system clock, but gains at most `MAX_SPEED` seconds for each second that the daemon
runs. A jump of a year that lasts 15 seconds moves it by 6 minutes. After a night with the machine
off, it catches up in about half an hour.
"""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from hookwatch.home.atomic import write_atomically
from hookwatch_daemon.store.tombstones import saved_retention_time

MAX_SPEED = 24
SAVE_INTERVAL_S = 600


class RetentionClock:
    def __init__(self, file: Path, first_time: float) -> None:
        """`first_time` is used if no earlier daemon has saved its time."""
        self._file = file
        self._saved: float = saved_retention_time(file) or 0
        self._time = self._saved or first_time
        self._read_at = time.monotonic()

    def now(self) -> float:
        system, before, self._read_at = time.time(), self._read_at, time.monotonic()
        limit = self._time + MAX_SPEED * (self._read_at - before)
        # It isn't set back with the system clock: after a moment in 1970 it would lag for years.
        self._time = max(self._time, min(system, limit))
        if self._time - self._saved > SAVE_INTERVAL_S:
            self.save()
        return min(system, self._time)

    def save(self) -> None:
        with suppress(OSError):
            write_atomically(self._file, b"%d\n" % self._time)
            self._saved = self._time


def last_known_time(cursor: DuckDBPyConnection) -> float:
    """A time that has surely passed: the database's creation, or activity before its upgrade."""
    [(known,)] = cursor.execute(
        """
        SELECT epoch(greatest(created, (
            SELECT max(last_activity_at) FROM sessions
            WHERE last_activity_at < upgraded - INTERVAL 1 DAY
        )))
        FROM (
            SELECT min(applied_at) AS created, max(applied_at) AS upgraded FROM internal.migrations
        )
        """
    ).fetchall()
    return float(known)
