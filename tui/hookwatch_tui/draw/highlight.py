"""Syntax highlighting. Pygments is slow to import, so that waits until it is needed."""

from __future__ import annotations

from hookwatch_tui.draw.lines import Line, Page, Paragraph, indented, prose, visible
from hookwatch_tui.theme import ACCENT, BOLD, GOOD, INFO, PLAIN, WARN

# Longer text is shown whole, but plain: lexing it or comparing it would stall the screen.
MAX_STYLED_CHARACTERS = 60_000

_TOKEN_STYLES = {
    "Token.Comment": "italic",
    "Token.Generic.Heading": f"{BOLD} {INFO}",
    "Token.Generic.Strong": BOLD,
    "Token.Generic.Subheading": INFO,
    "Token.Keyword": ACCENT,
    "Token.Literal.Number": WARN,
    "Token.Literal.String": GOOD,
    "Token.Name.Builtin": INFO,
    "Token.Name.Class": INFO,
    "Token.Name.Function": INFO,
    "Token.Name.Tag": INFO,
    "Token.Name.Variable": WARN,
    "Token.Operator": ACCENT,
}


def highlighted(text: str, language: str, gutter: tuple[str, str] = ("", PLAIN)) -> Page:
    """`language` is a lexer's name or a file's suffix."""
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    if len(text) > MAX_STYLED_CHARACTERS:
        return prose(text, gutter=gutter)
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        return prose(text, gutter=gutter)
    source = visible(text)
    tokens = [(kind, value) for _, kind, value in lexer.get_tokens_unprocessed(source + "\n")]
    if "".join(value for _, value in tokens) != source + "\n":
        # The user may approve this text, so show it plain if the lexer dropped or changed any of
        # it.
        return prose(text, gutter=gutter)
    lines: list[Line] = [[]]
    for kind, value in tokens:
        names = map(str, reversed(kind.split()))
        style = next((_TOKEN_STYLES[name] for name in names if name in _TOKEN_STYLES), PLAIN)
        first, *rest = value.split("\n")
        lines[-1].append((first, style))
        lines += [[(piece, style)] for piece in rest]
    return indented(list(map(Paragraph, lines[:-1])), gutter)
