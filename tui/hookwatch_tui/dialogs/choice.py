"""A dialog that asks the user to pick one of a few choices."""

from __future__ import annotations

from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.lines import Page
from hookwatch_tui.keyboard import KeyGuard
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.theme import WARN
from hookwatch_tui.widgets.choices import Choices
from hookwatch_tui.widgets.row_list import RowList

T = TypeVar("T")


class BaseChoiceDialog(Dialog[T]):
    """A choice that is taller than the dialog must be scrolled to its end before it is chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(index + 1), f"pick({index})", "pick", show=not index, key_display="1-9")
        for index in range(9)
    ]

    def __init__(self, state: AppState, heading: str) -> None:
        super().__init__(state, heading)
        self.choices = Choices()
        # The dialog may have opened by itself just as the user pressed Enter for something else.
        self.guard = KeyGuard()

    def compose_body(self) -> ComposeResult:
        yield self.choices

    def chosen(self, index: int) -> None:
        raise NotImplementedError

    def action_pick(self, index: int) -> None:
        """A choice that wasn't wholly in view is only selected, so that it is read first."""
        if self.choices.row_of(str(index)) is not None:
            was_in_view = self.choices.shows(index)
            self.choices.select(str(index))
            if was_in_view:
                self.picked()

    def picked(self) -> None:
        """A number key has selected a choice."""
        self._opened()

    @on(RowList.Opened)
    def _opened(self) -> None:
        if self.choices.lines_below:
            self.flash("There is more below. Scroll on (j, ^d) to choose it.", WARN)
        elif self.choices.item is not None and self.key_is_deliberate(self.guard):
            self.chosen(self.choices.item)


class ChoiceDialog(BaseChoiceDialog[int]):
    """Returns the index of the choice."""

    def __init__(self, state: AppState, heading: str, about: Page, choices: list[Page]) -> None:
        super().__init__(state, heading)
        self.choices.set_choices(about, choices)

    def chosen(self, index: int) -> None:
        self.finish(index)
