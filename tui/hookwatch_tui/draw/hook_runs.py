"""One run of a hook, as a row and in full."""

from __future__ import annotations

from hookwatch.labels import folder_name, tool_label
from hookwatch.output.text import count, milliseconds, one_line
from hookwatch.reports.hooks import ESTIMATED
from hookwatch.rows import HookRun, HookWait
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.figures import day_and_time, timestamp
from hookwatch_tui.draw.highlight import highlighted
from hookwatch_tui.draw.lines import BLANK, Line, Page, TableColumn, TableLayout, prose
from hookwatch_tui.state.hook_profile import ListedRun
from hookwatch_tui.theme import BAD, MUTED, PLAIN, WARN

RUNS = TableLayout(
    TableColumn("time", 12),
    TableColumn("project", 12, min_table_width=70),
    TableColumn("tool", 10, min_table_width=56),
    TableColumn("took", 7, right=True),
    TableColumn("waited", 7, min_table_width=90, right=True),
    TableColumn("result", 9, grow=1),
)
_STYLES = {"success": MUTED, "error": BAD, "timeout": BAD}
_SOURCES = {
    "traced": "Traced by the mod.",
    "measured": "The mod timed the wait for all hooks of this event.",
    "transcript": "From the transcript, which keeps only part of a run.",
    "estimated": ESTIMATED,
}


def outcome_style(outcome: str) -> str:
    return _STYLES.get(outcome, WARN)


def hook_time(value: float | None, *, estimated: bool) -> str:
    """An estimate is marked, as in `~1.8s`."""
    return ("~" if estimated and value is not None else "") + milliseconds(value)


def run_row(run: ListedRun, width: int) -> Line:
    estimated = run.source == "estimated"
    result = [("only the wait is known", MUTED)]
    if run.outcome:
        result = [(f"{run.outcome} ", outcome_style(run.outcome)), (one_line(run.output), PLAIN)]
    return RUNS.row(
        width,
        (day_and_time(run.ts), MUTED),
        (folder_name(run.project), PLAIN),
        (tool_label(run.tool_name), PLAIN),
        (hook_time(run.duration_ms, estimated=estimated), PLAIN),
        (hook_time(run.wait_ms, estimated=estimated), MUTED),
        result,
    )


def run_page(run: HookRun | HookWait, command: str | None) -> Page:
    """`command` is the hook's name, which a caller may know although the row doesn't."""
    page = [*highlighted(command, "bash", ("$ ", MUTED)), BLANK] if command else []
    took = hook_time(run.duration_ms, estimated=run.source == "estimated")
    if isinstance(run, HookWait):
        page += [*field("waited", took), *field("from", timestamp(run.ts))]
        return page + prose(f"{_SOURCES[run.source]} What the hooks printed is not known.", MUTED)
    page += field("outcome", run.outcome, outcome_style(run.outcome))
    page += field("exit code", run.exit_code)
    page += field("took", took + (", in the background" if run.in_background else ""))
    page += field("ended", timestamp(run.ts))
    if run.source == "traced":
        for label, text, style in (("stdout", run.stdout, PLAIN), ("stderr", run.stderr, WARN)):
            page += field(label, text.rstrip("\n"), style) if text else []
    else:
        page += field("output", run.output or None)
    if run.context_chars:
        page += field("context", f"{count(run.context_chars, 'character')} given to Claude")
    return page + prose(_SOURCES[run.source], MUTED)
