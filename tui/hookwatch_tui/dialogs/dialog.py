"""A titled box over the screen, with its own notices and keys."""

from __future__ import annotations

from typing import ClassVar, Self, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from hookwatch.labels import place_name
from hookwatch.output.text import one_line
from hookwatch.rows import Permission
from hookwatch_tui.draw.lines import Line, fit, prose, width_of, wrap
from hookwatch_tui.draw.status import notice_lines
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.theme import ACCENT, BOLD, MUTED, WARN
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.key_bar import KeyBar

T = TypeVar("T")


class Dialog(BaseScreen[T | None], ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "close")]

    def __init__(self, state: AppState, heading: str = "") -> None:
        super().__init__(state)
        self._heading = heading
        self.permission: Permission | None = None
        # The session that the dialog acts on, which its first line names.
        self.session_id: str | None = None

    def for_prompt(self, permission: Permission | None) -> Self:
        """Name the prompt's session, and warn if the prompt is answered elsewhere or expires."""
        self.permission, self.session_id = permission, permission.session_id if permission else None
        return self

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(one_line(self._heading))
            yield Canvas(self._draw_session)
            yield from self.compose_body()
            yield Canvas(self._draw_notice, id="notice")
            yield KeyBar()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def _draw_session(self, width: int) -> list[Line]:
        if not (session := self.live.session(self.session_id or "")):
            return []
        name = " · ".join(filter(None, [place_name(session), self.live.client_name(session)]))
        *lines, last = wrap(prose(name, f"{BOLD} {ACCENT}"), width)
        title = (f"  {one_line(session.title)}", MUTED)
        return [*lines, fit([*last, title], width) if width_of(last) + 10 < width else last]

    def _draw_notice(self, width: int) -> list[Line]:
        if self.permission is None or self.live.answerable(self.permission):
            return notice_lines(self.state.notice, width)
        waits = self.live.still_pending(self.permission)
        state = "can no longer be answered here" if waits else "is no longer waiting"
        return wrap(prose(f"This prompt {state}.", WARN, ("! ", WARN)), width)

    def finish(self, result: T | None) -> None:
        # A second key may arrive before the first has closed the dialog.
        if self.is_active:
            self.dismiss(result)

    def action_close(self) -> None:
        self.finish(None)
