"""The Overview: a list of who needs the user, and the selected row in full."""

from __future__ import annotations

from functools import partial
from itertools import chain
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.labels import is_unseen, place_name
from hookwatch.rows import Permission, Session, StopLoop
from hookwatch_tui.actions.answering import ANSWER_KEYS, AnsweringScreen
from hookwatch_tui.actions.session_keys import CHANGES, EVENTS, GIT_DIFF, JUMP_KEYS, REPLY
from hookwatch_tui.draw.hints import CONTROL_IS_OFF, NO_MATCH, UNREACHABLE, empty_state
from hookwatch_tui.draw.lines import Page, prose
from hookwatch_tui.draw.loops import loop_page
from hookwatch_tui.draw.sessions import session_page
from hookwatch_tui.screens.overview_list import Entries, Item, OverviewList, key_of
from hookwatch_tui.screens.tab_screen import TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.connection import LiveUpdate
from hookwatch_tui.state.queries import fetch_sessions
from hookwatch_tui.theme import GOOD, MUTED, WARN
from hookwatch_tui.widgets.prompt_pane import PromptPane
from hookwatch_tui.widgets.row_list import RowList


class OverviewScreen(TabScreen, AnsweringScreen):
    TAB = "overview"
    ABOUT = (
        "Prompts come first, oldest on top, then Stop loops, then sessions by their need of you. "
        "With no prompt selected, `a` opens the oldest. `tab` moves to the detail, to scroll it."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        *ANSWER_KEYS,
        Binding("a", "review", "prompt", tooltip="open the next prompt, to allow it"),
        Binding("a,A,d", "why_not", show=False),
        Binding("enter", "open_prompt", show=False, tooltip="open the prompt, to allow or deny it"),
        Binding("b", "break_loop", "break", tooltip="end the Stop loop at its next Stop"),
        REPLY,
        CHANGES,
        Binding("m", "mark_seen", "seen", tooltip="mark a finished session as seen"),
        Binding("M", "mark_all_seen", "all seen", show=False, tooltip="mark all as seen"),
        *JUMP_KEYS,
        Binding("o", "read", "read", tooltip="read the session's latest prompt and reply"),
        GIT_DIFF,
        Binding("s", "open_session", "session", tooltip="open the session of a prompt or loop"),
        EVENTS,
        Binding("c", "copy", "copy resume", tooltip="copy the command that resumes it"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.rows = RowList[Item](id="attention")
        self.pane = PromptPane(self, id="details")
        # The row under the cursor went away, and only prompts were left for the cursor to go to.
        self._cursor_fell_on_prompt = False

    def compose_body(self) -> ComposeResult:
        yield self.rows
        yield self.pane

    def handle_update(self, update: LiveUpdate) -> None:
        if update.status is not None or update.outage is not None:
            self.populate()

    async def _look_up(self, session_ids: set[str]) -> None:
        self.live.ended.update(await fetch_sessions(self.client, session_ids))
        self.populate()

    def populate(self) -> None:
        live, before = self.live, self.rows.key
        if unknown := {row.session_id for row in live.pending} - {*live.sessions, *live.ended}:
            live.ended.update(dict.fromkeys(unknown))
            self.run_job(partial(self._look_up, unknown))
        entries: Entries = []
        if live.status:
            width, tall = self.rows.size.width or self.app.size.width, self.has_class("-tall")
            entries = OverviewList(live, live.status, self.filter, width=width, tall=tall).entries()
        self.rows.show(entries, empty=self._empty_state(), fallback=self._fallback(entries))
        if self.rows.key != before:
            self._cursor_fell_on_prompt = before is not None and self._on_prompt
        # The styles keep part of the screen for the detail, however long the list is.
        beside = self.has_class("-wide", "-strip")
        self.rows.styles.height = len(entries) if entries and not beside else "1fr"
        self.set_class(not entries, "-empty")
        self._show_details()

    @property
    def _on_prompt(self) -> bool:
        return isinstance(self.rows.item, Permission)

    def _fallback(self, entries: Entries) -> str | None:
        """If the selected row is gone, go to another row of its session, or the nearest session."""
        if (item := self.rows.item) is None:
            return None
        own = [e.key for e in entries if e.item and e.item.session_id == item.session_id]
        row, before = self.rows.row or 0, self.rows.entries
        sessions = [entry.key for entry in entries if isinstance(entry.item, Session)]
        near = (entry.key for entry in (*before[row:], *reversed(before[:row])))
        candidates = chain(own[-1:], (key for key in near if key in sessions), sessions)
        return next(candidates, None)

    def selected_session(self) -> Session | None:
        item = self.rows.item
        return self.live.session(item.session_id) if item else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (offered := self.answer_key_applies(action)) is not None:
            # A second press of `a` must not allow a prompt that took the first one's place.
            return offered and not self._cursor_fell_on_prompt
        item, session = self.rows.item, self.selected_session()
        match action:
            case "review":
                chosen = self._on_prompt and not self._cursor_fell_on_prompt
                return not chosen and self._next_prompt() is not None
            case "open_prompt":
                return isinstance(item, Permission)
            case "break_loop":
                return bool(self._selected_loops())
            case "mark_seen":
                return session is not None and is_unseen(session)
            case "open_session":
                return isinstance(item, Permission | StopLoop)
            case "mark_all_seen":
                return any(map(is_unseen, self.live.sessions.values()))
            case "read":
                return session is not None
            case "copy":
                return item is not None
        return super().check_action(action, parameters)

    def whole_input_in_view(self) -> bool:
        if self.pane.shows_all:
            return True
        self._review(self.pane.permission)
        return False

    def action_review(self) -> None:
        self._review(self.pane.permission or self._next_prompt())

    def action_open_prompt(self) -> None:
        self._review(self.pane.permission)

    def action_why_not(self) -> None:
        self.say_why_not()

    def action_break_loop(self) -> None:
        if not self.key_is_not_typing():
            return
        loops, status = self._selected_loops(), self.live.status
        if status is None or not status.daemon.control:
            self.flash(CONTROL_IS_OFF.replace("`", ""), WARN)
            return

        async def send() -> None:
            for loop in loops:
                await in_thread(self.client.break_loop, loop.session_id, loop.id)
            self.flash("The loop ends at its next Stop.", GOOD)

        self.run_job(send)

    def action_mark_seen(self) -> None:
        if session := self.selected_session():
            self.mark_seen(session)

    def action_mark_all_seen(self) -> None:
        self.mark_seen(*self.live.sessions.values())

    def action_open_session(self) -> None:
        if item := self.rows.item:
            self.open_session(item.session_id)

    def action_copy(self) -> None:
        item = self.rows.item
        if isinstance(item, Permission) and item.resume_command:
            self.copy(item.resume_command)
        else:
            self.action_copy_resume()

    def action_read(self) -> None:
        from hookwatch_tui.dialogs.detail import DetailDialog

        if session := self.selected_session():
            page = session_page(session, whole_prompt=True)
            self.app.push_screen(DetailDialog(self.state, place_name(session), page, session))
            self.mark_seen(session)

    @on(RowList.Selected)
    def _cursor_moved(self) -> None:
        self._cursor_fell_on_prompt = False
        self._show_details()

    def _show_details(self) -> None:
        item, session, status = self.rows.item, self.selected_session(), self.live.status
        if isinstance(item, Permission):
            self.pane.show_prompt(item)
        elif item is None:
            self.pane.show_other([], "", "")
        else:
            page = loop_page(item) if isinstance(item, StopLoop) else session_page(item)
            self.pane.show_other(page, self._title(), key_of(item))
        self.update_keys(
            self.rows.key,
            self._cursor_fell_on_prompt,
            session and (is_unseen(session), session.state),
            status and (status.answerable, len(status.pending), len(status.loops)),
            self.live.connected,
        )

    def _title(self) -> str:
        if (session := self.selected_session()) is None:
            return ""
        about = "Stop loop" if isinstance(self.rows.item, StopLoop) else session.title
        return " · ".join(filter(None, [place_name(session), about]))

    @on(RowList.Opened)
    def _open(self) -> None:
        from hookwatch_tui.dialogs.detail import DetailDialog

        item = self.rows.item
        if isinstance(item, Permission):
            self._review(item)
        elif isinstance(item, StopLoop):
            self.app.push_screen(DetailDialog(self.state, self._title(), loop_page(item), item))
        else:
            self.action_open_session()

    def _review(self, permission: Permission | None) -> None:
        from hookwatch_tui.screens.review import ReviewDialog

        if permission is not None:
            self.app.push_screen(ReviewDialog(self.state, permission))

    def _next_prompt(self) -> Permission | None:
        """The selected session's own prompt, or else the oldest that can be answered here."""
        item = self.rows.item
        return min(
            self.live.pending,
            key=lambda row: (
                item is None or row.session_id != item.session_id,
                not self.live.answerable(row),
            ),
            default=None,
        )

    def _selected_loops(self) -> list[StopLoop]:
        item, status = self.rows.item, self.live.status
        if isinstance(item, StopLoop):
            return [item] if item.outcome == "running" else []
        loops = status.loops if status and isinstance(item, Session) else []
        return [loop for loop in loops if item and loop.session_id == item.session_id]

    def _empty_state(self) -> Page:
        if self.live.status is None:
            return UNREACHABLE if self.live.outage else prose("Connecting to the daemon…", MUTED)
        if self.filter:
            return NO_MATCH
        if self.state.installed is False:
            return empty_state(
                "hookwatch is not installed in Claude Code yet.",
                "`i` installs it, as `hookwatch install` does.",
                "`hookwatch demo` shows the dashboard on scripted sessions.",
            )
        return empty_state(
            "No live sessions.",
            "Start `claude` in any folder, and it appears here.",
            "`5` shows past sessions. `hookwatch doctor` checks the set-up.",
        )

    def on_screen_resume(self) -> None:
        # The pane's prompt may have changed while a dialog covered it.
        self.pane.guard.restart()
