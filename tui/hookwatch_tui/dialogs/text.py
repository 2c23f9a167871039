"""Ask for one line of text."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.widgets import Input

from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.lines import prose, wrap
from hookwatch_tui.widgets.canvas import Canvas

MAX_ABOUT_LINES = 4


class TextDialog(Dialog[str]):
    def __init__(
        self, heading: str, about: str, *, verb: str, placeholder: str = "", value: str = ""
    ) -> None:
        super().__init__(heading)
        self._about = prose(about)
        self._box = Input(value, placeholder=placeholder, compact=True)
        self._box.cursor_blink = False
        self._bindings.bind("enter", "submit", verb, priority=True)

    def compose_body(self) -> ComposeResult:
        yield Canvas(lambda width: wrap(self._about, width)[:MAX_ABOUT_LINES])
        yield self._box

    def on_mount(self) -> None:
        self.set_focus(self._box)

    def action_submit(self) -> None:
        self.finish(self._box.value)
