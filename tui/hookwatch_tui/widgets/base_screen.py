"""The base class of every screen and dialog."""

from __future__ import annotations

from datetime import datetime
from typing import TypeVar

from textual.screen import Screen
from textual.worker import Worker

from hookwatch_tui.draw.columns import NARROW
from hookwatch_tui.keyboard import TOO_FAST, KeyGuard
from hookwatch_tui.messages import Copy, Flash, OpenSession
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.connection import LiveUpdate
from hookwatch_tui.theme import GOOD, WARN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.jobs import Job, run_job
from hookwatch_tui.widgets.key_bar import KeyBar
from hookwatch_tui.widgets.row_list import RowList

T = TypeVar("T")


class BaseScreen(Screen[T]):
    HORIZONTAL_BREAKPOINTS = [(0, "-tiny"), (NARROW, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-strip"), (20, "-short"), (34, "-tall")]  # noqa: RUF012

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.state = state
        self.live = state.live
        self.client = state.connection.client
        self._keys_depend_on: object = None

    def handle_update(self, update: LiveUpdate) -> None:
        """Called while the screen is open, after the update has been applied to `live`."""

    def tick(self) -> None:
        """Called every second while the screen is open."""

    def redraw(self, *, lists: bool = True) -> None:
        """`lists=False` skips the widgets that are slow to draw: row lists and the key bar."""
        for widget in self.walk_children():
            slow = isinstance(widget, RowList | KeyBar)
            if isinstance(widget, Canvas | RowList) and (lists or not slow):
                widget.redraw()

    def update_keys(self, *depend_on: object) -> None:
        """Rebuild the key bar if any of these values has changed since the last call."""
        if depend_on != self._keys_depend_on:
            self._keys_depend_on = depend_on
            self.refresh_bindings()

    def key_is_deliberate(self, guard: KeyGuard) -> bool:
        """If it isn't, a notice says why the key did nothing."""
        if refusal := guard.refusal(self.state.key):
            self.flash(refusal, WARN)
        return refusal is None

    def key_is_not_typing(self) -> bool:
        """A user may type "bad idea" into a dialog that never opened. Its `b` is no command."""
        if self.state.key.mid_word:
            self.flash(TOO_FAST, WARN)
        return not self.state.key.mid_word

    def run_job(self, job: Job, *, replaces: str = "") -> Worker[None]:
        return run_job(self, job, replaces=replaces)

    def flash(self, text: str, style: str = GOOD) -> None:
        self.app.post_message(Flash(text, style))

    def copy(self, text: str, label: str | None = None) -> None:
        self.app.post_message(Copy(text, label))

    def open_session(self, session_id: str, moment: datetime | None = None) -> None:
        self.app.post_message(OpenSession(session_id, moment))
