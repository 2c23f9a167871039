"""A session, as a row and in full."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from hookwatch.labels import LABELS, Label, is_unseen, session_label, within
from hookwatch.output.text import count, money, one_line
from hookwatch.resume import start_folder
from hookwatch.rows import Session
from hookwatch_tui.draw.code import field, markdown
from hookwatch_tui.draw.columns import COST
from hookwatch_tui.draw.figures import age, compact, gauge, timestamp
from hookwatch_tui.draw.lines import (
    BLANK,
    Line,
    Page,
    Span,
    TableColumn,
    TableLayout,
    dotted,
    indented,
)
from hookwatch_tui.draw.overview import WIDTH_FOR_TITLE, Cells
from hookwatch_tui.theme import ACCENT, BAD, BOLD, FAINT, GOOD, INFO, MUTED, PLAIN, WARN

# The glyph and the colour of each label.
MARKS: dict[Label, Span] = {
    "waiting": ("◆", WARN),
    "deferred": ("◇", WARN),
    "looping": ("↻", BAD),
    "capped": ("✗", BAD),
    "broken": ("✗", BAD),
    "failed": ("✗", BAD),
    "working": ("●", INFO),
    "done": ("✓", GOOD),
    "idle": ("○", MUTED),
    "ended": ("■", MUTED),
}
FACTS = TableLayout(
    TableColumn("tasks", 5, min_table_width=140, right=True),
    TableColumn("model", 11, min_table_width=150),
    TableColumn("context", 8, min_table_width=170),
    TableColumn("ctx", 4, min_table_width=75, right=True),
    COST,
)
# A longer prompt is shortened above its reply, which would otherwise be pushed out of view.
PROMPT_CHARS, PROMPT_LINES = 200, 3


def model_name(model: str | None) -> str:
    return one_line(model).removeprefix("claude-")


def searched_text(session: Session) -> tuple[str | None, ...]:
    place = (session.project, session.branch, session.worktree)
    names = (session.session_id, session.title, session.model, session.teammate)
    return (*place, *names, session.activity, session.error, session.state, session_label(session))


def state_label(session: Session) -> Span:
    label = session_label(session)
    glyph, style = MARKS[label]
    urgent = label == "waiting" or is_unseen(session)
    return f"{glyph} {label}", f"{BOLD} {style}" if urgent else style


def tally(sessions: Iterable[Session]) -> str:
    """Such as `5 working · 2 done`."""
    counts = Counter(map(session_label, sessions))
    return " · ".join(f"{counts[label]} {label}" for label in LABELS if counts[label])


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


@lru_cache(256)
def reply_line(reply: str) -> str:
    from hookwatch.output.markdown import plain_text

    return one_line(plain_text(reply[:1000]))


def _activity(session: Session, width: int) -> str:
    """What it is doing or, once it has finished, what it said."""
    if session.state == "idle" and session.last_reply:
        return reply_line(session.last_reply)
    if session.state == "idle" and width < WIDTH_FOR_TITLE:
        return one_line(session.title)
    return within(start_folder(session), one_line(session.activity))


def session_cells(session: Session, width: int) -> Cells:
    quiet = session.state == "idle" and not is_unseen(session)
    style = MUTED if quiet else PLAIN
    shells = count(session.background_shells, "shell")
    text = dotted(
        (f"↳ {one_line(session.teammate)}", INFO) if session.teammate else None,
        ("background", INFO) if session.background else None,
        (f"{shells} running", WARN) if session.background_shells else None,
        (one_line(session.error), BAD) if session.error else (_activity(session, width), style),
    )
    bar, figure = context_fill(session, 8)
    facts = FACTS.row(
        width,
        (tasks(session), MUTED),
        (model_name(session.model), MUTED),
        bar,
        figure,
        (money(session.cost_usd), style),
    )
    return Cells(state_label(session), text, facts, age(session.state_since), quiet)


def session_page(session: Session, *, whole_prompt: bool = False) -> Page:
    """The latest prompt and its reply, and then everything else that is known."""
    prompt, reply = session.last_prompt or "", session.last_reply or ""
    if reply and not whole_prompt:
        start = "\n".join(prompt[:PROMPT_CHARS].split("\n")[:PROMPT_LINES])
        prompt = prompt if start == prompt else f"{start.rstrip()} …"
    asked = indented(markdown(prompt, BOLD), ("❯ ", ACCENT)) if prompt else []
    said = [*asked, *(markdown(reply) if reply else [])]
    return [*said, *([BLANK] if said else []), *_facts(session)]


def _facts(session: Session) -> Page:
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
        *field("state", f"{state} since {timestamp(session.state_since)}{ending}", style),
        *field("activity", session.activity),
        *field("error", session.error, BAD),
        *field("title", session.title),
        *field("project", " on ".join(filter(None, [session.project, session.branch])) or None),
        *field("worktree", session.worktree),
        *field("teammate", session.teammate),
        *field("model", " · ".join(filter(None, how)) or None),
        *field("context", context),
        *field("tasks", f"{tasks(session)} done" if session.tasks_created else None),
        *field("cost", None if cost is None else f"{money(cost)}, estimated at list price"),
        *field("started", timestamp(session.started_at)),
        *field("runs on", " · ".join(filter(None, where)) or None),
        *field("session", session.session_id),
    ]
