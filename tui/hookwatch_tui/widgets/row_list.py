"""A list that draws only the rows in view. Its cursor stays on the same item when rows move."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from hookwatch_tui.draw.lines import Line, Page, Paragraph, fit, heading, width_of, wrap
from hookwatch_tui.theme import INFO, PLAIN
from hookwatch_tui.widgets.painter import CURSOR, RESTING_CURSOR
from hookwatch_tui.widgets.scroller import Scroller

T = TypeVar("T")
Draw = Callable[[int], Line]
# A line and its background style.
Painted = tuple[Line, str]


@dataclass(slots=True)
class ListEntry(Generic[T]):
    """One line. Lines that share a key are selected together, and those with none are skipped."""

    draw: Draw
    key: str | None = None
    item: T | None = None


def spacer() -> ListEntry[Any]:
    return ListEntry(lambda _: [])


def section(title: str, detail: str = "", style: str = INFO) -> ListEntry[Any]:
    return ListEntry(partial(heading, title, detail, style))


def note(text: Line, width: int) -> list[ListEntry[Any]]:
    """Wrapped text, for a list that is `width` wide with its cursor and its scroll bar."""
    return [ListEntry(partial(fit, line)) for line in wrap([Paragraph(text)], width - 2)]


class RowList(Scroller, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "open", "open")]

    @dataclass
    class ListMessage(Message):
        rows: RowList[Any]

        @property
        def control(self) -> RowList[Any]:
            return self.rows

    class Selected(ListMessage):
        """The user chose another entry."""

    class Opened(ListMessage):
        """Enter, or a double click."""

    class Scrolled(ListMessage):
        """The user moved the view or the cursor."""

    def __init__(self, header: Draw | None = None, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.header = header
        self.entries: list[ListEntry[T]] = []
        self.key: str | None = None
        self._empty: Page = []
        self._last_page_size = 0
        self._rows: dict[str, int] = {}
        self._painted: dict[int, Painted] = {}

    @property
    def item(self) -> T | None:
        row = self.row
        return None if row is None else self.entries[row].item

    @property
    def row(self) -> int | None:
        return self.row_of(self.key)

    @property
    def page_size(self) -> int:
        return max(1, self.size.height - self._header_height)

    @property
    def near_top(self) -> bool:
        return self.scroll_offset.y < self.page_size

    @property
    def _cursor_in_view(self) -> bool:
        return self.row is not None and 0 <= self.row - self.scroll_offset.y < self.page_size

    @property
    def _header_height(self) -> int:
        return 1 if self.header and self.entries else 0

    def row_of(self, key: str | None) -> int | None:
        return None if key is None else self._rows.get(key)

    def show(
        self, entries: list[ListEntry[T]], *, empty: Page | None = None, fallback: str | None = None
    ) -> None:
        """If the selected entry is gone, select `fallback` or, failing that, the nearest entry."""
        before = self.row
        self.replace(entries, empty=empty)
        if self.row is None:
            self.key = fallback if fallback in self._rows else self._key_near(before or 0, 1)
        elif before is not None and self.scroll_offset.y:
            self.jump_to(self.scroll_offset.y + self.row - before)
        self.redraw()

    def replace(self, entries: list[ListEntry[T]], *, empty: Page | None = None) -> None:
        """Leave the selection and the scroll position to the caller, who then calls `redraw`."""
        self.entries, self._empty = entries, empty or []
        self._rows = {}
        for row, entry in enumerate(entries):
            if entry.key is not None:
                self._rows.setdefault(entry.key, row)
        height = len(entries) + self._header_height
        if height != self.virtual_size.height:
            self.virtual_size = Size(0, height)
            self.jump_to(self.scroll_offset.y)

    def select(self, key: str | None) -> None:
        self.key = key
        self._reveal()
        self.redraw()
        self.post_message(self.Selected(self))

    def _extent(self) -> range:
        """The rows of the selection, and of the headings above it."""
        if (first := self.row) is None:
            return range(0)
        last = first
        while last + 1 < len(self.entries) and self.entries[last + 1].key == self.key:
            last += 1
        while first and self.entries[first - 1].key is None:
            first -= 1
        return range(first, last + 1)

    def _reveal(self) -> None:
        if rows := self._extent():
            self.jump_to(max(min(self.scroll_offset.y, rows.start), rows.stop - self.page_size))

    def redraw(self) -> None:
        """Repaint the lines that would now look different."""
        width, height = self.size
        room, top = self.room, self.scroll_offset.y
        for y, painted in self._painted.items():
            if y < height and painted != self._line(y, room, top):
                self.refresh(Region(0, y, width, 1))

    def render_line(self, y: int) -> Strip:
        self._painted[y] = line, under = self._line(y, self.room, self.scroll_offset.y)
        return self.painter.strip(line, self.size.width, under)

    def action_move(self, lines: int) -> None:
        step = 1 if lines > 0 else -1
        top, start = self.scroll_offset.y, self.row
        if start is None or not self._cursor_in_view:
            # The user scrolled the cursor out of view with the mouse, so start from the view.
            start = top - 1 if step > 0 else min(top + self.page_size, len(self.entries))
        target = max(0, min(start + lines, len(self.entries) - 1))
        while 0 <= target + step < len(self.entries) and self.entries[target].key == self.key:
            target += step
        self.select(self._key_near(target, step))
        self.post_message(self.Scrolled(self))

    def action_open(self) -> None:
        if self.item is not None:
            self.post_message(self.Opened(self))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "open" or bool(self._rows)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y < self._header_height:
            return
        row = offset.y - self._header_height + self.scroll_offset.y
        if row < len(self.entries) and (key := self.entries[row].key) is not None:
            # The list may have shifted between the two clicks.
            if event.chain > 1 and key == self.key:
                self.action_open()
            else:
                self.select(key)

    def on_resize(self) -> None:
        """If the list shrinks because the detail pane grew, keep the selected row in view."""
        before, self._last_page_size = self._last_page_size, self.page_size
        if self.row is not None and self.page_size <= self.row - self.scroll_offset.y < before:
            self._reveal()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self.call_after_refresh(self.post_message, self.Scrolled(self))

    def on_mouse_scroll_down(self) -> None:
        self.call_after_refresh(self.post_message, self.Scrolled(self))

    def _key_near(self, row: int, step: int) -> str | None:
        row = min(row, len(self.entries) - 1)
        down, up = range(max(row, 0), len(self.entries)), range(row, -1, -1)
        for rows in (down, up) if step > 0 else (up, down):
            for found in rows:
                if (key := self.entries[found].key) is not None:
                    return key
        return None

    def _line(self, y: int, room: int, top: int) -> Painted:
        if not self.entries:
            return self._empty_line(y), PLAIN
        if self.header and y == 0:
            return [(" ", PLAIN), *self.header(room - 1)], PLAIN
        row = y - self._header_height + top
        if row >= len(self.entries):
            return [], PLAIN
        entry = self.entries[row]
        if entry.key is None or entry.key != self.key:
            return [(" ", PLAIN), *entry.draw(room - 1)], PLAIN
        under = CURSOR if self.has_focus else RESTING_CURSOR
        return [("▌", INFO), *entry.draw(room - 1)], under

    def _empty_line(self, y: int) -> Line:
        lines = wrap(self._empty, min(self.room - 4, 72))
        row = y - max(0, (self.size.height - len(lines)) * 2 // 5)
        if not 0 <= row < len(lines):
            return []
        return [(" " * ((self.room - max(map(width_of, lines))) // 2), PLAIN), *lines[row]]
