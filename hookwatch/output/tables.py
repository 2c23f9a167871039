"""Align text in columns for a terminal. Rich would cost a one-shot command more than its query."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from unicodedata import category, east_asian_width

from hookwatch.output.text import printable

GAP = "  "
# A column is not squeezed below this, which still shows a time to the second.
NARROWEST = 20
# One long value must not pad every other row to its length.
WIDEST_PADDING = 120
# No column is wider, so the rest of a huge value needn't be measured.
LONGEST_SEEN = 2000


class Layout:
    """With a `width`, the widest text columns are cut to fit it. Numbers are never cut."""

    def __init__(
        self,
        names: Sequence[str],
        rows: Sequence[Sequence[str]],
        numeric: Sequence[bool],
        width: int | None = None,
    ) -> None:
        self._names = names
        self._numeric = numeric
        self._cut = width is not None
        self._widths = [
            max(_width(_flat(cell[: width or WIDEST_PADDING])) for cell in cells)
            for cells in zip(names, *rows, strict=True)
        ]
        if width is not None:
            self._squeeze(width)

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

    def _squeeze(self, room: int) -> None:
        texts = [index for index, numeric in enumerate(self._numeric) if not numeric]
        while texts and self.width > room:
            widest = max(texts, key=self._widths.__getitem__)
            if self._widths[widest] <= NARROWEST:
                return
            self._widths[widest] -= 1

    def _cell(self, text: str, width: int, numeric: bool) -> str:
        if self._cut and not numeric:
            text = _shorten(_flat(text[:LONGEST_SEEN]), width)
        else:
            text = _flat(text)
        padding = " " * (width - _width(text[:LONGEST_SEEN]))
        return padding + text if numeric else text + padding


def records(names: Sequence[str], rows: Iterable[Sequence[str]], width: int) -> str:
    """A line for each value, for rows whose columns don't fit side by side."""
    layout = Layout(["", ""], [(name, " " * width) for name in names], [False, False], width)
    return "".join(layout.rule() + layout.lines(zip(names, row, strict=True)) for row in rows)


def _flat(text: str) -> str:
    if text.isprintable():
        return text
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if category(char) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(char) in "WF")
        for char in text
    )


def _shorten(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    if text.startswith("/") and " " not in text and _width(text) == len(text):
        # A path's end says most.
        return "…" + text[len(text) - width + 1 :]
    text = text[: max(0, width - 1)]
    while text and _width(text) >= width:
        text = text[:-1]
    return text + "…"
