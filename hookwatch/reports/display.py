"""Format a report as a table, with short units, bars, totals and notes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import orjson

from hookwatch.labels import folder_name
from hookwatch.output.tables import TextColumn, fitted_table
from hookwatch.output.text import (
    count,
    milliseconds,
    money,
    one_line,
    printable,
    printable_json,
    short_id,
)
from hookwatch.protocol.columns import NUMBERS, Column
from hookwatch.reports import ReportSpec
from hookwatch.reports.hooks import ESTIMATED, INFERRED, hook_label, project_label
from hookwatch.result import Record

ESTIMATE = "Costs are estimates at list price."
INCOMPLETE = "incomplete: a model has no price. Set one under [prices] in config.toml."
BAR_WIDTH = 16
# In a terminal narrower than this, bars are half as long and token counts are rounded.
WIDE_TERMINAL = 110
# Allow rules are suggested, best first, until they cover this share of the avoidable wait.
ADVISED_SHARE = 0.8
MAX_ADVISED = 10

_EIGHTHS = " ▏▎▍▌▋▊▉"
_HEADINGS = {"session_id": "session", "tool_name": "tool", "started_at": "started", "ts": "time"}
# Shown as marks on other columns, or only of use to scripts.
_HIDDEN = ("incomplete", "agent_id", "stuck")
# When a table is too wide, columns are dropped in this order.
_DROP_ORDER = (
    *("invalid", "allowed", "kind", "sessions", "p50_ms", "session_id", "last_reason"),
    *("tool_calls", "duration_ms", "cache_write_tokens", "cache_read_tokens", "denied"),
    *("variants", "last_seen", "input_tokens", "output_tokens", "project", "hooks"),
)


def report_table(
    report: ReportSpec,
    columns: Sequence[Column],
    rows: Sequence[Record],
    *,
    width: int | None = None,
    limit: int | None = None,
) -> Iterator[str]:
    """Totals and advice cover all the rows, also those past `limit`."""
    total = None
    if report.name == "cost":
        total = _cost_total(columns, rows)
        # The labels come last in the query, so that the figures keep their places in CSV.
        columns = sorted(columns, key=lambda one: one.kind in NUMBERS)
    if report.name == "hooks":
        yield _hooks_table(rows[:limit], width)
    else:
        yield table(
            columns, [dict(row) for row in rows[:limit]], width, bar=report.bar, total=total
        )
    if more := len(rows) - len(rows[:limit]):
        yield f"… and {more:,} more; --limit 0 shows all.\n"
    if notes := [*_summary(report, rows), *caveats(report, rows)]:
        yield "\n" + "".join(f"{printable(note)}\n" for note in notes)


def table(
    columns: Sequence[Column],
    rows: Sequence[dict[str, Any]],
    width: int | None,
    *,
    bar: str = "",
    total: dict[str, Any] | None = None,
) -> str:
    """If the table is wider than `width`, the least useful columns are dropped."""
    visible = [column for column in columns if column.name not in _HIDDEN]
    every_row = [*rows, total] if total else rows
    marked = any(row.get("incomplete") for row in every_row)
    wide = width is None or width >= WIDE_TERMINAL
    drawn: dict[str, TextColumn] = {}
    for column in visible:
        cells = [_cell(column.name, row, marked, wide) for row in every_row]
        drawn[column.name] = TextColumn(_heading(column.name), cells, column.kind in NUMBERS)
        if column.name == bar:
            bars = _bars([row[bar] or 0 for row in rows], BAR_WIDTH if wide else BAR_WIDTH // 2)
            drawn["bar"] = TextColumn("", bars + [""] * bool(total))
    drop_order = [name for name in _DROP_ORDER if name != visible[0].name]
    return fitted_table(drawn, width, drop_order, has_total=bool(total))


def _hooks_table(rows: Sequence[Record], width: int | None) -> str:
    def numbers(heading: str, name: str) -> TextColumn:
        return TextColumn(heading, [f"{row[name]:,}" for row in rows], numeric=True)

    def times(heading: str, name: str) -> TextColumn:
        cells = ["~" * row.estimated + milliseconds(row[name]) for row in rows]
        return TextColumn(heading, cells, numeric=True)

    names = [hook_label(row.command, row.candidates) + " †" * row.inferred for row in rows]
    columns = {
        "event": TextColumn("event", [one_line(row.event) for row in rows]),
        "hook": TextColumn("hook", [one_line(name, 400) for name in names]),
        "waited": times("waited", "wait_ms"),
        "bar": TextColumn("", _bars([row.wait_ms for row in rows], BAR_WIDTH // 2)),
        "runs": numbers("runs", "runs"),
        "p50": times("p50", "p50_ms"),
        "p95": times("p95", "p95_ms"),
        "blocks": numbers("blocks", "blocked"),
        "failed": numbers("failed", "failures"),
        "timeouts": numbers("timeouts", "timeouts"),
        "project": TextColumn(
            "project", [project_label(row.project, row.projects) for row in rows]
        ),
        "failure": TextColumn("last failure", [one_line(row.last_failure) for row in rows]),
    }
    drop_order = ("failure", "bar", "timeouts", "p50", "blocks", "project", "p95", "runs")
    return fitted_table(columns, width, drop_order, min_width=24)


def caveats(report: ReportSpec, rows: Sequence[Record]) -> list[str]:
    if report.name == "cost":
        return [ESTIMATE, *([f"* {INCOMPLETE}"] * any(row.incomplete for row in rows))]
    if report.name == "loops":
        unknown = any(row.cost_usd is None for row in rows)
        return [
            ESTIMATE,
            *(["– incomplete: no usage was seen, or a model has no price."] * unknown),
        ]
    if report.name == "hooks":
        return [
            *([f"~ {ESTIMATED}"] * any(row.estimated for row in rows)),
            *([f"† {INFERRED}"] * any(row.inferred or row.candidates for row in rows)),
        ]
    return []


def _summary(report: ReportSpec, rows: Sequence[Record]) -> Iterator[str]:
    if report.name == "loops":
        costs = [row.cost_usd for row in rows if row.cost_usd is not None]
        spent = f", {'at least ' * (len(costs) < len(rows))}{money(sum(costs))}" if costs else ""
        blocks = sum(row.blocks for row in rows)
        yield f"{count(len(rows), 'loop')}, {count(blocks, 'block')}{spent}."
    if report.name == "permissions":
        waited = sum(row.wait_ms or 0 for row in rows)
        prompts = count(sum(row.prompts for row in rows), "prompt")
        yield f"Kept waiting for {milliseconds(waited)} over {prompts}."
        yield from _advice(rows, waited)


def _advice(rows: Sequence[Record], waited: int) -> Iterator[str]:
    savers = sorted((row for row in rows if row.saved_ms), key=lambda row: -row.saved_ms)
    enough = ADVISED_SHARE * sum(row.saved_ms for row in savers)
    saved = 0
    rules: dict[str, None] = {}
    for row in savers[:MAX_ADVISED]:
        saved += row.saved_ms
        rules.update(dict.fromkeys(row.allow_rules))
        if saved >= enough:
            break
    if rules:
        yield (
            f"You never denied these. In permissions.allow they would have saved "
            f"{milliseconds(saved)} ({saved / waited:.0%}):"
        )
        yield ",\n".join(f"  {printable_json(orjson.dumps(rule).decode())}" for rule in rules)


def _cost_total(columns: Sequence[Column], rows: Sequence[Record]) -> dict[str, Any]:
    total: dict[str, Any] = {"incomplete": any(row.incomplete for row in rows)}
    for column in columns:
        if column.kind in NUMBERS:
            known = [row[column.name] for row in rows if row[column.name] is not None]
            total[column.name] = sum(known) if known else None
    return total | {columns[0].name: "total"}


def _heading(name: str) -> str:
    short = name.removesuffix("_ms").removesuffix("_usd").removesuffix("_tokens")
    return _HEADINGS.get(name, short.replace("_", " "))


def _cell(name: str, row: dict[str, Any], marked: bool, wide: bool) -> str:
    value = row.get(name, "")
    if name == "cost_usd":
        return money(value) + ("*" if row.get("incomplete") else " " * marked)
    if value is None:
        return "–"
    if name.endswith("_ms"):
        return milliseconds(value)
    if name == "outcome" and row.get("stuck"):
        return f"{value}, stuck"
    # Beside each other or a branch, a short id and the project's name are enough.
    if name == "session_id" and "project" in row:
        return short_id(str(value))
    if name == "project" and ("session_id" in row or "branch" in row):
        return folder_name(value)
    if name.endswith("_tokens") and value >= 10_000 and not wide:
        scale, unit = next((s, u) for s, u in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if value >= s)
        return f"{value / scale:.1f}{unit}"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return one_line(", ".join(value) if isinstance(value, list) else str(value), 400)


def _bars(values: Sequence[float], size: int) -> list[str]:
    longest = max(values, default=0) or 1
    return [_bar(value / longest, size) for value in values]


def _bar(share: float, size: int) -> str:
    whole, part = divmod(max(share > 0, round(share * size * 8)), 8)
    return ("█" * whole + _EIGHTHS[part]).rstrip()
