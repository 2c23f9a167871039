"""Render Markdown as a page, hiding nothing: comments and link targets are shown too."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from markdown_it.tree import SyntaxTreeNode as Node

from hookwatch.output.markdown import parse
from hookwatch_tui.draw.highlight import MAX_STYLED_CHARACTERS, highlighted
from hookwatch_tui.draw.lines import (
    BLANK,
    CELL_BORDER,
    Line,
    Page,
    Paragraph,
    Span,
    indented,
    prose,
    visible,
    width_of,
)
from hookwatch_tui.theme import ACCENT, BOLD, FAINT, INFO, MUTED, PLAIN

_STYLES = {"strong": BOLD, "em": "italic", "link": "underline", "code_inline": INFO}
_MAX_INDENT = 20


@lru_cache(64)
def markdown_page(markdown: str, style: str = PLAIN) -> Page:
    """`style` is that of ordinary paragraphs."""
    if len(markdown) > MAX_STYLED_CHARACTERS:
        return prose(markdown)
    try:
        page = _blocks(Node(parse(visible(markdown))), style, spaced=True)
    except RecursionError:
        # The parser limits the depth of lists and quotes, but not of emphasis.
        return prose(markdown)
    # Deep nesting would push the text out of a side pane, and past 100 levels the parser drops it.
    if any(len(line.gutter[0]) > _MAX_INDENT for line in page):
        return highlighted(markdown.rstrip("\n"), "markdown")
    return page


def _blocks(parent: Node, style: str, *, spaced: bool) -> Page:
    page: Page = []
    for node in parent.children:
        page += [*([BLANK] if page and spaced else []), *_block(node, style)]
    return page


def _block(node: Node, style: str) -> Page:
    match node.type:
        case "heading":
            return _paragraphs(node, f"{BOLD} {ACCENT}")
        case "bullet_list" | "ordered_list":
            return [line for item in node.children for line in _list_item(item, style)]
        case "blockquote":
            return indented(_blocks(node, style, spaced=True) or [BLANK], ("▎ ", MUTED), "▎ ")
        case "fence" | "code_block":
            code = highlighted(node.content.rstrip("\n"), node.info.strip())
            label = prose(node.info, MUTED) if node.info else []
            return indented([*label, *code], ("│ ", FAINT), "│ ")
        case "table":
            return _table(node)
        case "hr":
            return prose("─" * 12, FAINT)
    return _paragraphs(node, style)


def _list_item(item: Node, style: str) -> Page:
    mark = f"{item.info}{item.markup} " if item.info else "• "
    return indented(_blocks(item, style, spaced=False) or [BLANK], (mark, MUTED))


def _table(table: Node) -> Page:
    rows = [
        [list(_spans(cell, BOLD if cell.type == "th" else PLAIN)) for cell in row.children]
        for part in table.children
        for row in part.children
    ]
    widths = tuple(max(1, *map(width_of, cells)) for cells in zip(*rows, strict=True))
    return [
        Paragraph([span for cell in row for span in (CELL_BORDER, *cell)][1:], columns=widths)
        for row in rows
    ]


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
        elif node.type in ("text", "code_inline"):
            yield node.content, own
        else:
            yield from _spans(node, own)
        # A link's or an image's target and title. `<https://…>` shows its target already.
        if node.type in ("link", "image") and node.markup != "autolink":
            yield f" ({' '.join(str(value) for value in node.attrs.values() if value)})", MUTED
