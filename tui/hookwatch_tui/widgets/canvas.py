"""A widget that shows the lines that a function returns for its width."""

from __future__ import annotations

from collections.abc import Callable

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from hookwatch_tui.draw.lines import Line
from hookwatch_tui.widgets.painter import Painter


class Canvas(Widget):
    """Its height follows the number of lines, down to zero. It repaints only when they change."""

    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], list[Line]], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._lines: list[Line] = []
        self._painter = Painter(self)

    def on_mount(self) -> None:
        self.styles.height = 0
        self.redraw()

    def on_resize(self, _: events.Resize) -> None:
        self.redraw()

    def redraw(self) -> None:
        # Before the first layout, a guess at the width saves laying the screen out twice.
        lines = self._draw(self.size.width or self.app.size.width - self.styles.gutter.width)
        if lines != self._lines:
            if len(lines) != len(self._lines):
                self.styles.height = len(lines)
            self._lines = lines
            self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painter.forget_styles()

    def render_line(self, y: int) -> Strip:
        return self._painter.strip(self._lines[y] if y < len(self._lines) else [], self.size.width)
