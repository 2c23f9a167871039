"""Shared by the control commands: checking their arguments, and printing a prompt in full."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

import click

from hookwatch.claude.questions import Question, read_questions
from hookwatch.errors import HookwatchError
from hookwatch.labels import place_name
from hookwatch.live import Prompt
from hookwatch.output.suggestions import describe
from hookwatch.output.text import printable
from hookwatch.rows import Session


def checked_id(_ctx: click.Context, _parameter: click.Parameter, typed: str) -> str:
    if not typed.strip() or not typed.strip().isprintable():
        raise click.BadParameter("give an id from `hookwatch status`, or a prefix of one")
    return typed.strip()


def checked_text(_ctx: click.Context, _parameter: click.Parameter, typed: Any) -> Any:
    try:
        "".join(typed or ()).encode()
    except UnicodeEncodeError:
        raise click.BadParameter("it is not UTF-8 text") from None
    return typed


def require_answerable(prompt: Prompt) -> None:
    if not prompt.answerable:
        raise HookwatchError(prompt.why_not or "this prompt can't be answered from hookwatch")


def format_prompt(prompt: Prompt, sessions: Iterable[Session]) -> str:
    """Every field of the input, uncut, then the suggestions."""
    asked = prompt.permission
    place = "".join(
        f"{place_name(row)}, " for row in sessions if row.session_id == asked.session_id
    )
    lines = [f"{asked.tool_name or asked.kind} in {place}session {asked.session_id} ({asked.id})"]
    fields = prompt.input if isinstance(prompt.input, dict) else {"input": prompt.input}
    questions = read_questions(prompt.input) if asked.kind == "question" else []
    for name, value in fields.items():
        lines += _questions(questions) if questions and name == "questions" else _field(name, value)
    for number, suggestion in enumerate(prompt.suggestions, 1):
        lines.append(f"Suggestion {number}: {describe(suggestion)}")
    return printable("\n".join(lines))


def _questions(questions: list[Question]) -> Iterator[str]:
    for question in questions:
        yield from _field("question", question.text + " (one or more)" * question.multiple)
        for option in question.options:
            yield from (f"  {line}" for line in _field("option", " – ".join(filter(None, option))))


def _field(name: str, value: Any) -> Iterator[str]:
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    if "\n" in text:
        # Without the bar, a line of the input could pose as another field.
        yield f"  {name}:"
        yield from (f"  │ {line}" for line in text.split("\n"))
    else:
        yield f"  {name}: {text}"
