"""Align text in columns. Rich is not used: it would add about half to a command's start-up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from unicodedata import category, east_asian_width

from hookwatch.output.text import printable

GAP = "  "
# No column is cut to less than this, which still fits a date and time to the second.
MIN_WIDTH = 20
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
    ) -> None:
        self._names = names
        self._numeric = numeric
        self._cut = width is not None
        self._widths = [
            max(_width(_flat(cell[: width or MAX_PADDED_WIDTH])) for cell in cells)
            for cells in zip(names, *rows, strict=True)
        ]
        if width is not None:
            self._shrink(width)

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

    def _shrink(self, room: int) -> None:
        texts = [index for index, numeric in enumerate(self._numeric) if not numeric]
        while texts and self.width > room:
            widest = max(texts, key=self._widths.__getitem__)
            if self._widths[widest] <= MIN_WIDTH:
                return
            self._widths[widest] -= 1

    def _cell(self, text: str, width: int, numeric: bool) -> str:
        if self._cut and not numeric:
            text = _shorten(_flat(text[:MAX_MEASURED]), width)
        else:
            text = _flat(text)
        padding = " " * (width - _width(text[:MAX_MEASURED]))
        return padding + text if numeric else text + padding


def records(names: Sequence[str], rows: Iterable[Sequence[str]], width: int) -> str:
    """A line for each value, for rows whose columns don't fit side by side."""
    layout = Layout(["", ""], [(name, " " * width) for name in names], [False, False], width)
    return "".join(layout.rule() + layout.lines(zip(names, row, strict=True)) for row in rows)


def _flat(text: str) -> str:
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
        # Keep the end of a path, which has the file's name.
        return "…" + text[len(text) - width + 1 :]
    text = text[: max(0, width - 1)]
    while text and _width(text) >= width:
        text = text[:-1]
    return text + "…"
