"""A session's steps: as the rows of a waterfall, and in full."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from hookwatch.claude.summary import main_argument
from hookwatch.labels import kind_label, tool_label, within
from hookwatch.output.text import count, milliseconds, money, one_line
from hookwatch.rows import Agent, HookRun, HookWait, Message, Permission, StopLoop, ToolCall, Turn
from hookwatch_tui.draw.changes import line_counts
from hookwatch_tui.draw.code import field, markdown, tool_input
from hookwatch_tui.draw.columns import NARROW
from hookwatch_tui.draw.figures import clock, elapsed, timestamp
from hookwatch_tui.draw.hook_runs import hook_time, outcome_style, run_page
from hookwatch_tui.draw.hooks import HOOK_WIDTH, short_command
from hookwatch_tui.draw.lines import (
    BLANK,
    Line,
    Page,
    Span,
    TableColumn,
    TableLayout,
    dotted,
    prose,
    spread,
)
from hookwatch_tui.draw.loops import loop_page
from hookwatch_tui.draw.prompts import input_page
from hookwatch_tui.draw.sessions import reply_line
from hookwatch_tui.state.periods import now
from hookwatch_tui.state.timeline import TimelineStep, TurnSteps, is_open, time_of
from hookwatch_tui.theme import ACCENT, BAD, BOLD, FAINT, GOOD, INFO, MUTED, PLAIN, WARN

TABLE = TableLayout(
    TableColumn("time", 8, min_table_width=70),
    TableColumn("step", 20, grow=4),
    TableColumn("took", 7, right=True),
    TableColumn("waterfall", 10, grow=2, min_table_width=NARROW),
)
RUNNING, WAITING, IN_HOOKS = "━", "░", "▓"

_CALL_MARKS: dict[str, Span] = {
    "ok": ("✓", GOOD),
    "running": ("●", INFO),
    "failed": ("✗", BAD),
    "invalid": ("✗", BAD),
    "denied": ("✗", WARN),
    "interrupted": ("■", WARN),
    "deferred": ("◆", WARN),
}


@dataclass(frozen=True, slots=True)
class Scale:
    """The time span of a turn's waterfall. With no `end`, it runs until now."""

    start: datetime
    end: datetime | None

    def cell_ms(self, width: int) -> float:
        return ((self.end or now()) - self.start) / timedelta(milliseconds=max(1, width))

    def cells(self, start: datetime, end: datetime | None, width: int) -> range:
        """Never empty, so that the shortest step still leaves a mark."""
        last = self.end or now()
        total = max(last - self.start, timedelta(milliseconds=1))
        first = max(0, min(width - 1, int((start - self.start) / total * width)))
        return range(
            first, max(first + 1, min(width, round(((end or last) - self.start) / total * width)))
        )


def extent(step: TimelineStep) -> tuple[datetime, datetime | None]:
    """The step's start and end. The end is None while it is running."""
    row, start = step.row, time_of(step.row)
    if step.agent is not None:
        # A background subagent outlasts the call that started it.
        return start, step.agent.ended_at
    if isinstance(row, HookRun):
        return start - timedelta(milliseconds=row.duration_ms or 0), start
    if isinstance(row, HookWait):
        return start, start + timedelta(milliseconds=row.duration_ms)
    if isinstance(row, Message):
        return start, start
    end = row.resolved_at if isinstance(row, Permission) else row.ended_at
    return start, end or (None if is_open(row) else start)


def turn_row(turn: Turn, group: TurnSteps, width: int) -> Line:
    in_hooks = group.hook_time / timedelta(milliseconds=1)
    estimated = any(wait.source == "estimated" for wait in group.hook_waits)
    style = {"completed": None, "running": INFO, "failed": BAD}.get(turn.outcome, WARN)
    over = turn.outcome != "running"
    facts = dotted(
        (turn.outcome, style) if style else None,
        None if over and not turn.ended_at else (elapsed(turn.started_at, turn.ended_at), MUTED),
        (f"hooks {hook_time(in_hooks, estimated=estimated)}", ACCENT) if in_hooks >= 100 else None,
        (money(turn.cost_usd), MUTED) if turn.cost_usd is not None else None,
    )
    if group.changes:
        facts = [*line_counts(group.changes), *([] if width < NARROW else [("  ", PLAIN), *facts])]
    prompt = one_line(turn.prompt, 400) or "(no text recorded)"
    time = [(f"{clock(turn.started_at)}  ", MUTED)] if TABLE.widths(width)[0] else []
    return spread([*time, (f"❯ {group.number} ", f"{BOLD} {ACCENT}"), (prompt, BOLD)], facts, width)


def step_row(step: TimelineStep, depth: int, scale: Scale, project: str | None, width: int) -> Line:
    row, time = step.row, (clock(time_of(step.row)), MUTED)
    indent = ("  " + "│ " * depth, FAINT)
    if isinstance(row, Message):
        speaker = ("» ", ACCENT) if row.role == "assistant" else ("❯ ", ACCENT)
        said = reply_line(row.text) if row.text and row.role == "assistant" else one_line(row.text)
        text = (said or "(no text recorded)", "italic")
        lead = [(f"{time[0]}  ", MUTED)] if TABLE.widths(width)[0] else []
        return spread([*lead, indent, speaker, text], [], width + 1)
    label, style = _label(step)
    label = [(within(project, text), look) for text, look in label]
    if isinstance(row, HookRun) and not TABLE.widths(width)[0]:
        # In a narrow pane the event's name would push out the hook's.
        label[0] = ("⚙ ", MUTED)
    bar = _bar(step, scale, style, max(1, TABLE.widths(width)[-1]))
    return TABLE.row(width, time, [indent, *label], (_took(step), MUTED), bar)


def _took(step: TimelineStep) -> str:
    row, (start, end) = step.row, extent(step)
    if isinstance(row, HookWait):
        return hook_time(row.duration_ms, estimated=row.source == "estimated")
    if isinstance(row, ToolCall) and row.duration_ms is not None and step.agent is None:
        # The tool's own time. The waits for hooks and for a person have rows of their own.
        return milliseconds(row.duration_ms)
    if end is None:
        return elapsed(start)
    return "" if end == start else milliseconds((end - start) / timedelta(milliseconds=1))


def _label(step: TimelineStep) -> tuple[Line, str]:
    """The step's label, and the colour of its bar."""
    match step.row:
        case ToolCall() as call:
            mark, style = _CALL_MARKS.get(call.outcome, ("?", MUTED))
            if step.agent and call.outcome == "ok" and is_open(step.agent):
                mark, style = _CALL_MARKS["running"]
            name = tool_label(call.tool_name)
            if step.agent and step.agent.agent_type:
                name += f"({one_line(step.agent.agent_type)})"
            outcome = "" if call.outcome in ("ok", "running") else f"{call.outcome} "
            words = [(f"{name} ", BOLD), (outcome, style), (main_argument(call.input), PLAIN)]
            return [
                (f"{mark} ", style),
                *words,
            ], ACCENT if step.agent else INFO if style == GOOD else style
        case Agent() as agent:
            name = f"Subagent({one_line(agent.agent_type)}) " if agent.agent_type else "Subagent "
            return [("↳ ", ACCENT), (name, BOLD), (one_line(agent.description), PLAIN)], ACCENT
        case Permission() as wait:
            by = f" by {one_line(wait.decided_by)}" if wait.decided_by else ""
            result = "waiting for you" if wait.outcome == "pending" else wait.outcome + by
            kind = "form" if wait.kind == "elicitation" else wait.kind
            return [(f"◆ {kind} ", WARN), (result, MUTED)], WARN
        case HookRun() as run:
            style = outcome_style(run.outcome)
            outcome = "" if run.outcome == "success" else f"{run.outcome} "
            name = short_command(run.command, HOOK_WIDTH) or one_line(run.output)
            words = [(outcome, style), (name, MUTED)]
            return [
                (f"⚙ {one_line(run.event)} hook ", MUTED),
                *words,
            ], ACCENT if style == MUTED else style
        case HookWait() as wait_for_hooks:
            return [(f"⚙ {one_line(wait_for_hooks.event)} hooks", MUTED)], ACCENT
        case StopLoop() as loop:
            facts = f"{count(loop.blocks, 'block')}, {'stuck, ' * loop.stuck}{loop.outcome}"
            name = "↻ Stop loop " if loop.blocks > 1 else "↻ Stop blocked "
            return [(name, f"{BOLD} {BAD}"), (facts, PLAIN)], BAD
    return [], PLAIN


def _bar(step: TimelineStep, scale: Scale, style: str, width: int) -> Line:
    cells: Line = [(" ", PLAIN)] * width
    glyphs = {Permission: WAITING, HookRun: IN_HOOKS, HookWait: IN_HOOKS}
    for cell in scale.cells(*extent(step), width):
        cells[cell] = (glyphs.get(type(step.row), RUNNING), style)
    for wait in step.waits:
        # A quick hook must not hide the call, whose own mark may be a single cell.
        if isinstance(wait, HookWait) and wait.duration_ms < scale.cell_ms(width):
            continue
        for cell in scale.cells(*extent(TimelineStep(wait)), width):
            cells[cell] = (WAITING, WARN) if isinstance(wait, Permission) else (IN_HOOKS, ACCENT)
    return cells


def searched_text(step: TimelineStep) -> str:
    if isinstance(step.row, Turn | Message):
        return (step.row.prompt if isinstance(step.row, Turn) else step.row.text) or ""
    return "".join(text for text, _ in _label(step)[0])


def step_title(step: TimelineStep) -> str:
    match step.row:
        case Turn():
            return "Prompt"
        case Message(role=role):
            return "Reply" if role == "assistant" else "Prompt"
        case ToolCall(tool_name=name):
            return tool_label(name) or "Tool call"
        case Permission() as wait:
            return f"Wait · {kind_label(wait)}"
        case HookRun(event=event) | HookWait(event=event):
            return f"{event or 'A'} hook"
    return "Subagent" if isinstance(step.row, Agent) else "Stop loop"


def step_page(step: TimelineStep) -> Page:
    start, end = extent(step)
    when = timestamp(start) + (f", for {elapsed(start, end)}" if end and end > start else "")
    body: Page = []
    match step.row:
        case Turn() as turn:
            body = prose(turn.prompt or "No text was recorded.")
            facts = [
                *field("outcome", turn.outcome),
                *field("error", turn.error, BAD),
                *_cost(turn),
            ]
        case Message() as message:
            body, facts = markdown(message.text or "No text was recorded."), []
        case ToolCall() as call:
            body = tool_input(call.input)
            facts = [*field("outcome", call.outcome), *field("error", call.error, BAD)]
            facts += field("tool ran", call.duration_ms and milliseconds(call.duration_ms))
        case Permission() as wait:
            body = input_page(wait, wait.input)
            facts = [
                *field("outcome", wait.outcome),
                *field("decided by", wait.decided_by),
                *field("note", wait.note, WARN),
                *field("resume", wait.resume_command),
            ]
        case HookRun() as run:
            return run_page(run, run.command)
        case HookWait() as wait_for_hooks:
            return run_page(wait_for_hooks, None)
        case StopLoop() as loop:
            return loop_page(loop)
        case _:
            facts = []
    if agent := step.agent:
        facts += field("subagent", " · ".join(filter(None, [agent.agent_type, agent.description])))
        facts += [*field("error", agent.error, BAD), *_cost(agent)]
    return [*body, *([BLANK] if body else []), *facts, *field("time", when)]


def _cost(row: Turn | Agent) -> Page:
    return field("cost", None if row.cost_usd is None else f"{money(row.cost_usd)} (estimate)")
