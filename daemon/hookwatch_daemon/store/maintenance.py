"""Work on large values that is due when the database opens."""

from __future__ import annotations

import logging

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch_daemon.store import rewrite
from hookwatch_daemon.store.database import Database

log = logging.getLogger(__name__)

_TO_MOVE = "FROM internal.facts WHERE name = 'large values'"


def move_old_large_values(home: Home, database: Database, memory_mb: int) -> None:
    """Move them out of the tables of a 0.1.0 database. After a kill, the next start does it."""
    with database.cursor() as cursor:
        if not cursor.execute(_TO_MOVE).fetchall():
            return
        needed = rewrite.has_large_values(cursor)
    if needed:
        log.info("moving large values out of the database")
        database.close()
        try:
            rewrite.rewrite(home, rewrite.Removal([], []))
        except HookwatchError as error:
            log.warning("large values stay in the database until a forget or prune: %s", error)
        database.open(memory_mb)
    with database.cursor() as cursor:
        cursor.execute(f"DELETE {_TO_MOVE}")


def finish_erasing(database: Database) -> None:
    """Delete the files of erased rows, if the daemon was killed before it got to them."""
    if database.large_values.needs_cleanup():
        with database.cursor() as cursor:
            database.large_values.keep_only(rewrite.referenced_values(cursor))
