"""One prompt on the whole screen. It stays this prompt, whatever happens behind it."""

from __future__ import annotations

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.rows import Permission
from hookwatch_tui.actions.answering import ANSWER_KEYS, Answering
from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.hints import advice
from hookwatch_tui.draw.prompts import what
from hookwatch_tui.screens.tab_screen import JUMP
from hookwatch_tui.state.connection import News
from hookwatch_tui.theme import WARN
from hookwatch_tui.widgets.prompt_pane import PromptPane
from hookwatch_tui.widgets.reader import Reader


class ReviewDialog(Dialog[None], Answering):
    BINDINGS: ClassVar[list[BindingType]] = [
        *ANSWER_KEYS,
        Binding("a,A,d", "why_not", show=False),
        JUMP,
        Binding("c", "copy", "copy resume"),
    ]

    def __init__(self, permission: Permission) -> None:
        super().__init__()
        self._permission = permission
        self._end_seen = False
        self.pane = PromptPane(self)

    def compose_body(self) -> ComposeResult:
        yield self.pane

    def on_mount(self) -> None:
        self.take_news(News())

    def take_news(self, news: News) -> None:
        if current := self.present.still_pending(self._permission):
            self.pane.show_prompt(current)
        else:
            # Closing by itself would hand the user's next key to the screen behind.
            gone = advice("This prompt is no longer waiting.", "`esc` goes back.")
            self.pane.show_other(gone, what(self._permission), "")
        self._end_seen &= self.pane.prompt is not None
        self.update_keys(self.pane.permission, self.present.answerable(self._permission))

    @on(Reader.Moved)
    def _note_end(self) -> None:
        self._end_seen |= self.pane.prompt is not None and self.pane.shows_end

    def whole_input_in_view(self) -> bool:
        if not (seen := self._end_seen or self.pane.shows_end):
            self.dashboard.flash("There is more below. Scroll to the end (j, G) to allow it.", WARN)
        return seen

    def answered(self) -> None:
        self.finish(None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "copy":
            return self._permission.resume_command is not None
        if action == "jump":
            return self._permission.session_id in self.present.sessions
        return self.offers(action) is not False

    def action_why_not(self) -> None:
        self.say_why_not()

    def action_jump(self) -> None:
        if session := self.present.sessions.get(self._permission.session_id):
            self.dashboard.jump(session)

    def action_copy(self) -> None:
        self.dashboard.copy(self._permission.resume_command or "")
