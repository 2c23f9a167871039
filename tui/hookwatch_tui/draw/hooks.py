"""One of the user's hooks, and one of the doctor's findings, as a row and in full."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime

from hookwatch.output.text import one_line
from hookwatch_doctor.findings import Finding
from hookwatch_tui.draw.code import field, highlighted
from hookwatch_tui.draw.figures import milliseconds, timestamp
from hookwatch_tui.draw.lines import Line, Page, Span, TableColumn, TableLayout, prose
from hookwatch_tui.theme import ACCENT, BAD, BOLD, FAINT, GOOD, INFO, MUTED, PLAIN, WARN

SLOW_MS = 2000
# The width of a hook's command where it is only one part of a cell.
HOOK_WIDTH = 24
NO_TRACE = "A hook that succeeds in silence leaves no trace, except on Stop."
UNNAMED = "(unnamed)"

HOOKS = TableLayout(
    TableColumn("event", lambda table: 18 if table >= 95 else 13),
    TableColumn("hook", 18, grow=8),
    TableColumn("runs", 6, right=True),
    TableColumn("blocks", 6, min_table_width=95, right=True),
    TableColumn("failed", 6, right=True),
    TableColumn("timeouts", 8, right=True),
    TableColumn("p50", 6, right=True),
    TableColumn("p95", 6, right=True),
    TableColumn("last error", 16, grow=8, min_table_width=110),
)
FINDINGS = TableLayout(
    TableColumn("severity", 9),
    TableColumn("event", 18, min_table_width=100),
    TableColumn("what", 20, grow=1),
)
_FOLDERS = re.compile(r"[^\s]*/(?=[^\s/])")
_SEVERITIES = {"error": ("✗ error", BAD), "warning": ("! warning", WARN), "note": ("· note", INFO)}


@dataclass(frozen=True, slots=True)
class HookRecord:
    event: str | None
    command: str | None
    runs: int = 0
    blocks: int = 0
    failures: int = 0
    timeouts: int = 0
    p50_ms: float | None = None
    p95_ms: float | None = None
    last_run_at: datetime | None = None
    last_error_at: datetime | None = None
    last_error: str | None = None


def short_command(command: str | None, width: int) -> str:
    """If it is too long, drop the folders: `/home/dev/hooks/lint.sh` becomes `…/lint.sh`."""
    text = one_line(command, 400)
    return text if len(text) <= width else _FOLDERS.sub("…/", text)


def _tally(number: int, style: str) -> Span:
    return (f"{number:,}", style) if number else ("0", FAINT)


def hook_row(hook: HookRecord, width: int) -> Line:
    command = short_command(hook.command, HOOKS.widths(width)[1])
    return HOOKS.row(
        width,
        (one_line(hook.event), ACCENT),
        (command, PLAIN) if command else (UNNAMED, MUTED),
        (f"{hook.runs:,}", PLAIN) if hook.runs else ("–", FAINT),
        _tally(hook.blocks, WARN),
        _tally(hook.failures, f"{BOLD} {BAD}"),
        _tally(hook.timeouts, f"{BOLD} {BAD}"),
        (milliseconds(hook.p50_ms), PLAIN),
        (milliseconds(hook.p95_ms), WARN if (hook.p95_ms or 0) >= SLOW_MS else PLAIN),
        (one_line(hook.last_error), BAD),
    )


def hook_page(hook: HookRecord) -> Page:
    page = (
        highlighted(hook.command, "bash", ("$ ", MUTED)) if hook.command else prose(UNNAMED, MUTED)
    )
    if hook.last_run_at is None:
        return [*page, *prose(f"No run was recorded. {NO_TRACE}", MUTED)]
    if hook.last_error_at:
        page += field("last error", hook.last_error or "failed", BAD)
        page += field("failed at", timestamp(hook.last_error_at))
    runs = f"{hook.runs:,}, of which {hook.blocks:,} blocked, "
    runs += f"{hook.failures:,} failed and {hook.timeouts:,} timed out"
    return [*page, *field("runs", runs), *field("last run", timestamp(hook.last_run_at))]


def finding_row(finding: Finding, width: int) -> Line:
    event = (one_line(finding.event) or finding.area, ACCENT)
    hook = one_line(short_command(finding.hook, HOOK_WIDTH), HOOK_WIDTH)
    what = [(f"{hook}  " if hook else "", BOLD), (one_line(finding.message, 400), PLAIN)]
    return FINDINGS.row(width, _SEVERITIES[finding.severity], event, what)


def finding_page(finding: Finding) -> Page:
    return [
        *prose(finding.message),
        *field("fix", finding.fix, GOOD),
        *field("hook", finding.hook),
        *field("where", " in ".join(filter(None, [finding.entry, finding.file])) or None),
    ]
