"""Styled text as plain tuples: never parsed as markup, and cheap to compare between frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len, set_cell_size

from hookwatch.output.text import printable
from hookwatch_tui.theme import BOLD, FAINT, MUTED, PLAIN

Span: TypeAlias = tuple[str, str]  # text, style
Line: TypeAlias = list[Span]

GAP = 2
# It separates the cells of a table's row in a `Paragraph`.
CELL_BORDER: Span = (" │ ", FAINT)
MIN_CELL_WIDTH = 12


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def width_of(line: Line) -> int:
    return sum([cell_len(text) for text, _ in line])


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Pad to `width` cells, or cut with an ellipsis."""
    line = [(printable(text), style) for text, style in line]
    spare = width - width_of(line)
    if spare >= 0:
        padding = (" " * spare, PLAIN)
        return [padding, *line] if right else [*line, padding]
    kept: Line = []
    for text, style in line:
        if (size := cell_len(text)) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", style)] if width > 0 else kept
        kept.append((text, style))
        width -= size
    return kept


def spread(left: Line, right: Line, width: int) -> Line:
    """One line with `right` at the right edge. `left` is cut if there is no room for both."""
    room = max(0, width - width_of(right) - 1)
    return [*fit(left, room), (" ", PLAIN), *right]


def dotted(*parts: Span | None) -> Line:
    """Join the parts that are not empty with ` · `."""
    line: Line = []
    for part in parts:
        if part and part[0]:
            line += [(" · ", FAINT), part] if line else [part]
    return line


def heading(title: str, note: str, style: str, width: int) -> Line:
    line = [(title, f"{BOLD} {style}"), (f" {note} " if note else " ", MUTED)]
    return fit([*line, ("─" * (width - width_of(line)), FAINT)], width)


@dataclass(frozen=True, slots=True)
class TableColumn:
    title: str
    # The minimum width, or a function of the table's width that gives it.
    width: int | Callable[[int], int]
    # Its share of the spare width, like `flex-grow` in CSS.
    grow: int = 0
    # In a narrower table the column is hidden.
    min_table_width: int = 0
    right: bool = False

    def min_width(self, table: int) -> int:
        if table < self.min_table_width:
            return 0
        return self.width(table) if callable(self.width) else self.width


class TableLayout:
    """Lays out columns, which grow or are hidden depending on the width."""

    def __init__(self, *columns: TableColumn) -> None:
        self._columns = columns
        self._widths: dict[int, list[int]] = {}

    def header(self, width: int) -> Line:
        return self.row(width, *((column.title, MUTED) for column in self._columns))

    def row(self, width: int, *cells: Span | Line) -> Line:
        line: Line = []
        for column, room, cell in zip(self._columns, self.widths(width), cells, strict=True):
            if room:
                line += fit(cell if isinstance(cell, list) else [cell], room, right=column.right)
                line.append((" " * GAP, PLAIN))
        return line[:-1]

    def widths(self, width: int) -> list[int]:
        """A column that is left out has width 0."""
        if width not in self._widths:
            widths = [column.min_width(width) for column in self._columns]
            shown = [(index, column) for index, column in enumerate(self._columns) if widths[index]]
            spare = max(0, width - sum(widths) - GAP * (len(shown) - 1))
            shares = sum(column.grow for _, column in shown)
            for index, column in shown:
                extra = spare * column.grow // shares if column.grow else 0
                widths[index] += extra
                spare, shares = spare - extra, shares - column.grow
            self._widths[width] = widths
        return self._widths[width]


class Paragraph(NamedTuple):
    """A line that wraps. `gutter` is a prefix such as `$ `; further rows are indented as wide."""

    body: Line
    gutter: Span = ("", PLAIN)
    # If it is a table's row, the width that each column needs.
    columns: tuple[int, ...] = ()


Page: TypeAlias = list[Paragraph]
BLANK = Paragraph([])


def prose(text: str, style: str = PLAIN, gutter: Span = ("", PLAIN)) -> Page:
    """Plain text as a page, with control and invisible characters escaped."""
    return indented([Paragraph([(line, style)]) for line in visible(text).split("\n")], gutter)


def indented(page: Page, first: Span, rest: str | None = None) -> Page:
    """Put `first` before the first line, and before the others `rest` or as many spaces."""
    rest = rest or " " * cell_len(first[0])
    return [
        Paragraph(body, ((rest if row else first[0]) + gutter[0], first[1]), columns)
        for row, (body, gutter, columns) in enumerate(page)
    ]


def visible(text: str) -> str:
    return printable(text.replace("\r\n", "\n")).expandtabs(4)


def wrap(page: Page, width: int) -> list[Line]:
    """Break at spaces where there are any. No character is dropped, not even a space."""
    rows: list[Line] = []
    for body, gutter, columns in page:
        indent = cell_len(gutter[0])
        room = max(2, width - indent)
        if columns and (widths := _cell_widths(columns, room)):
            pieces = _table_row(body, widths)
        else:
            pieces = [body] if width_of(body) <= room else list(_pieces(body, room))
        for piece in pieces:
            rows.append([gutter, *piece])
            gutter = (" " * indent, PLAIN)
    return rows


def _cell_widths(needed: Sequence[int], room: int) -> list[int] | None:
    """Narrow the widest columns until all fit. None if they would be too narrow to read."""
    room -= len(CELL_BORDER[0]) * (len(needed) - 1)
    for limit in range(max(room, MIN_CELL_WIDTH), MIN_CELL_WIDTH - 1, -1):
        if sum(widths := [min(width, limit) for width in needed]) <= room:
            return widths
    return None


def _table_row(body: Line, widths: list[int]) -> list[Line]:
    cells: list[Line] = [[]]
    for span in body:
        if span == CELL_BORDER:
            cells.append([])
        else:
            cells[-1].append(span)
    rows: list[Line] = []
    for pieces in zip_longest(*map(_pieces, cells, widths)):
        padded = (fit(piece or [], width) for piece, width in zip(pieces, widths, strict=True))
        rows.append([span for cell in padded for span in (CELL_BORDER, *cell)][1:])
    return rows


def _pieces(line: Line, width: int) -> Iterator[Line]:
    spans = iter(line)
    text, style, used = "", PLAIN, 0
    for length in _row_lengths(plain(line), width):
        piece: Line = []
        while length:
            if used == len(text):
                (text, style), used = next(spans), 0
            part = text[used : used + length]
            piece.append((part, style))
            used, length = used + len(part), length - len(part)
        yield piece


def _row_lengths(text: str, width: int) -> Iterator[int]:
    start = 0
    while True:
        end = min(len(text), start + width)
        while (over := cell_len(text[start:end]) - width) > 0:
            end -= (over + 1) // 2
        if end == len(text):
            yield end - start
            return
        end = text.rfind(" ", (start + end) // 2, end) + 1 or end
        yield end - start
        start = end
