"""Work on large values that is due when the database opens."""

from __future__ import annotations

import logging

import duckdb

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch_daemon.store import rewrite
from hookwatch_daemon.store.database import Database
from hookwatch_daemon.store.migrate import schema_version

log = logging.getLogger(__name__)

_FIRST_SCHEMA_WITH_FILES = 13


def move_old_large_values(home: Home) -> None:
    """Move them out of a closed 0.1.0 database. After a kill, the next start does it.

    This comes before the migrations, since one that reads every payload would run out of memory.
    """
    if _has_old_large_values(home):
        log.info("moving large values out of the database")
        try:
            rewrite.rewrite(home, rewrite.Removal([], []))
        except HookwatchError as error:
            log.warning("large values stay in the database until a forget or prune: %s", error)


def _has_old_large_values(home: Home) -> bool:
    try:
        with rewrite.connect(home.database) as probe:
            rewrite.attach(probe, home.database, "old", "READ_ONLY")
            is_old = 0 < schema_version(probe) < _FIRST_SCHEMA_WITH_FILES
            return is_old and rewrite.has_large_values(probe)
    except (duckdb.Error, OSError):
        # It is missing, locked or damaged. Opening it deals with that.
        return False
    finally:
        rewrite.discard_draft(home.database)


def finish_erasing(database: Database) -> None:
    """Delete the files of erased rows, if the daemon was killed before it got to them."""
    if database.large_values.needs_cleanup():
        with database.cursor() as cursor:
            database.large_values.keep_only(rewrite.referenced_values(cursor))
