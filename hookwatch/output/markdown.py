"""Parse an agent's Markdown. The parser is slow to import, so import this module lazily."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_CELL_BORDER = re.compile(r"(?<!\\)\|")
_ENDS_IN_WORD = re.compile(r"[\w/\\]\Z", re.ASCII)
_CONTINUES_WORD = re.compile(r"/|\.?\w", re.ASCII)


class _LosslessParser(MarkdownIt):
    """Drops only markup, because a plan must be seen whole before it is approved."""

    def __init__(self) -> None:
        super().__init__("js-default", {"html": False})
        # So comments, link definitions, `&amp;`, `C:\_a` and `~~a~~` stay as they were written.
        self.disable(["reference", "entity", "escape", "strikethrough"])
        self.core.ruler.after("block", "surplus_cells", _keep_surplus_cells)

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def parse(markdown: str) -> list[Token]:
    tokens = _PARSER.parse(markdown)
    for token in tokens:
        _keep_literal_marks(token.children or [])
    return tokens


def _keep_surplus_cells(state: StateCore) -> None:
    """Markdown drops a row's cells past the header's last. Give their text to the last cell."""
    lines, column = state.src.split("\n"), 0
    for index, token in enumerate(state.tokens):
        column = 0 if token.type == "tr_open" else column + (token.type == "td_open")
        if token.type == "tr_close" and column and (last := state.tokens[index - 2]).map:
            row = lines[last.map[0]].lstrip(" \t>").strip().removeprefix("|")
            cells = _CELL_BORDER.split(row)
            if any(cells[column:]):
                last.content = "|".join(cells[column - 1 :]).removesuffix("|").strip()


def _keep_literal_marks(tokens: list[Token]) -> None:
    """Markdown finds emphasis in `rm a/*.o b/*.o` and in `__init__`. Turn it back into text."""
    # The parser leaves an empty text on either side of `**`.
    tokens = [token for token in tokens if token.content or token.type != "text"]
    texts = ["", *(token.content if token.type == "text" else "" for token in tokens), ""]
    opened: list[tuple[Token, str]] = []
    for before, token, after in zip(texts, tokens, texts[2:], strict=False):
        if token.type in ("em_open", "strong_open"):
            opened.append((token, before))
        elif token.type in ("em_close", "strong_close"):
            opening, before = opened.pop()
            if token.markup == "__" or _ENDS_IN_WORD.search(before) or _CONTINUES_WORD.match(after):
                for mark in (opening, token):
                    mark.type, mark.content, mark.nesting = "text", mark.markup, 0


_PARSER = _LosslessParser()


def plain_text(markdown: str) -> str:
    """The words without their markup, for a row or an alert: `**Done**` becomes `Done`."""
    return "".join(_texts(parse(markdown))).strip()


def _texts(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _texts(token.children)
        else:
            yield token.content
        if token.type in ("inline", "softbreak", "hardbreak"):
            yield "\n"
