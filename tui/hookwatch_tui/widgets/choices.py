"""A list of choices under an introduction. Long choices wrap, and are never cut."""

from __future__ import annotations

from typing import ClassVar

from textual.binding import Binding, BindingType

from hookwatch_tui.draw.lines import BLANK, Line, Page, wrap
from hookwatch_tui.theme import KEY
from hookwatch_tui.widgets.row_list import ListEntry, RowList
from hookwatch_tui.widgets.scroller import FAR

# What the rest of the dialog needs of the screen's height.
DIALOG_LINES = 6


class Choices(RowList[int]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "open", "choose")]

    def __init__(self) -> None:
        super().__init__()
        self._about: Page = []
        self._choices: list[Page] = []

    @property
    def lines_below(self) -> int:
        """How many lines of the selected choice are below the view."""
        return max(0, self._extent().stop - self.scroll_offset.y - self.page_size)

    def shows(self, index: int) -> bool:
        rows = [row for row, entry in enumerate(self.entries) if entry.item == index]
        return self.scroll_offset.y <= rows[0] and rows[-1] < self.scroll_offset.y + self.page_size

    def action_move(self, lines: int) -> None:
        """Scroll through a choice that is taller than the view before moving on to the next."""
        above = max(0, self.scroll_offset.y - self._extent().start)
        hidden = self.lines_below if lines > 0 else above
        if hidden and abs(lines) < FAR:
            self.jump_to(self.scroll_offset.y + max(-hidden, min(lines, hidden)))
        else:
            super().action_move(lines)
            if lines == FAR:
                self.jump_to(len(self.entries))

    def _reveal(self) -> None:
        """A choice that doesn't fit is shown from its start."""
        rows = self._extent()
        if len(rows) > self.page_size:
            self.jump_to(rows.start)
        else:
            super()._reveal()

    def set_choices(self, about: Page, choices: list[Page]) -> None:
        self._about, self._choices = about, choices
        if self.size.width:
            self.on_resize()

    def on_mount(self) -> None:
        self.styles.height = 1

    def on_resize(self) -> None:
        width = self.room - 1
        about = [*self._about, BLANK] if self._about else []
        entries = [_entry(line, None) for line in wrap(about, width)]
        for index, choice in enumerate(self._choices):
            for row, line in enumerate(wrap(choice, width - 2)):
                number = "  " if row or index >= 9 else f"{index + 1} "
                entries.append(_entry([(number, KEY), *line], index))
        self.styles.height = max(1, min(len(entries), self.app.size.height - DIALOG_LINES))
        self.show(entries)
        self.screen.refresh_bindings()


def _entry(line: Line, index: int | None) -> ListEntry[int]:
    return ListEntry(lambda _: line, None if index is None else str(index), index)
