"""One prompt, full screen. It never switches to another, even if this one is answered."""

from __future__ import annotations

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.labels import kind_label
from hookwatch.rows import Permission, Session
from hookwatch_tui.actions.answering import ANSWER_KEYS, AnsweringScreen
from hookwatch_tui.actions.session_keys import CHANGES, GIT_DIFF, JUMP_KEYS
from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.hints import empty_state
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.connection import LiveUpdate
from hookwatch_tui.theme import WARN
from hookwatch_tui.widgets.prompt_pane import PromptPane
from hookwatch_tui.widgets.reader import Reader


class ReviewDialog(Dialog[None], AnsweringScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        *ANSWER_KEYS,
        Binding("a,A,d", "why_not", show=False),
        CHANGES,
        GIT_DIFF,
        *JUMP_KEYS,
        Binding("c", "copy", "copy resume"),
    ]

    def __init__(self, state: AppState, permission: Permission) -> None:
        super().__init__(state)
        self._permission = permission
        self._end_seen = False
        self.pane = PromptPane(self)

    def compose_body(self) -> ComposeResult:
        yield self.pane

    def on_mount(self) -> None:
        self.handle_update(LiveUpdate())

    def handle_update(self, update: LiveUpdate) -> None:
        if current := self.live.still_pending(self._permission):
            self.pane.show_prompt(current)
        else:
            # If the dialog closed by itself, the user's next key could answer a different prompt.
            gone = empty_state("This prompt is no longer waiting.", "`esc` goes back.")
            self.pane.show_other(gone, kind_label(self._permission), "")
        self._end_seen &= self.pane.prompt is not None
        self.update_keys(self.pane.permission, self.live.answerable(self._permission))

    @on(Reader.Moved)
    def _note_end(self) -> None:
        self._end_seen |= self.pane.prompt is not None and self.pane.shows_end

    def whole_input_in_view(self) -> bool:
        if not (seen := self._end_seen or self.pane.shows_end):
            self.flash("There is more below. Scroll to the end (j, G) to allow it.", WARN)
        return seen

    def answered(self) -> None:
        self.finish(None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "copy":
            return self._permission.resume_command is not None
        return self.answer_key_applies(action) is not False and super().check_action(
            action, parameters
        )

    def selected_session(self) -> Session | None:
        return self.live.sessions.get(self._permission.session_id)

    def action_why_not(self) -> None:
        self.say_why_not()

    def action_copy(self) -> None:
        self.copy(self._permission.resume_command or "")
