"""A pending prompt, as a row and in full."""

from __future__ import annotations

from typing import Any

from hookwatch.claude.questions import read_questions
from hookwatch.labels import kind_label, request, within
from hookwatch.live import Prompt
from hookwatch.output.text import one_line
from hookwatch.resume import start_folder
from hookwatch.rows import Permission, Session
from hookwatch_tui.draw.code import field, tool_input
from hookwatch_tui.draw.figures import elapsed
from hookwatch_tui.draw.lines import BLANK, Page, Span, prose
from hookwatch_tui.draw.overview import WIDTH_FOR_AGE, Cells
from hookwatch_tui.theme import BOLD, GOOD, MUTED, PLAIN, WARN


def prompt_cells(
    permission: Permission, session: Session | None, answerable: bool, width: int
) -> Cells:
    where: Span = ("in terminal", MUTED)
    if answerable:
        # The key bar says so too, and a narrow row needs the room for the request.
        where = ("answer here" if width >= WIDTH_FOR_AGE else "", GOOD)
    # A note, such as "may already be answered", is shown in the row so that it isn't missed.
    note = f"  ({one_line(permission.note)})" if permission.note else ""
    if permission.kind == "deferred":
        where, note = ("deferred", MUTED), ""
    text = [
        ("↳ " if permission.agent_id else "", MUTED),
        (f"{kind_label(permission)} ", WARN),
        (within(start_folder(session) if session else None, request(permission)), PLAIN),
        (note, MUTED),
    ]
    return Cells((f"◆ {elapsed(permission.asked_at)}", f"{BOLD} {WARN}"), text, [where])


def input_page(permission: Permission, input: Any) -> Page:
    questions = read_questions(input) if permission.kind == "question" else []
    if not questions:
        return (
            prose(permission.summary) if input is None and permission.summary else tool_input(input)
        )
    page: Page = []
    for question in questions:
        page += prose(question.text, BOLD)
        for option in question.options:
            text = " – ".join(filter(None, option))
            page += prose(text, gutter=("  □ " if question.multiple else "  ○ ", MUTED))
    return page


def prompt_page(prompt: Prompt) -> Page:
    permission = prompt.permission
    notes = [] if prompt.answerable else [prompt.why_not]
    if permission.note and permission.note not in (prompt.why_not or ""):
        notes.append(permission.note)
    page = [line for note in notes if note for line in prose(note, WARN, ("! ", WARN))]
    if permission.resume_command and permission.resume_command not in (prompt.why_not or ""):
        page += field("resume", permission.resume_command)
    return [*page, *([BLANK] if page else []), *input_page(permission, prompt.input)]
