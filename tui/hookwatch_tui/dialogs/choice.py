"""Ask for one of a few things, each described in full."""

from __future__ import annotations

from textual import on
from textual.app import ComposeResult

from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.lines import Page
from hookwatch_tui.keyboard import Hesitation
from hookwatch_tui.widgets.choices import Choices
from hookwatch_tui.widgets.row_list import RowList


class ChoiceDialog(Dialog[int]):
    """Gives the index of the choice."""

    def __init__(self, heading: str, about: Page, choices: list[Page]) -> None:
        super().__init__(heading)
        self.choices = Choices()
        self.choices.offer(about, choices)
        # The dialog may have opened by itself, under a key that was meant for the screen.
        self.hesitation = Hesitation()

    def compose_body(self) -> ComposeResult:
        yield self.choices

    @on(RowList.Opened)
    def _chosen(self) -> None:
        if self.key_is_meant(self.hesitation):
            self.finish(self.choices.item)
