"""Shared by the control commands: checking their arguments, and printing a prompt in full."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import click

from hookwatch.errors import HookwatchError
from hookwatch.live import Prompt
from hookwatch.output.suggestions import describe
from hookwatch.output.text import printable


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


def format_prompt(prompt: Prompt) -> str:
    """Every field of the input, uncut, then the suggestions."""
    asked = prompt.permission
    lines = [f"{asked.tool_name or asked.kind} in session {asked.session_id} ({asked.id})"]
    fields = prompt.input if isinstance(prompt.input, dict) else {"input": prompt.input}
    for name, value in fields.items():
        is_question = asked.kind == "question" and name == "questions"
        lines += (is_question and _questions(value)) or _field(name, value)
    for number, suggestion in enumerate(prompt.suggestions, 1):
        lines.append(f"Suggestion {number}: {describe(suggestion)}")
    return printable("\n".join(lines))


def _questions(entries: Any) -> list[str]:
    """The lines for AskUserQuestion's input, or none if its shape is not the expected one."""
    lines: list[str] = []
    try:
        for entry in entries:
            several = " (one or more)" if entry.get("multiSelect") else ""
            lines += _field("question", entry["question"] + several)
            for option in entry.get("options", ()):
                parts = filter(None, map(option.get, ("label", "description", "preview")))
                lines += (f"  {line}" for line in _field("option", " – ".join(parts)))
    except (AttributeError, KeyError, TypeError):
        return []
    return lines


def _field(name: str, value: Any) -> Iterator[str]:
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    if "\n" in text:
        # Without the bar, a line of the input could pose as another field.
        yield f"  {name}:"
        yield from (f"  │ {line}" for line in text.split("\n"))
    else:
        yield f"  {name}: {text}"
