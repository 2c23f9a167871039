"""The `plan_limits` table: a row for each reading that the mod takes."""

from __future__ import annotations

from hookwatch.rows import PlanLimit
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.signals import LimitRead


def put_plan_limit(rows: RowSet, read: LimitRead) -> None:
    row = PlanLimit(
        session_id=read.session_id,
        ts=read.ts,
        period=read.period,
        used_percent=read.used_percent,
        resets_at=read.resets_at,
    )
    rows.put(f"{row.period}@{row.ts}", row)
