"""The files that a session or one of its turns changed, as one scrollable diff."""

from __future__ import annotations

from bisect import bisect_right
from datetime import datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.labels import place_name
from hookwatch.resume import start_folder
from hookwatch.rows import FileChange, Session, Turn
from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.changes import changes_summary, diff_page
from hookwatch_tui.draw.hints import LOADING, hint
from hookwatch_tui.draw.lines import BLANK, Paragraph
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.queries import fetch_session_rows
from hookwatch_tui.widgets.reader import Reader

_NOT_RECORDED = "Edits by shell commands aren't recorded. `D` runs git diff."


class ChangesDialog(Dialog[bool]):
    """Returns True if the user asks for `git diff` instead."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("D", "git_diff", "git diff"),
        Binding("left_square_bracket", "turn(-1)", "earlier turn"),
        Binding("right_square_bracket", "turn(1)", "later turn"),
        Binding("s", "whole_session", "whole session"),
        Binding("q,v", "close", show=False),
    ]

    def __init__(self, state: AppState, session: Session, moment: datetime | None) -> None:
        """It starts on the turn that `moment` falls in or, without one, on the whole session."""
        super().__init__(state)
        self._session = session
        self._moment = moment
        # By the number of the turn, counted from 1 as on the Session screen.
        self._changes: dict[int, list[FileChange]] = {}
        self._turn: int | None = None
        self._reader = Reader()

    def compose_body(self) -> ComposeResult:
        yield self._reader

    def on_mount(self) -> None:
        self._reader.show(LOADING, title=place_name(self._session))
        self.run_job(self._load)

    async def _load(self) -> None:
        turns = await fetch_session_rows(self.client, Turn, self._session)
        starts = sorted(turn.started_at for turn in turns)
        for change in await fetch_session_rows(self.client, FileChange, self._session):
            self._changes.setdefault(bisect_right(starts, change.ts), []).append(change)
        self._go_to(bisect_right(starts, self._moment) if self._moment else None)

    def _go_to(self, turn: int | None) -> None:
        self._turn = turn
        self.refresh_bindings()
        self.run_job(self._show, replaces="show")

    async def _show(self) -> None:
        turn = self._turn
        changes = [row for n, rows in self._changes.items() if turn in (None, n) for row in rows]
        scope = "whole session" if turn is None else f"turn {turn}"
        summary = Paragraph(changes_summary(changes) or hint("No edits were recorded."))
        diff = await in_thread(diff_page, changes, start_folder(self._session))
        page = [summary, *diff, BLANK, Paragraph(hint(_NOT_RECORDED))]
        self._reader.show(page, title=f"{place_name(self._session)} · {scope}", subject=scope)

    def _next_turn(self, step: int) -> int | None:
        """The nearest turn with changes. From the whole session, `[` goes to the last one."""
        numbers = sorted(self._changes)[::step]
        return next((n for n in numbers if self._turn is None or (n - self._turn) * step > 0), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "turn":
            return self._next_turn(1 if parameters == (1,) else -1) is not None
        return action != "whole_session" or self._turn is not None

    def action_turn(self, step: int) -> None:
        self._go_to(self._next_turn(step))

    def action_whole_session(self) -> None:
        self._go_to(None)

    def action_git_diff(self) -> None:
        self.finish(True)
