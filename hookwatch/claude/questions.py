"""Read the input of Claude Code's AskUserQuestion tool."""

from __future__ import annotations

from typing import Any, NamedTuple


class QuestionOption(NamedTuple):
    label: str
    description: str
    preview: str


class Question(NamedTuple):
    text: str
    options: list[QuestionOption]
    # Whether more than one option may be picked.
    multiple: bool


def read_questions(tool_input: Any) -> list[Question]:
    """Empty if any part has an unknown shape, so that nobody answers from a partial reading."""
    try:
        return [
            Question(
                _text(entry["question"]),
                [_option(option) for option in entry.get("options") or ()],
                entry.get("multiSelect") is True,
            )
            for entry in tool_input["questions"]
        ]
    except (KeyError, TypeError):
        return []


def _option(option: Any) -> QuestionOption:
    label = _text(option["label"])
    description, preview = (_text(option.get(key) or "") for key in ("description", "preview"))
    return QuestionOption(label, description, preview)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value
