"""Open the database, and turn its errors into messages for the user."""

from __future__ import annotations

import errno
import logging
import os
import re

import duckdb

from hookwatch.home.paths import Home
from hookwatch.live import Problem
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.store import maintenance
from hookwatch_daemon.store.database import Database, is_locked

log = logging.getLogger(__name__)

_WAITING = "Events wait, and are stored afterwards."


def open_database(home: Home, database: Database, memory_mb: int) -> None:
    maintenance.move_old_large_values(home)
    _open_or_set_aside(database, memory_mb)
    maintenance.finish_erasing(database)


def _open_or_set_aside(database: Database, memory_mb: int) -> None:
    for _ in ("the log", "the file"):
        try:
            database.open(memory_mb)
            return
        except duckdb.Error as error:
            if not database.is_damage(error):
                raise
            log.error("the database is damaged: %s", error)
            # If only the write-ahead log is damaged, the history before it stays in use.
            database.set_aside(log_only=re.search(r"\bWAL\b", str(error)) is not None)
    database.open(memory_mb)


def note_damaged_databases(home: Home, problems: Problems) -> None:
    """Warn for as long as a damaged file that was set aside exists, also after a restart."""
    if found := sorted(home.root.glob("damaged-*")):
        only_logs = all(path.suffix == ".wal" for path in found)
        what = "log of the latest commits" if only_logs else "database"
        message = f"a damaged {what} was set aside as {', '.join(map(str, found))}"
        fix = "`hookwatch import` restores what transcripts hold. Then move or delete those files."
        problems.report(Problem("damaged", "warning", message, fix))
    else:
        problems.clear("damaged")


def partly_damaged(home: Home) -> Problem:
    """Only a warning: setting the file aside would also hide the undamaged history."""
    return Problem(
        "partly damaged",
        "warning",
        f"a query met a damaged part of {home.database}; recording goes on",
        "Queries that avoid it still work. To start afresh, run `hookwatch daemon stop`, "
        "move the file away, and run `hookwatch import`.",
    )


def describe(error: BaseException, home: Home) -> Problem:
    if is_locked(error):
        holder = re.search(r"held in (.+?\))", str(error))
        return _error(
            f"another program holds the lock on {home.database}"
            + (f": {holder[1]}" if holder else ""),
            "Close it; `hookwatch export --format duckdb FILE` makes a copy for other tools.",
        )
    for code, message, fix in (
        (errno.ENOSPC, "the disk is full", "Free some space."),
        (errno.EDQUOT, "the disk quota is used up", "Free some space."),
        (errno.EFBIG, "the database is as large as a file may be", "Lift the limit on file size."),
        (errno.EROFS, "the disk is read-only", "Make it writable."),
        (errno.EACCES, "permission is denied", "Make the folder and its files writable."),
    ):
        if os.strerror(code) in str(error):
            return _error(f"can't store events in {home.root}: {message}", fix)
    return _error(f"can't store events: {_first_line(error)}", f"See {home.log}.")


def _error(message: str, fix: str) -> Problem:
    return Problem("database", "error", message, f"{fix} {_WAITING}")


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0][:300] or type(error).__name__
