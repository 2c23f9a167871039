"""A wait for a person, as a row and in full."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from hookwatch.claude.summary import main_argument
from hookwatch.live import Prompt
from hookwatch.output.text import one_line
from hookwatch.rows import Permission, Session
from hookwatch_tui.draw.code import field, tool_input
from hookwatch_tui.draw.columns import PROJECT, STATE, TITLE
from hookwatch_tui.draw.figures import elapsed
from hookwatch_tui.draw.lines import BLANK, Column, Line, Page, Span, Table, prose
from hookwatch_tui.draw.sessions import project_name, short_id, within
from hookwatch_tui.theme import BOLD, GOOD, MUTED, PLAIN, WARN

TABLE = Table(STATE, PROJECT, TITLE, Column("request", 20, grow=1), Column("where", 11, right=True))


@dataclass(frozen=True, slots=True)
class Option:
    label: str
    description: str


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    options: list[Option]
    multiple: bool


def questions_in(input: Any) -> list[Question]:
    asked = input.get("questions") if isinstance(input, dict) else None
    return [
        Question(item["question"], _options(item.get("options")), item.get("multiSelect") is True)
        for item in (asked if isinstance(asked, list) else ())
        if isinstance(item, dict) and isinstance(item.get("question"), str)
    ]


def _options(offered: Any) -> list[Option]:
    return [
        Option(item["label"], str(item.get("description") or ""))
        for item in (offered if isinstance(offered, list) else ())
        if isinstance(item, dict) and isinstance(item.get("label"), str)
    ]


def tool_label(name: str | None) -> str:
    """An MCP tool's own name says more than its prefix."""
    return one_line(name, 80).removeprefix("mcp__").replace("__", ":")


def what(permission: Permission) -> str:
    named = {"question": "Question", "plan": "Plan", "elicitation": "Form"}
    return named.get(permission.kind) or tool_label(permission.tool_name) or "Prompt"


def request(permission: Permission) -> str:
    summary = one_line(permission.summary).removeprefix(f"{permission.tool_name}: ")
    if permission.kind == "plan":
        summary = summary.lstrip("# ")
    return summary or main_argument(permission.input)


def prompt_row(
    permission: Permission, session: Session | None, answerable: bool, width: int
) -> Line:
    project = project_name(session) if session else short_id(permission.session_id)
    asked = within(session.project if session else None, request(permission))
    where: Span = ("answer here", GOOD) if answerable else ("in terminal", MUTED)
    # A note, such as that the prompt may already be answered, must not hide in the details.
    note = f"  ({one_line(permission.note)})" if permission.note else ""
    if permission.kind == "deferred":
        where, note = ("deferred", MUTED), ""
    return TABLE.row(
        width,
        (f"◆ {elapsed(permission.asked_at)}", f"{BOLD} {WARN}"),
        (project, BOLD),
        (one_line(session.title if session else None), PLAIN),
        [
            ("↳ " if permission.agent_id else "", MUTED),
            (f"{what(permission)} ", WARN),
            (asked, PLAIN),
            (note, MUTED),
        ],
        where,
    )


def input_page(permission: Permission, input: Any) -> Page:
    questions = questions_in(input) if permission.kind == "question" else []
    if not questions:
        return (
            prose(permission.summary) if input is None and permission.summary else tool_input(input)
        )
    page: Page = []
    for question in questions:
        page += prose(question.text, BOLD)
        for option in question.options:
            text = " – ".join(filter(None, [option.label, option.description]))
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
