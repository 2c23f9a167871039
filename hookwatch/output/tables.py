"""Align text in columns. Rich is not used: it would add about half to a command's start-up."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from hookwatch.output.text import cell_width, keep_start, printable

GAP = "  "
# A column is cut to no less than this, which still fits a date and time to the second.
MIN_WIDTH = 20
# The same, once a table has no more columns to drop.
LAST_MIN_WIDTH = 8
# One long value must not pad every other row to its length.
MAX_PADDED_WIDTH = 120
# No terminal is this wide, so only this much of a huge value is measured.
MAX_MEASURED = 2000


class Layout:
    """With a `width`, the widest text columns are cut to fit it. Numbers are never cut."""

    def __init__(
        self,
        names: Sequence[str],
        rows: Sequence[Sequence[str]],
        numeric: Sequence[bool],
        width: int | None = None,
        *,
        uncut: Collection[int] = (),
        min_width: int = MIN_WIDTH,
    ) -> None:
        self._names = names
        self._numeric = numeric
        self._cut = width is not None
        self._widths = [
            max(cell_width(_flat(cell[: width or MAX_PADDED_WIDTH])) for cell in cells)
            for cells in zip(names, *rows, strict=True)
        ]
        if width is not None:
            self._shrink(width, uncut, min_width)

    @property
    def width(self) -> int:
        return sum(self._widths) + len(GAP) * (len(self._widths) - 1)

    def heading(self) -> str:
        return self.lines([self._names]) + self.rule()

    def rule(self) -> str:
        return GAP.join("─" * width for width in self._widths).rstrip(" ") + "\n"

    def lines(self, rows: Iterable[Sequence[str]]) -> str:
        return "".join(
            GAP.join(map(self._cell, row, self._widths, self._numeric)).rstrip(" ") + "\n"
            for row in rows
        )

    def _shrink(self, room: int, uncut: Collection[int], min_width: int) -> None:
        texts = [i for i, numeric in enumerate(self._numeric) if not numeric and i not in uncut]
        while texts and self.width > room:
            widest = max(texts, key=self._widths.__getitem__)
            if self._widths[widest] <= min_width:
                return
            self._widths[widest] -= 1

    def _cell(self, text: str, width: int, numeric: bool) -> str:
        if self._cut and not numeric:
            text = _shorten(_flat(text[:MAX_MEASURED]), width)
        else:
            text = _flat(text)
        padding = " " * (width - cell_width(text[:MAX_MEASURED]))
        return padding + text if numeric else text + padding


class TextColumn(NamedTuple):
    heading: str
    cells: Sequence[str]
    numeric: bool = False
    uncut: bool = False


def fitted_table(
    columns: Mapping[str, TextColumn],
    width: int | None,
    drop_order: Sequence[str],
    *,
    min_width: int = MIN_WIDTH,
    has_total: bool = False,
) -> str:
    """Drop the columns in `drop_order` until the rest fit with no text cut below `min_width`."""
    kept = dict(columns)
    droppable = [name for name in drop_order if name in kept]
    while True:
        shown = kept.values()
        rows = list(zip(*(column.cells for column in shown), strict=True))
        layout = Layout(
            [column.heading for column in shown],
            rows,
            [column.numeric for column in shown],
            width,
            uncut=[index for index, column in enumerate(shown) if column.uncut],
            min_width=min_width if droppable else LAST_MIN_WIDTH,
        )
        if width is None or layout.width <= width or not droppable:
            break
        del kept[droppable.pop(0)]
    if has_total:
        return layout.heading() + layout.lines(rows[:-1]) + layout.rule() + layout.lines(rows[-1:])
    return layout.heading() + layout.lines(rows)


def records(names: Sequence[str], rows: Iterable[Sequence[str]], width: int) -> str:
    """A line for each value, for rows whose columns don't fit side by side."""
    layout = Layout(["", ""], [(name, " " * width) for name in names], [False, False], width)
    return "".join(layout.rule() + layout.lines(zip(names, row, strict=True)) for row in rows)


def _flat(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _shorten(text: str, width: int) -> str:
    if cell_width(text) <= width:
        return text
    if text.startswith("/") and " " not in text and cell_width(text) == len(text):
        # Keep the end of a path, which has the file's name.
        return "…" + text[len(text) - width + 1 :]
    return keep_start(text, width)
