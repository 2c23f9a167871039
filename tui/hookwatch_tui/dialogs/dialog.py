"""A titled box over the screen, with its own notices and keys."""

from __future__ import annotations

from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from hookwatch.text import one_line
from hookwatch_tui.surface import Surface
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.key_bar import KeyBar

T = TypeVar("T")


class Dialog(Surface[T | None], ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "close")]

    def __init__(self, heading: str = "") -> None:
        super().__init__()
        self._heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(one_line(self._heading))
            yield from self.compose_body()
            yield Canvas(self.dashboard.draw_notice, id="notice")
            yield KeyBar()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def finish(self, result: T | None) -> None:
        # A second key may arrive before the first has closed the dialog.
        if self.is_active:
            self.dismiss(result)

    def action_close(self) -> None:
        self.finish(None)
