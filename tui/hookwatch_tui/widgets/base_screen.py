"""What screens and dialogs share."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar, cast

from textual.screen import Screen
from textual.worker import Worker

from hookwatch.client import Client
from hookwatch_tui.keyboard import TOO_FAST, KeyGuard
from hookwatch_tui.state.connection import News
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.theme import WARN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.key_bar import KeyBar
from hookwatch_tui.widgets.row_list import RowList

if TYPE_CHECKING:
    from hookwatch_tui.app import Dashboard

T = TypeVar("T")


class BaseScreen(Screen[T]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012

    _keys_depend_on: object = None

    @property
    def dashboard(self) -> Dashboard:
        return cast("Dashboard", self.app)

    @property
    def client(self) -> Client:
        return self.dashboard.link.client

    @property
    def present(self) -> LiveState:
        return self.dashboard.present

    def take_news(self, news: News) -> None:
        """Called while in view, once `present` holds the news."""

    def tick(self) -> None:
        """Called every second while in view."""

    def redraw(self, *, lists: bool = True) -> None:
        """Without `lists`, the slow parts are left out: rows, and the key bar."""
        for widget in self.walk_children():
            slow = isinstance(widget, RowList | KeyBar)
            if isinstance(widget, Canvas | RowList) and (lists or not slow):
                widget.redraw()

    def update_keys(self, *depend_on: object) -> None:
        """Work the key bar out again, if what decides it has changed."""
        if depend_on != self._keys_depend_on:
            self._keys_depend_on = depend_on
            self.refresh_bindings()

    def key_is_meant(self, hesitation: KeyGuard) -> bool:
        """If not, the user is told why nothing happened."""
        if objection := hesitation.objection(self.dashboard.keyboard):
            self.dashboard.flash(objection, WARN)
        return objection is None

    def key_stands_alone(self) -> bool:
        """A message typed for a prompt that has just gone must not run as commands."""
        if mid_word := self.dashboard.keyboard.mid_word:
            self.dashboard.flash(TOO_FAST, WARN)
        return not mid_word

    def attempt(self, job: Callable[[], Awaitable[object]], *, replaces: str = "") -> Worker[None]:
        """Like the dashboard's own `attempt`, but the job ends with this screen."""
        return self.dashboard.attempt(job, replaces=replaces, owner=self)
