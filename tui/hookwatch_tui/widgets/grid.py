"""A query's result as a table that scrolls in both directions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from rich.cells import cell_len
from textual.binding import Binding, BindingType

from hookwatch.output.formats import text_rows
from hookwatch.output.text import one_line
from hookwatch.protocol.columns import NUMBERS, Column
from hookwatch_tui.draw.lines import GAP, Line, Page, fit
from hookwatch_tui.state.filtering import Filter
from hookwatch_tui.theme import BOLD, FAINT, INFO, PLAIN, WARN
from hookwatch_tui.widgets.row_list import ListEntry, RowList

MAX_COLUMN_WIDTH = 48
MEASURED_ROWS = 200


@dataclass(slots=True)
class QueryRows:
    """Rows in their wire form, as `hookwatch.output.formats` takes them."""

    query: str
    columns: Sequence[Column] = ()
    rows: list[list[Any]] = field(default_factory=list)
    complete: bool = True

    def texts(self, row: list[Any]) -> list[str]:
        return text_rows(self.columns, [row])[0]


class Grid(RowList[list[Any]]):
    BORDER_TITLE = "Result"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("h,left", "pan(-1)", "columns to the left", show=False),
        Binding("l,right", "pan(1)", "columns to the right", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(self._draw_header, id="results")
        self.answer = QueryRows("")
        self._widths: list[int] = []
        self._first_column = 0

    def show_rows(self, answer: QueryRows, words: Filter, empty: Page) -> None:
        if answer is not self.answer:
            self.answer, self.key, self._first_column = answer, None, 0
            names = [column.name for column in answer.columns]
            sample = [names, *map(answer.texts, answer.rows[:MEASURED_ROWS])]
            self._widths = [
                max(1, *(cell_len(one_line(text, MAX_COLUMN_WIDTH)) for text in texts))
                for texts in zip(*sample, strict=True)
            ]
            for index, column in enumerate(answer.columns):
                if column.kind in NUMBERS:
                    # A number that is cut would be read as another number.
                    longest = max((len(str(row[index])) for row in answer.rows), default=0)
                    self._widths[index] = max(self._widths[index], longest)
            self.jump_to(0)
        entries: list[ListEntry[list[Any]]] = [
            ListEntry(partial(self._draw_row, row), str(number), row)
            for number, row in enumerate(answer.rows)
            if not words or words.matches(*answer.texts(row))
        ]
        self.show(entries, empty=empty)

    def action_pan(self, step: int) -> None:
        hidden = sum(width + GAP for width in self._widths[self._first_column :]) > self.room
        if step < 0 or hidden:
            self._first_column = max(0, min(self._first_column + step, len(self._widths) - 1))
            self.redraw()

    def _draw_header(self, width: int) -> Line:
        line = self._line_of(
            [(column.name, f"{BOLD} {INFO}") for column in self.answer.columns], width
        )
        hidden = sum(size + GAP for size in self._widths[self._first_column :]) - GAP > width
        marks = "h ←" * bool(self._first_column) + " → l" * hidden
        return [*fit(line, width - len(marks)), (marks, WARN)] if marks else line

    def _draw_row(self, row: list[Any], width: int) -> Line:
        texts = zip(self.answer.texts(row), row, strict=True)
        return self._line_of(
            [(text, FAINT if value is None else PLAIN) for text, value in texts], width
        )

    def _line_of(self, cells: Line, width: int) -> Line:
        line: Line = []
        used = 0
        for index in range(self._first_column, len(cells)):
            (text, style), right = cells[index], self.answer.columns[index].kind in NUMBERS
            # The last column may take all the room that is left.
            last = index == len(cells) - 1 and not right
            size = max(self._widths[index], width - used if last else 0)
            if right and line and used + size > width:
                break  # A cut number would be misread.
            line += [
                *fit([(one_line(text, size + 1), style)], size, right=right),
                (" " * GAP, PLAIN),
            ]
            if (used := used + size + GAP) > width + GAP:
                break
        return fit(line[:-1], width)
