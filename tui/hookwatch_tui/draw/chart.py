"""Cost by day, as a bar chart."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil

from hookwatch.output.text import money
from hookwatch_tui.draw.figures import EIGHTHS
from hookwatch_tui.draw.lines import Line, fit, heading
from hookwatch_tui.state.periods import Period, today
from hookwatch_tui.theme import ACCENT, FAINT, INFO, MUTED, PLAIN

AXIS_WIDTH = 10
MAX_BAR_WIDTH = 8
LABEL_ROOM = 9


@dataclass(frozen=True, slots=True)
class DayCost:
    day: date
    cost_usd: float
    unpriced: int


def cost_chart(costs: list[DayCost], period: Period, width: int, height: int) -> list[Line]:
    """A heading, `height` lines of bars, and dates. Days are merged where they don't fit."""
    last = today()
    days = period.days or max([1, *((last - cost.day).days + 1 for cost in costs)])
    room = max(1, width - AXIS_WIDTH)
    per_bar = ceil(days / room)
    bars = [0.0] * ceil(days / per_bar)
    for cost in costs:
        # Counted back from today, so that the last bar is a whole one.
        bars[max(0, len(bars) - 1 - max(0, (last - cost.day).days) // per_bar)] += cost.cost_usd
    total = money(sum(bars))
    note = f"{total} · {period} · estimated at list price"
    if any(cost.unpriced for cost in costs):
        note = f"{total} at least · {period} · a model has no price"
    title = "Cost by day" if per_bar == 1 else f"Cost per {per_bar} days"
    lines = [heading(title, note, INFO, width)]
    if peak := max(bars):
        step = min(MAX_BAR_WIDTH, room // len(bars))
        lines += [_bar_line(bars, peak, level, height, step) for level in reversed(range(height))]
        firsts = [last - timedelta(per_bar * (len(bars) - bar) - 1) for bar in range(len(bars))]
        lines.append(_dates(firsts, step))
    return lines


def _bar_line(bars: list[float], peak: float, level: int, height: int, step: int) -> Line:
    label = money(peak) if level == height - 1 else "$0" if level == 0 else ""
    line: Line = [*fit([(label, MUTED)], AXIS_WIDTH - 2, right=True), (" │", FAINT)]
    thickness = max(1, step - 1)
    for index, value in enumerate(bars):
        eighths = max(0, min(8, ceil(value / peak * height * 8) - level * 8))
        style = ACCENT if index == len(bars) - 1 else INFO
        cell = (EIGHTHS[eighths] * thickness, style) if value or level else ("_" * thickness, FAINT)
        line += [cell, (" " * (step - thickness), PLAIN)]
    return line


def _dates(days: list[date], step: int) -> Line:
    every = ceil(LABEL_ROOM / step)
    form = "%b %d" if (days[-1] - days[0]).days < 365 else "%b %Y"
    labels = [
        f"{day:{form}}".ljust(every * step) for day in days[: len(days) - every + 1 or 1 : every]
    ]
    return [(" " * AXIS_WIDTH + "".join(labels), MUTED)]
