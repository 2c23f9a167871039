"""Ask for one of a few things, each described in full."""

from __future__ import annotations

from typing import TypeVar

from textual import on
from textual.app import ComposeResult

from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.lines import Page
from hookwatch_tui.keyboard import KeyGuard
from hookwatch_tui.theme import WARN
from hookwatch_tui.widgets.choices import Choices
from hookwatch_tui.widgets.row_list import RowList

T = TypeVar("T")


class Choosing(Dialog[T]):
    """Nothing is chosen before it could be read to its end."""

    def __init__(self, heading: str) -> None:
        super().__init__(heading)
        self.choices = Choices()
        # The dialog may have opened by itself, under a key that was meant for the screen.
        self.hesitation = KeyGuard()

    def compose_body(self) -> ComposeResult:
        yield self.choices

    def chosen(self, index: int) -> None:
        raise NotImplementedError

    @on(RowList.Opened)
    def _opened(self) -> None:
        if self.choices.lines_below:
            self.dashboard.flash("There is more below. Scroll on (j, ^d) to choose it.", WARN)
        elif self.choices.item is not None and self.key_is_meant(self.hesitation):
            self.chosen(self.choices.item)


class ChoiceDialog(Choosing[int]):
    """Gives the index of the choice."""

    def __init__(self, heading: str, about: Page, choices: list[Page]) -> None:
        super().__init__(heading)
        self.choices.offer(about, choices)

    def chosen(self, index: int) -> None:
        self.finish(index)
