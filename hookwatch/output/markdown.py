"""Parse an agent's Markdown. The parser is slow to import, so import this module lazily."""

from __future__ import annotations

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

# With these rules off, HTML comments, link definitions and entities stay in the text as written.
_PARSER = MarkdownIt("js-default", {"html": False}).disable(["reference", "entity"])


def parse(markdown: str) -> list[Token]:
    return _PARSER.parse(markdown)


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
