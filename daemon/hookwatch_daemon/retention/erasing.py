"""Preview an erase plan, or carry it out on every file in the home."""

from __future__ import annotations

import asyncio
import logging
import os
import shutil
from functools import partial
from pathlib import Path

import duckdb

from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.home.paths import Home
from hookwatch.output.text import count
from hookwatch.protocol.erasure import Erasure
from hookwatch_daemon.retention.plans import ErasePlan, Planner
from hookwatch_daemon.services import Services
from hookwatch_daemon.store import rewrite

log = logging.getLogger(__name__)


async def preview(services: Services, make_plan: Planner) -> ErasePlan:
    """Work out what would be erased now."""

    def look() -> ErasePlan:
        try:
            with services.database.reader() as cursor:
                return make_plan(cursor)
        except duckdb.InterruptException:
            raise DaemonUnavailable("the database is being reopened; try again") from None
        except duckdb.Error as error:
            raise HookwatchError(f"can't read the database: {error}") from None

    await services.recorder.settle()
    return await asyncio.to_thread(look)


async def erase(services: Services, make_plan: Planner) -> Erasure:
    if (plan := await preview(services, make_plan)).erasure.is_empty:
        return plan.erasure
    # On a full disk the database can't even be closed, so say what is needed before trying.
    rewrite.check_room(services.home, plan.share_kept)
    work = partial(_erase_files, services.home, make_plan)
    erasure = await services.recorder.exclusive(work)
    log.info("erased %s", count(erasure.sessions, "session"))
    return erasure


def _erase_files(home: Home, make_plan: Planner, database: Path) -> Erasure:
    """The database must be closed."""
    try:
        with rewrite.connect(database) as connection:
            rewrite.attach(connection, database, "old", "READ_ONLY")
            plan = make_plan(connection)
    except duckdb.Error as error:
        raise HookwatchError(f"can't read {database}: {error}; nothing was removed") from None
    finally:
        rewrite.discard_draft(database)
    erasure = plan.erasure
    erasure.bytes_before = _size(home)
    if not erasure.is_empty:
        # The database goes last, so that after a kill, a second run still finds the sessions.
        _clear_other_copies(home)
        rewrite.rewrite(home, plan.removal, share_kept=plan.share_kept)
    erasure.bytes_after = _size(home)
    erasure.set_aside = sorted(map(str, home.root.glob("damaged-*")))
    return erasure


def _clear_other_copies(home: Home) -> None:
    """Empty the log and temporary files, which can contain recorded text."""
    for file in home.root.glob(f"{home.log.name}*"):
        os.truncate(file, 0)
    for folder in (home.staging, Path(f"{home.database}.tmp")):
        shutil.rmtree(folder, ignore_errors=True)


def _size(home: Home) -> int:
    files = (home.database, Path(f"{home.database}.wal"), *home.large_values.glob("*"))
    return sum(file.stat().st_size for file in files if file.exists())
