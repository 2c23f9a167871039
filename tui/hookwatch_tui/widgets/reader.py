"""A page of wrapped text, of any length."""

from __future__ import annotations

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from hookwatch.output.text import count, one_line
from hookwatch_tui.draw.lines import Line, Page, wrap
from hookwatch_tui.widgets.scroller import Scroller


class Reader(Scroller):
    class Moved(Message):
        """Posted when the view has scrolled or its text has changed."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._page: Page = []
        self._subject = ""
        self._lines: list[Line] = []
        self._wrapped_for = 0

    @property
    def line_count(self) -> int:
        return len(self._lines)

    @property
    def lines_below(self) -> int:
        return max(0, len(self._lines) - self.scroll_offset.y - self.size.height)

    @property
    def shows_end(self) -> bool:
        return self.size.height > 0 and self._wrapped_for == self.room and not self.lines_below

    @property
    def shows_all(self) -> bool:
        return self.shows_end and self.scroll_offset.y == 0

    def show(self, page: Page, *, title: str | None = None, subject: str = "") -> None:
        """The scroll position is kept if `subject` is the same as for the page before."""
        heading = None if title is None else Content(one_line(title))
        if heading is not None and heading.markup != self.border_title:
            self.border_title = heading
        if subject != self._subject:
            self._subject = subject
            self.jump_to(0)
        if page != self._page:
            self._page = page
            self._wrap()

    def on_resize(self, _: events.Resize) -> None:
        if self._wrapped_for != self.room:
            self._wrap()
        self._report()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._report()

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y
        return self.painter.strip(
            self._lines[row] if row < len(self._lines) else [], self.size.width
        )

    def _wrap(self) -> None:
        self._wrapped_for = self.room if self.size.width else 0
        self._lines = wrap(self._page, self.room) if self._wrapped_for else []
        self.virtual_size = Size(0, len(self._lines))
        self.refresh()
        self._report()

    def _report(self) -> None:
        more = f"↓ {count(self.lines_below, 'more line')}" if self.lines_below else None
        if more != self.border_subtitle:
            self.border_subtitle = more
        self.post_message(self.Moved())
