"""The reports. Each is a `.sql` template in this folder."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from hookwatch.errors import HookwatchError
from hookwatch.reports.hooks import HookQueries
from hookwatch.reports.templates import fill, filters


class ReportSpec(NamedTuple):
    name: str
    summary: str
    # The column that the table draws as bars.
    bar: str
    # The choices of `--by`.
    groupings: tuple[str, ...] = ()


class _CostGrouping(NamedTuple):
    """The values of the placeholders in cost.sql."""

    group: str
    order: str = "cost_usd DESC NULLS LAST, 1"
    labels: str | None = None
    branches: str | None = None


_COST_GROUPS = {
    "day": _CostGrouping("ts::DATE AS day", "day"),
    "week": _CostGrouping("date_trunc('week', ts::DATE)::DATE AS week", "week"),
    "month": _CostGrouping("strftime(ts::DATE, '%Y-%m') AS month", "month"),
    "project": _CostGrouping("project"),
    # Many projects have a branch called main, so each project's is a row of its own.
    "branch": _CostGrouping(
        "coalesce(branch_then, branch) AS branch", labels="project", branches="branches"
    ),
    "model": _CostGrouping("usage.model"),
    "session": _CostGrouping("session_id", labels="project, title"),
}

REPORTS = {
    report.name: report
    for report in (
        ReportSpec("cost", "Tokens and estimated cost", "cost_usd", tuple(_COST_GROUPS)),
        ReportSpec("tools", "Calls, failures and times of each tool", "calls"),
        ReportSpec("permissions", "Time kept waiting, and the allow rules that save it", "wait_ms"),
        ReportSpec("loops", "Stop loops, with what each one cost", ""),
        ReportSpec("hooks", "Your own hooks, by the time that they cost", "wait_ms", ("project",)),
        ReportSpec("errors", "API errors, failed tools and failed hooks", ""),
    )
}

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def report_sql(
    name: str,
    since: datetime | None = None,
    project: str | None = None,
    by: str | None = None,
    client: str | None = None,
) -> str:
    """`project` is a folder's absolute path, or the end of one, such as `shop` or `dev/shop`."""
    if name not in REPORTS:
        raise HookwatchError(f"there is no report {name!r}; choose from {', '.join(REPORTS)}")
    groupings = REPORTS[name].groupings
    if by is not None and by not in groupings:
        raise HookwatchError(f"the {name} report can't be grouped by {by}")
    if name == "hooks":
        return HookQueries(since, project, client).ranking(by_project=by == "project")
    return fill(name, filters(since, project, client) | _COST_GROUPS[by or "day"]._asdict())


def parse_since(text: str) -> datetime:
    """`7d`, `12h`, `today`, or a date or time in ISO form, local unless it has an offset."""
    now = datetime.now()
    word = text.strip().lower()
    try:
        if word in ("today", "yesterday"):
            day = now - timedelta(days=word == "yesterday")
            return day.replace(hour=0, minute=0, second=0, microsecond=0).astimezone()
        if span := re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+)", word):
            for letter, unit in _UNITS.items():
                if span[2] in (letter, unit, unit[:-1], unit[:3]):
                    return now.astimezone() - timedelta(**{unit: float(span[1])})
        return datetime.fromisoformat(word.upper()).astimezone()
    except (ValueError, OverflowError):
        raise HookwatchError(
            f"{text!r} is not a time; use a span such as 90m, 12h, 7d or 2w, "
            "today, yesterday, or a date such as 2026-03-01"
        ) from None
