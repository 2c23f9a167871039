"""One of the user's hooks, and one of the doctor's findings, as a row and in full."""

from __future__ import annotations

import re
from functools import partial

from hookwatch.output.text import one_line
from hookwatch.reports.hooks import ESTIMATED, INFERRED, hook_label, project_label
from hookwatch_doctor.findings import Finding
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.highlight import highlighted
from hookwatch_tui.draw.hook_runs import hook_time
from hookwatch_tui.draw.lines import Line, Page, Span, TableColumn, TableLayout, prose
from hookwatch_tui.state.hook_profile import RankedHook
from hookwatch_tui.theme import ACCENT, BAD, BOLD, FAINT, GOOD, INFO, MUTED, PLAIN, WARN

SLOW_MS = 2000
# The width of a hook's command where it is only one part of a cell.
HOOK_WIDTH = 24

HOOKS = TableLayout(
    TableColumn("event", lambda table: 18 if table >= 120 else 12, min_table_width=56),
    TableColumn("hook", 14, grow=8),
    TableColumn("project", 12, min_table_width=100),
    TableColumn("waited", 7, right=True),
    TableColumn("runs", 5, min_table_width=48, right=True),
    TableColumn("p50", 6, min_table_width=72, right=True),
    TableColumn("p95", 6, min_table_width=64, right=True),
    TableColumn("blocks", 6, min_table_width=88, right=True),
    TableColumn("failed", 6, right=True),
    TableColumn("timeouts", 8, min_table_width=110, right=True),
    TableColumn("last failure", 16, grow=8, min_table_width=140),
)
FINDINGS = TableLayout(
    TableColumn("severity", 9),
    TableColumn("event", 18, min_table_width=100),
    TableColumn("what", 20, grow=1),
)
_FOLDERS = re.compile(r"[^\s]*/(?=[^\s/])")
_SEVERITIES = {"error": ("✗ error", BAD), "warning": ("! warning", WARN), "note": ("· note", INFO)}


def short_command(command: str | None, width: int) -> str:
    """If it is too long, drop the folders: `/home/dev/hooks/lint.sh` becomes `…/lint.sh`."""
    text = one_line(command, 400)
    return text if len(text) <= width else _FOLDERS.sub("…/", text)


def _tally(number: int, style: str) -> Span:
    return (f"{number:,}", style) if number else ("0", FAINT)


def hook_row(hook: RankedHook, width: int, *, by_project: bool = False) -> Line:
    _, room, project_room, *_ = HOOKS.widths(width)
    name = short_command(hook_label(hook.command, hook.candidates), room)
    project = project_label(hook.project, hook.projects)
    prefix = f"{project}: " if by_project and project and not project_room else ""
    time = partial(hook_time, estimated=hook.estimated)
    return HOOKS.row(
        width,
        (one_line(hook.event), ACCENT),
        [(prefix, MUTED), (name, PLAIN if hook.command else MUTED), (" †" * hook.inferred, MUTED)],
        (project, MUTED),
        (time(hook.wait_ms), BOLD) if hook.wait_ms else ("–", FAINT),
        (f"{hook.runs:,}", PLAIN) if hook.runs else ("–", FAINT),
        (time(hook.p50_ms), PLAIN),
        (time(hook.p95_ms), WARN if (hook.p95_ms or 0) >= SLOW_MS else PLAIN),
        _tally(hook.blocked, WARN),
        _tally(hook.failures, f"{BOLD} {BAD}"),
        _tally(hook.timeouts, f"{BOLD} {BAD}"),
        (one_line(hook.last_failure), BAD),
    )


def hook_page(hook: RankedHook) -> Page:
    if hook.command:
        page = highlighted(hook.command, "bash", ("$ ", MUTED))
    else:
        page = prose(hook_label(None, hook.candidates), MUTED)
    if not (hook.runs or hook.wait_ms):
        return [*page, *prose("No run was recorded in this period.", MUTED)]
    time = partial(hook_time, estimated=hook.estimated)
    runs = f"{hook.runs:,}: {hook.blocked:,} blocked and {hook.failures:,} failed"
    times = f"p50 {time(hook.p50_ms)}, p95 {time(hook.p95_ms)}, longest {time(hook.max_ms)}"
    return [
        *page,
        *field("waited", f"{time(hook.wait_ms)}, in {project_label(hook.project, hook.projects)}"),
        *field("runs", f"{runs}, {hook.timeouts:,} by timing out" if hook.timeouts else runs),
        *field("each run", times),
        *field("last error", hook.last_failure, BAD),
        *(prose(f"~ {ESTIMATED}", MUTED) if hook.estimated else []),
        *(prose(f"† {INFERRED}", MUTED) if hook.inferred or hook.candidates else []),
    ]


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
