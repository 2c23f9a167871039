"""A session, as a row and in full."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePosixPath

from hookwatch.output.text import money, one_line
from hookwatch.rows import Session
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.columns import COST, PROJECT, ROOMY, STATE, TITLE
from hookwatch_tui.draw.figures import age, compact, gauge, sparkline, timestamp
from hookwatch_tui.draw.lines import Line, Page, Span, TableColumn, TableLayout, spread
from hookwatch_tui.state.live_state import PULSE_BARS, LiveState
from hookwatch_tui.state.periods import now
from hookwatch_tui.theme import BAD, BOLD, FAINT, GOOD, INFO, MUTED, PLAIN, WARN

# A sparkline is scaled to at least this many events, so that one event is no spike.
MIN_PEAK = 12

TABLE = TableLayout(
    STATE,
    PROJECT,
    TITLE,
    TableColumn("activity", 20, grow=1),
    TableColumn("tasks", 5, min_table_width=130, right=True),
    TableColumn("model", 11, min_table_width=145),
    TableColumn("context", 8, min_table_width=115),
    TableColumn("ctx", 4, right=True),
    COST,
    TableColumn(f"{PULSE_BARS} min", PULSE_BARS, right=True),
)


@lru_cache(1024)
def folder_name(path: str | None) -> str:
    return one_line(PurePosixPath(path).name or path, 60) if path else ""


def project_name(session: Session) -> str:
    return folder_name(session.project or session.cwd) or short_id(session.session_id)


def within(folder: str | None, text: str) -> str:
    """Make paths relative to the folder: `cat /srv/shop/a.py` in `/srv/shop` becomes `cat a.py`."""
    if not folder or folder == "/":
        return text
    return f" {text}".replace(f" {folder}/", " ")[1:]


def short_id(identifier: str | None) -> str:
    return one_line((identifier or "")[:8])


def model_name(model: str | None) -> str:
    return one_line(model).removeprefix("claude-")


def resume_command(session: Session) -> str:
    resume = f"claude --resume {shlex.quote(session.session_id)}"
    folder = session.project or session.cwd
    return f"cd {shlex.quote(folder)} && {resume}" if folder else resume


def searched_text(session: Session) -> tuple[str | None, ...]:
    named = (session.session_id, session.project, session.title, session.branch, session.model)
    return (*named, session.activity, session.error, session.state, state_label(session)[0])


def state_label(session: Session) -> Span:
    if session.state == "waiting":
        return "◆ waiting", f"{BOLD} {WARN}"
    if session.state == "working":
        return "● working", INFO
    if session.state == "ended":
        return "■ ended", MUTED
    if session.error:
        return "✗ failed", f"{BOLD} {BAD}" if session.unseen else BAD
    return ("✓ done", f"{BOLD} {GOOD}") if session.unseen else ("○ idle", MUTED)


def tally(sessions: Iterable[Session]) -> str:
    """Such as `2 waiting · 5 working`."""
    states = Counter(state_label(session)[0].split()[1] for session in sessions)
    return " · ".join(f"{number} {state}" for state, number in states.items())


def context_fill(session: Session, width: int) -> tuple[Line, Span]:
    """A gauge and a figure. Without a known window, the figure is the tokens themselves."""
    if session.context_tokens is None:
        return [], ("–", FAINT)
    if not session.context_window:
        return [], (compact(session.context_tokens), MUTED)
    fill = session.context_tokens / session.context_window
    style = BAD if fill >= 0.9 else WARN if fill >= 0.7 else PLAIN
    return gauge(fill, width, style or INFO), (f"{fill:.0%}", style)


def tasks(session: Session) -> str:
    return f"{session.tasks_done or 0}/{session.tasks_created}" if session.tasks_created else ""


def _activity(session: Session) -> str:
    """Say "Question" and "Plan" in place of the tool names, as the prompt rows do."""
    text = within(session.project, one_line(session.activity))
    tool, _, rest = text.partition(": ")
    name = {"AskUserQuestion": "Question", "ExitPlanMode": "Plan"}.get(tool)
    return f"{name}: {rest.lstrip('# ')}" if name and rest else text


def session_row(session: Session, live: LiveState, width: int) -> Line:
    quiet = MUTED if session.state == "idle" and not session.unseen else PLAIN
    title = one_line(session.title)
    activity = (one_line(session.error), BAD) if session.error else (_activity(session), quiet)
    if not TITLE.min_width(width) and session.state == "idle" and not session.error:
        activity = (title or activity[0], quiet)
    bar, figure = context_fill(session, 8)
    pulse = live.pulse(session.session_id, now())
    state = [state_label(session)]
    if width >= ROOMY:
        state = spread(state, [(age(session.state_since), MUTED)], STATE.min_width(width))
    return TABLE.row(
        width,
        state,
        (project_name(session), quiet or BOLD),
        (title, quiet),
        activity,
        (tasks(session), MUTED),
        (model_name(session.model), MUTED),
        bar,
        figure,
        (money(session.cost_usd), quiet),
        sparkline(pulse, max(MIN_PEAK, *pulse), INFO),
    )


def session_page(session: Session) -> Page:
    state, style = state_label(session)
    context = None
    if session.context_tokens is not None:
        window = f" of {session.context_window:,}" if session.context_window else ""
        context = f"{session.context_tokens:,}{window} tokens"
    where = [session.host, session.tmux_pane and f"tmux pane {session.tmux_pane}"]
    how = [session.model, session.permission_mode, "headless" if session.headless else None]
    ending = f" ({session.end_reason})" if session.end_reason else ""
    cost = session.cost_usd
    return [
        *field("title", session.title, BOLD),
        *field("state", f"{state} since {timestamp(session.state_since)}{ending}", style),
        *field("activity", session.activity),
        *field("error", session.error, BAD),
        *field("project", " on ".join(filter(None, [session.project, session.branch])) or None),
        *field("model", " · ".join(filter(None, how)) or None),
        *field("context", context),
        *field("tasks", f"{tasks(session)} done" if session.tasks_created else None),
        *field("cost", None if cost is None else f"{money(cost)}, estimated at list price"),
        *field("started", timestamp(session.started_at)),
        *field("runs on", " · ".join(filter(None, where)) or None),
        *field("session", session.session_id),
    ]
