"""Ask for one line of text."""

from __future__ import annotations

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.lines import prose, wrap
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.widgets.canvas import Canvas

MAX_ABOUT_LINES = 4


class TextDialog(Dialog[str]):
    # One binding for each label that Enter can have; `check_action` picks this dialog's.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", f"submit('{verb}')", verb, priority=True)
        for verb in ("deny", "answer", "save")
    ]

    def __init__(
        self,
        state: AppState,
        heading: str,
        about: str,
        *,
        verb: str,
        placeholder: str = "",
        value: str = "",
    ) -> None:
        super().__init__(state, heading)
        self._about = prose(about)
        self._box = Input(value, placeholder=placeholder, compact=True)
        self._box.cursor_blink = False
        self._verb = verb

    def compose_body(self) -> ComposeResult:
        yield Canvas(lambda width: wrap(self._about, width)[:MAX_ABOUT_LINES])
        yield self._box

    def on_mount(self) -> None:
        self.set_focus(self._box)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit" or parameters == (self._verb,)

    def action_submit(self, _verb: str) -> None:
        self.finish(self._box.value)
