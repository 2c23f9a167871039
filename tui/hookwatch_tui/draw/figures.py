"""Small figures that fit in a cell: times, sizes and gauges."""

from __future__ import annotations

from datetime import datetime
from math import ceil

from hookwatch.output.text import duration
from hookwatch_tui.draw.lines import Line
from hookwatch_tui.state.periods import now, today
from hookwatch_tui.theme import FAINT

EIGHTHS = " ▁▂▃▄▅▆▇█"


def elapsed(start: datetime, end: datetime | None = None) -> str:
    """The time from `start` to `end`, or to now in whole seconds."""
    seconds = ((end or now()) - start).total_seconds()
    return duration(seconds if end else int(seconds))


def age(since: datetime) -> str:
    """Coarse, so that a screen full of quiet sessions is redrawn once a minute."""
    minutes = int((now() - since).total_seconds()) // 60
    for unit, size in (("d", 24 * 60), ("h", 60), ("m", 1)):
        if minutes >= size:
            return f"{minutes // size}{unit}"
    return "now"


def clock(moment: datetime) -> str:
    return f"{moment.astimezone():%H:%M:%S}"


def day_and_time(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local:%b %d %H:%M}" if local.year == today().year else f"{local:%Y-%m-%d}"


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def compact(number: int) -> str:
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= size:
            return f"{number / size:.{1 if number < 10 * size else 0}f}{unit}"
    return str(number)


def gauge(fraction: float, width: int, style: str) -> Line:
    filled = min(width, ceil(fraction * width))
    return [("━" * filled, style), ("─" * (width - filled), FAINT)]
