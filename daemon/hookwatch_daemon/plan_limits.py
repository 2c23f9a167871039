"""How much of a subscription's limits is used, whether it will last, and who spent it."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import duckdb

from hookwatch.errors import HookwatchError
from hookwatch.live import LimitUse, Spender
from hookwatch.rows import LimitPeriod, PlanLimit
from hookwatch_daemon.live import Update
from hookwatch_daemon.services import Services
from hookwatch_daemon.store.database import Database

PERIODS: dict[LimitPeriod, timedelta] = {
    "five_hour": timedelta(hours=5),
    "seven_day": timedelta(days=7),
}
# The present pace is that of the last fifth of a period: an hour, of five.
RECENT = 1 / 5
# Use is reported in steps, so a shorter time would make one step look like a huge pace.
MIN_SPAN = 1 / 60
REFRESH_S = 60
_READINGS = """
    SELECT session_id, ts, used_percent, resets_at FROM plan_limits
    WHERE period = $period AND ts > $since ORDER BY ts
"""
_SPENDERS = """
    SELECT session_id, title, project, spent
    FROM (SELECT session_id, sum(cost_usd) AS spent FROM usage WHERE ts >= ? GROUP BY ALL)
    JOIN sessions USING (session_id)
    WHERE spent > 0 ORDER BY spent DESC, session_id LIMIT 3
"""


def runs_out_at(readings: Sequence[PlanLimit], now: datetime) -> datetime | None:
    """When the present pace reaches 100%, if that is before the reset. Oldest reading first."""
    last = readings[-1]
    length = PERIODS[last.period]
    if last.used_percent >= 100:
        return last.ts
    if last.resets_at is None or now - last.ts > length * RECENT:
        return None
    start = last.resets_at - length
    first = next(
        row for row in readings if row is last or row.ts >= max(start, now - length * RECENT)
    )
    span = last.ts - first.ts
    # In percent per period. Until the readings span enough time, the period's average counts too.
    pace = (last.used_percent - first.used_percent) / max(span / length, MIN_SPAN)
    if span < length * MIN_SPAN:
        pace = max(pace, last.used_percent / max((last.ts - start) / length, RECENT))
    left = 100 - last.used_percent
    if pace * ((last.resets_at - last.ts) / length) <= left:
        return None
    return last.ts + length * (left / pace)


async def refresh_limits(services: Services) -> None:
    # If the database is unavailable the status says so, and the readings keep their age.
    with suppress(HookwatchError, duckdb.Error):
        limits = await asyncio.to_thread(_read_limits, services.database, datetime.now(UTC))
        services.live.set_limits(limits)


async def keep_limits_current(services: Services) -> None:
    new_reading = asyncio.Event()

    def on_update(update: Update) -> None:
        if any(isinstance(row, PlanLimit) for row in update.changed):
            new_reading.set()

    services.live.subscribe(on_update)
    while True:
        await refresh_limits(services)
        with suppress(TimeoutError, HookwatchError):
            await asyncio.wait_for(new_reading.wait(), REFRESH_S)
            new_reading.clear()
            await services.recorder.settle()


def _read_limits(database: Database, now: datetime) -> list[LimitUse]:
    limits = []
    with database.reader() as cursor:
        for period, length in PERIODS.items():
            found = cursor.execute(_READINGS, {"period": period, "since": now - length}).fetchall()
            readings = [
                PlanLimit(session_id=id, ts=ts, period=period, used_percent=used, resets_at=resets)
                for id, ts, used, resets in found
            ]
            # After a reset, the use is unknown until the next reading.
            if not readings or ((last := readings[-1]).resets_at and last.resets_at <= now):
                continue
            spenders = cursor.execute(_SPENDERS, [(last.resets_at or now) - length]).fetchall()
            limits.append(
                LimitUse(
                    period,
                    last.used_percent,
                    last.resets_at,
                    last.ts,
                    runs_out_at(readings, now),
                    [Spender(*row) for row in spenders],
                )
            )
    return limits
