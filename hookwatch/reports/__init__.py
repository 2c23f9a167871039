"""The reports: a `.sql` template each, filled with literals so `--show-sql` can be pasted."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from hookwatch.errors import HookwatchError


class Report(NamedTuple):
    name: str
    summary: str
    # The column that the table draws as bars.
    bar: str
    # The choices of `--by`. The first is the default.
    groupings: tuple[str, ...] = ()


class _CostGrouping(NamedTuple):
    """The values of `$group`, `$order` and `$labels` in cost.sql."""

    group: str
    order: str = "cost_usd DESC NULLS LAST, 1"
    labels: str | None = None


_COST_GROUPS = {
    "day": _CostGrouping("ts::DATE AS day", "day"),
    "week": _CostGrouping("date_trunc('week', ts::DATE)::DATE AS week", "week"),
    "month": _CostGrouping("strftime(ts::DATE, '%Y-%m') AS month", "month"),
    "project": _CostGrouping("project"),
    # Many projects have a branch called main, so each project's is a row of its own.
    "branch": _CostGrouping("branch", labels="project"),
    "model": _CostGrouping("usage.model"),
    "session": _CostGrouping("session_id", labels="project, title"),
}

REPORTS = {
    report.name: report
    for report in (
        Report("cost", "Tokens and estimated cost", "cost_usd", tuple(_COST_GROUPS)),
        Report("tools", "Calls, failures and times of each tool", "calls"),
        Report("permissions", "Time kept waiting, and the allow rules that save it", "wait_ms"),
        Report("loops", "Stop loops, with what each one cost", ""),
        Report("hooks", "Your own hooks: the failing and the slowest", "p95_ms"),
        Report("errors", "API errors, failed tools and failed hooks", ""),
    )
}

_PLACEHOLDER = re.compile(r"\$([a-z_]+)")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def report_sql(
    name: str,
    since: datetime | None = None,
    project: str | None = None,
    by: str | None = None,
) -> str:
    """`project` is a folder's absolute path, or the end of one, such as `shop` or `dev/shop`."""
    if name not in REPORTS:
        raise HookwatchError(f"there is no report {name!r}; choose from {', '.join(REPORTS)}")
    groupings = REPORTS[name].groupings
    if by is not None and by not in groupings:
        raise HookwatchError(f"the {name} report can't be grouped by {by}")
    return fill(name, filters(since, project) | _COST_GROUPS[by or "day"]._asdict())


def fill(name: str, values: Mapping[str, str | None]) -> str:
    """Replace each `$key` in a template with its SQL. A line whose value is None is dropped."""
    template = Path(__file__).with_name(f"{name}.sql").read_text()
    kept = [
        line
        for line in template.splitlines(keepends=True)
        if all(values[key] is not None for key in _PLACEHOLDER.findall(line))
    ]
    return _PLACEHOLDER.sub(lambda match: str(values[match[1]]), "".join(kept))


def filters(since: datetime | None, project: str | None) -> dict[str, str | None]:
    start = f"TIMESTAMPTZ '{since.astimezone().isoformat(' ')}'" if since else None
    if project is None:
        return {"since": start, "project": None}
    folder = project.rstrip("/")
    matches = (
        f"starts_with(project || '/', {literal(folder + '/')})"
        if project.startswith("/")
        else f"ends_with('/' || project, {literal('/' + folder)})"
    )
    return {"since": start, "project": f"(SELECT session_id FROM sessions WHERE {matches})"}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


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
