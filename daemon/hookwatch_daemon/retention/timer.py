"""Prune sessions that are older than `retention.days`."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import duckdb

from hookwatch.errors import HookwatchError
from hookwatch_daemon.retention.clock import RetentionClock, last_known_time
from hookwatch_daemon.retention.erasing import erase
from hookwatch_daemon.retention.plans import plan_prune
from hookwatch_daemon.services import Services

POLL_INTERVAL_S = 2.0
CHECK_INTERVAL_S = 3600.0
# Rewriting costs as much for one session as for many, so retention does it once a day.
REWRITE_INTERVAL_S = 86400.0
# Rewriting a larger file is slow, so it waits up to an hour for all sessions to be idle.
QUICK_REWRITE_BYTES = 200 << 20
# If the system clock goes back by more than this, the tombstones are checked.
SET_BACK_S = 30


async def enforce_retention(services: Services) -> None:
    clock = await _start_clock(services)
    days, due = None, 0.0
    while True:
        before = time.time()
        await asyncio.sleep(POLL_INTERVAL_S)
        if time.time() < before - SET_BACK_S:
            # A tombstone may now lie in the future. Reopening the database checks them.
            clock.save()
            with suppress(HookwatchError):
                await services.recorder.exclusive(lambda _: None)
        now = clock.now()
        if services.config.retention.days != days:
            days, due = services.config.retention.days, now
        if days is None or now < due or services.problems.blocking():
            continue
        if now < due + CHECK_INTERVAL_S and _is_bad_moment(services):
            continue
        cutoff = datetime.fromtimestamp(now, UTC) - timedelta(days=days)
        due = now + (REWRITE_INTERVAL_S if await _prune(services, cutoff) else CHECK_INTERVAL_S)


async def _start_clock(services: Services) -> RetentionClock:
    def read() -> float:
        with services.database.reader() as cursor:
            return last_known_time(cursor)

    while True:
        if services.database.is_open:
            with suppress(HookwatchError, duckdb.Error):
                return RetentionClock(services.home.retention_clock, await asyncio.to_thread(read))
        await asyncio.sleep(POLL_INTERVAL_S)


async def _prune(services: Services, cutoff: datetime) -> bool:
    """Return whether anything was erased."""
    try:
        return not (await erase(services, partial(plan_prune, before=cutoff))).is_empty
    except (HookwatchError, OSError) as error:
        message = f"old history could not be pruned: {error}"
        services.problems.notice("retention", message, "It is tried again in an hour.")
        return False


def _is_bad_moment(services: Services) -> bool:
    busy = any(session.state != "idle" for session in services.live.rows.sessions)
    with suppress(OSError):
        return busy and services.home.database.stat().st_size > QUICK_REWRITE_BYTES
    return True
