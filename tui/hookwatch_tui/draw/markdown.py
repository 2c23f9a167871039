"""Render Markdown as a page, hiding nothing: comments and link targets are shown too."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it.tree import SyntaxTreeNode as Node

from hookwatch.output.markdown import parse
from hookwatch_tui.draw.highlight import MAX_STYLED_CHARACTERS, highlighted
from hookwatch_tui.draw.lines import (
    BLANK,
    Line,
    Page,
    Paragraph,
    Span,
    fit,
    plain,
    prose,
    visible,
    width_of,
)
from hookwatch_tui.theme import ACCENT, BOLD, FAINT, INFO, MUTED, PLAIN

_STYLES = {"strong": BOLD, "em": "italic", "s": "strike", "link": "underline", "code_inline": INFO}
_SYNTAX = re.compile(r"""[\s#*_~`<>()\[\]|!+=:"'\\-]""")
_MAX_PADDED_WIDTH = 40
_MAX_INDENT = 20


@lru_cache(64)
def markdown_page(markdown: str) -> Page:
    if len(markdown) > MAX_STYLED_CHARACTERS:
        return prose(markdown)
    source = visible(markdown)
    try:
        page = _blocks(Node(parse(source)), spaced=True)
    except RecursionError:
        # The parser limits the depth of lists and quotes, but not of emphasis.
        return prose(markdown)
    # A plan must be seen whole before it is approved. So show the source if the parser dropped
    # text, such as a table's surplus cells, or if deep nesting would push it out of a side pane.
    shown = iter("".join(gutter[0] + plain(body) for body, gutter in page))
    complete = all(character in shown for character in _SYNTAX.sub("", source))
    fits = all(len(gutter[0]) <= _MAX_INDENT for _, gutter in page)
    return page if complete and fits else highlighted(markdown.rstrip("\n"), "markdown")


def _blocks(parent: Node, *, spaced: bool) -> Page:
    page: Page = []
    for node in parent.children:
        page += [*([BLANK] if page and spaced else []), *_block(node)]
    return page


def _block(node: Node) -> Page:
    match node.type:
        case "heading":
            return _paragraphs(node, f"{BOLD} {ACCENT}")
        case "bullet_list" | "ordered_list":
            return [line for item in node.children for line in _list_item(item)]
        case "blockquote":
            return _indented(_blocks(node, spaced=True), ("▎ ", MUTED), "▎ ")
        case "fence" | "code_block":
            code = highlighted(node.content.rstrip("\n"), node.info.strip())
            label = prose(node.info, MUTED) if node.info else []
            return _indented([*label, *code], ("│ ", FAINT), "│ ")
        case "table":
            return _table(node)
        case "hr":
            return prose("─" * 12, FAINT)
    return _paragraphs(node, PLAIN)


def _list_item(item: Node) -> Page:
    mark = f"{item.info}{item.markup} " if item.info else "• "
    return _indented(_blocks(item, spaced=False) or [BLANK], (mark, MUTED), " " * len(mark))


def _indented(page: Page, first: Span, rest: str) -> Page:
    return [
        Paragraph(body, ((rest if row else first[0]) + gutter[0], first[1]))
        for row, (body, gutter) in enumerate(page)
    ]


def _table(table: Node) -> Page:
    rows = [
        [list(_spans(cell, BOLD if cell.type == "th" else PLAIN)) for cell in row.children]
        for part in table.children
        for row in part.children
    ]
    widths = [
        min(_MAX_PADDED_WIDTH, max(map(width_of, cells))) for cells in zip(*rows, strict=True)
    ]
    page: Page = []
    for row in rows:
        line: Line = []
        for cell, width in zip(row, widths, strict=True):
            line += [*fit(cell, max(width, width_of(cell))), (" │ ", FAINT)]
        page.append(Paragraph(line[:-1]))
    return page


def _paragraphs(node: Node, style: str) -> Page:
    lines: list[Line] = [[]]
    for span in _spans(node, style):
        if span[0] == "\n":
            lines.append([])
        else:
            lines[-1].append(span)
    return list(map(Paragraph, lines))


def _spans(parent: Node, style: str) -> Iterator[Span]:
    for node in parent.children:
        own = f"{style} {_STYLES.get(node.type, '')}".strip()
        if node.type in ("softbreak", "hardbreak"):
            yield "\n", PLAIN
        elif node.type in ("text", "text_special", "code_inline"):
            yield node.content, own
        else:
            yield from _spans(node, own)
        # A link's or an image's target and title. `<https://…>` shows its target already.
        if node.type in ("link", "image") and node.markup != "autolink":
            yield f" ({' '.join(str(value) for value in node.attrs.values() if value)})", MUTED
