"""The latest events, to glance at."""

from __future__ import annotations

from collections.abc import Sequence

from textual.strip import Strip
from textual.widget import Widget

from hookwatch.events import Event
from hookwatch_tui.draw.events import event_row
from hookwatch_tui.theme import MUTED
from hookwatch_tui.widgets.painter import Painter


class Feed(Widget):
    ALLOW_SELECT = False
    BORDER_TITLE = "Events"

    def __init__(self) -> None:
        super().__init__()
        self._events: Sequence[Event] = ()
        self._painter = Painter(self)

    def show(self, events: Sequence[Event]) -> None:
        if events != self._events:
            self._events = events
            self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painter.forget_styles()

    async def on_click(self) -> None:
        await self.app.run_action("go('events')")

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        row = y + max(0, len(self._events) - height)
        if row < len(self._events):
            return self._painter.strip(event_row(self._events[row], width), width)
        line = [("Events appear here as they happen.", MUTED)] if row == 0 else []
        return self._painter.strip(line, width)
