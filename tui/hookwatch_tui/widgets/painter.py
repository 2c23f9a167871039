"""Turn styled lines into terminal cells. All text passes here, and has its controls escaped."""

from __future__ import annotations

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from hookwatch.output.text import printable
from hookwatch_tui.draw.lines import Line
from hookwatch_tui.theme import PLAIN

CURSOR = "on $primary 22%"
RESTING_CURSOR = "on $foreground 8%"


class Painter:
    def __init__(self, widget: Widget) -> None:
        self._widget = widget
        self._styles: dict[tuple[str, str], Style] = {}

    def forget_styles(self) -> None:
        self._styles.clear()

    def strip(self, line: Line, width: int, under: str = PLAIN) -> Strip:
        segments = [
            Segment(
                printable(text).replace("\n", " ").replace("\t", " "), self._style(style, under)
            )
            for text, style in line
            if text
        ]
        return Strip(segments).adjust_cell_length(width, self._style(PLAIN, under))

    def _style(self, style: str, under: str) -> Style:
        if (found := self._styles.get((style, under))) is None:
            app = self._widget.app
            parse = app.stylesheet.parse_style
            found = (self._widget.visual_style + parse(under) + parse(style)).rich_style
            if under == CURSOR and app.native_ansi_color:
                # The terminal's own colours can't be blended.
                found = Style(reverse=True, bold=found.bold)
            self._styles[style, under] = found
        return found
