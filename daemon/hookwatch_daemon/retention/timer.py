"""Prune sessions that are older than `retention.days`."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from hookwatch.errors import HookwatchError
from hookwatch_daemon.retention.erasing import erase, preview
from hookwatch_daemon.retention.plans import plan_prune
from hookwatch_daemon.services import Services

LOOK_INTERVAL_S = 2.0
CHECK_INTERVAL_S = 3600.0
# Rewriting costs as much for one session as for many, so retention does it once a day.
REWRITE_INTERVAL_S = 86400.0
# A larger file takes long enough to wait, for up to an hour, until no session is busy.
QUICK_REWRITE_BYTES = 200 << 20


async def enforce_retention(services: Services) -> None:
    days, due = None, 0.0
    while True:
        await asyncio.sleep(LOOK_INTERVAL_S)
        # The wall clock, since a laptop's monotonic one stops while it sleeps.
        now = time.time()
        if services.config.retention.days != days:
            days, due = services.config.retention.days, now
        if days is None or now < due or services.problems.blocking():
            continue
        if now < due + CHECK_INTERVAL_S and _is_bad_moment(services):
            continue
        make_plan = partial(plan_prune, before=datetime.now(UTC) - timedelta(days=days))
        due = now + CHECK_INTERVAL_S
        try:
            if not (await preview(services, make_plan)).is_empty:
                await erase(services, make_plan)
                due = now + REWRITE_INTERVAL_S
        except (HookwatchError, OSError) as error:
            message = f"old history could not be pruned: {error}"
            services.problems.notice("retention", message, "It is tried again in an hour.")


def _is_bad_moment(services: Services) -> bool:
    busy = any(session.state != "idle" for session in services.live.rows.sessions)
    with suppress(OSError):
        return busy and services.home.database.stat().st_size > QUICK_REWRITE_BYTES
    return True
