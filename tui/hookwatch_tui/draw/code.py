"""Commands, files, edits and JSON, highlighted."""

from __future__ import annotations

import difflib
import json
from pathlib import PurePosixPath
from typing import Any

from hookwatch_tui.draw.highlight import MAX_STYLED_CHARACTERS, highlighted
from hookwatch_tui.draw.lines import BLANK, Page, Paragraph, prose, visible
from hookwatch_tui.theme import ADDED, BOLD, GOOD, MUTED, PLAIN, REMOVED

LABEL_WIDTH = 12


def markdown(text: str, style: str = PLAIN) -> Page:
    from hookwatch_tui.draw.markdown import markdown_page

    return markdown_page(text, style)


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def json_page(value: Any) -> Page:
    return highlighted(json_text(value), "json")


def field(label: str, value: Any, style: str = PLAIN) -> Page:
    """A label and its value, or no lines if the value is None."""
    if value is None:
        return []
    text = value if isinstance(value, str) else json_text(value)
    name = visible(label).replace("\n", "\\n")
    if len(name) > 3 * LABEL_WIDTH:
        return [*prose(name, MUTED), *prose(text, style, (" " * LABEL_WIDTH, PLAIN))]
    return prose(text, style, (f"{name:{LABEL_WIDTH - 1}} ", MUTED))


def diff(old: str, new: str) -> Page:
    """A diff with full context: the user must see all of an edit to approve it."""
    before, after = (text.split("\n") if text else [] for text in (old, new))
    if len(old) + len(new) > MAX_STYLED_CHARACTERS:
        return [*_marked("- ", REMOVED, before), *_marked("+ ", ADDED, after)]
    page: Page = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if kind == "equal":
            page += _marked("  ", PLAIN, before[start:end])
        else:
            page += _marked("- ", REMOVED, before[start:end])
            page += _marked("+ ", ADDED, after[new_start:new_end])
    return page


def _marked(mark: str, style: str, lines: list[str]) -> Page:
    return [Paragraph([(visible(line), style)], (mark, style)) for line in lines]


def tool_input(value: Any) -> Page:
    """Format a call's whole input. Known keys become a command or a diff; the rest are listed."""
    if not isinstance(value, dict):
        return json_page(value) if value is not None else prose("No input was recorded.", MUTED)
    rest: dict[Any, Any]
    match value:
        case {"command": str(command), **rest}:
            page = highlighted(command, "bash", ("$ ", MUTED))
        case {"file_path": str(path), "old_string": str(old), "new_string": str(new), **rest}:
            page = [*prose(path, BOLD), *diff(old, new)]
        case {"file_path": str(path), "edits": list(edits), **rest}:
            page = prose(path, BOLD)
            for edit in edits:
                page += [BLANK, *tool_input(edit)]
        case {"old_string": str(old), "new_string": str(new), **rest}:
            page = diff(old, new)
        case {"file_path": str(path), "content": str(content), **rest}:
            language = PurePosixPath(path).suffix.lstrip(".")
            added = (Paragraph(line.body, ("+ ", GOOD)) for line in highlighted(content, language))
            page = [*prose(path, BOLD), *added]
        case {"plan": str(plan), **rest}:
            page = [*markdown(plan), *([BLANK] if rest else [])]
        case _:
            page, rest = [], value
    for key, other in rest.items():
        page += field(str(key), "null" if other is None else other)
    return page or prose("The call has no arguments.", MUTED)
