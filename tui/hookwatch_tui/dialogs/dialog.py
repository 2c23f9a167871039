"""A titled box over the screen, with its own notices and keys."""

from __future__ import annotations

from typing import ClassVar, Self, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from hookwatch.rows import Permission
from hookwatch_tui.draw.lines import Line, prose, title_text, wrap
from hookwatch_tui.theme import WARN
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.key_bar import KeyBar

T = TypeVar("T")


class Dialog(BaseScreen[T | None], ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "close")]

    def __init__(self, heading: str = "") -> None:
        super().__init__()
        self._heading = heading
        self.decides: Permission | None = None

    def deciding(self, permission: Permission | None) -> Self:
        """Have the dialog say so when this prompt stops waiting for it."""
        self.decides = permission
        return self

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(title_text(self._heading))
            yield from self.compose_body()
            yield Canvas(self._draw_notice, id="notice")
            yield KeyBar()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def _draw_notice(self, width: int) -> list[Line]:
        if self.decides is None or self.present.answerable(self.decides):
            return self.dashboard.draw_notice(width)
        waits = self.present.still_pending(self.decides)
        state = "can no longer be answered here" if waits else "is no longer waiting"
        return wrap(prose(f"This prompt {state}.", WARN, ("! ", WARN)), width)

    def finish(self, result: T | None) -> None:
        # A second key may arrive before the first has closed the dialog.
        if self.is_active:
            self.dismiss(result)

    def action_close(self) -> None:
        self.finish(None)
