"""The base class of lists and pages: vi keys, and painting only the lines in view."""

from __future__ import annotations

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.scroll_view import ScrollView

from hookwatch_tui.widgets.painter import Painter

FAR = 10**9


class Scroller(ScrollView, can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False
    ALLOW_MAXIMIZE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", "down", show=False),
        Binding("k,up", "move(-1)", "up", show=False),
        Binding("ctrl+d", "move_pages(0.5)", "half a page down", show=False),
        Binding("ctrl+u", "move_pages(-0.5)", "half a page up", show=False),
        Binding("pagedown,ctrl+f", "move_pages(1)", "a page down", show=False),
        Binding("pageup,ctrl+b", "move_pages(-1)", "a page up", show=False),
        Binding("g,home", f"move({-FAR})", "top", show=False),
        Binding("G,end", f"move({FAR})", "bottom", show=False),
    ]

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.painter = Painter(self)

    @property
    def room(self) -> int:
        """The width of a line. The scroll bar's cell is always kept free, so text never jumps."""
        return max(1, self.size.width - 1)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.painter.forget_styles()

    def action_move(self, lines: int) -> None:
        self.jump_to(self.scroll_offset.y + lines)

    def action_move_pages(self, pages: float) -> None:
        self.action_move(int(pages * max(2, self.size.height - 1)))

    def jump_to(self, y: int) -> None:
        self.scroll_to(y=y, animate=False, force=True)
