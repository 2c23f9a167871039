"""Who needs you: prompts, then loops, then sessions."""

from __future__ import annotations

from functools import partial
from itertools import chain
from typing import ClassVar, TypeAlias

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from hookwatch.live import Status
from hookwatch.rows import Permission, Session, StopLoop
from hookwatch_tui.actions import session_keys
from hookwatch_tui.actions.answering import ANSWER_KEYS, AnsweringScreen
from hookwatch_tui.draw import sessions
from hookwatch_tui.draw.hints import CONTROL_IS_OFF, NO_MATCH, UNREACHABLE, empty_state, hint
from hookwatch_tui.draw.lines import Page, prose
from hookwatch_tui.draw.loops import loop_page, loop_row, reason_row
from hookwatch_tui.draw.prompts import prompt_row
from hookwatch_tui.screens.tab_screen import EVENTS, JUMP, TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.connection import LiveUpdate
from hookwatch_tui.state.live_state import RECENT_EVENTS
from hookwatch_tui.state.queries import fetch_session
from hookwatch_tui.theme import BAD, GOOD, MUTED, WARN
from hookwatch_tui.widgets.feed import Feed
from hookwatch_tui.widgets.prompt_pane import PromptPane
from hookwatch_tui.widgets.row_list import ListEntry, RowList, section, spacer

Item: TypeAlias = Permission | StopLoop | Session

# The tabs, the status line and the keys.
FRAME_LINES = 3
BORDER_LINES = 2


def need_of_attention(session: Session, looping: set[str]) -> tuple[int, float]:
    """Within a rank the order is one that activity doesn't change."""
    since = session.state_since.timestamp()
    if session.state == "waiting":
        return 0, since
    if session.state == "idle" and session.unseen:
        return 1 if session.error else 2, since
    if session.state == "working":
        return 3 if session.session_id in looping else 4, session.started_at.timestamp()
    return 5, -since


def _session_key(item: Item) -> str:
    return f"session {item.session_id}"


class OverviewScreen(TabScreen, AnsweringScreen):
    TAB = "overview"
    ABOUT = (
        "Prompts come first, oldest on top, then Stop loops, then sessions by their need of you. "
        "With no prompt selected, `a` opens the oldest."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        *ANSWER_KEYS,
        Binding("a", "review", "next prompt", tooltip="open the next prompt, to allow it"),
        Binding("a,A,d", "why_not", show=False),
        Binding("enter", "open_prompt", show=False, tooltip="open the prompt, to allow or deny it"),
        Binding("b", "break_loop", "break", tooltip="end the Stop loop at its next Stop"),
        Binding("m", "mark_seen", "seen", tooltip="mark a finished session as seen"),
        Binding("M", "mark_all_seen", "all seen", show=False, tooltip="mark all as seen"),
        JUMP,
        Binding("s", "open_session", "session", tooltip="open the session of a prompt or loop"),
        EVENTS,
        Binding("c", "copy", "copy resume", tooltip="copy the command that resumes it"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.rows = RowList[Item](id="attention")
        self.pane = PromptPane(self, id="details")
        self.feed = Feed()
        self.below = Horizontal(self.pane, self.feed, id="below")

    def compose_body(self) -> ComposeResult:
        yield self.rows
        yield self.below

    def handle_update(self, update: LiveUpdate) -> None:
        if update.status is not None or update.outage is not None:
            self.populate()
        elif update.events:
            self._fill_feed()

    async def _look_up(self, session_id: str) -> None:
        for session in await fetch_session(self.client, session_id):
            self.live.ended[session_id] = session
        self.populate()

    async def load(self) -> None:
        from hookwatch_tui.state.event_search import EventSearch

        self.live.recall(await EventSearch().page(self.client, size=RECENT_EVENTS))

    def populate(self) -> None:
        live = self.live
        for session_id in {row.session_id for row in live.pending}:
            if session_id not in live.sessions and session_id not in live.ended:
                live.ended[session_id] = None
                self.run_job(partial(self._look_up, session_id))
        entries = self._entries(live.status) if live.status else []
        self.rows.show(entries, empty=self._empty_state(), fallback=self._fallback(entries))
        self._show_details()
        self._fill_feed()

    def _fallback(self, entries: list[ListEntry[Item]]) -> str | None:
        """Where the cursor goes if its row does: to its session or the nearest, not to a prompt."""
        if (item := self.rows.item) is None:
            return None
        row, before = self.rows.row or 0, self.rows.entries
        left = [entry.key for entry in entries if isinstance(entry.item, Session)]
        near = (entry.key for entry in (*before[row:], *reversed(before[:row])))
        return next((key for key in chain([_session_key(item)], near, left) if key in left), None)

    def _fill_feed(self) -> None:
        """Under a filter, only the events of the sessions that it leaves."""
        events = list(self.live.recent)
        if self.filter:
            shown = {entry.item.session_id for entry in self.rows.entries if entry.item}
            events = [event for event in events if event.session_id in shown]
        self.feed.show(events)

    def selected_session(self) -> Session | None:
        item = self.rows.item
        return self.live.session(item.session_id) if item else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (offered := self.answer_key_applies(action)) is not None:
            return offered
        item, session = self.rows.item, self.selected_session()
        match action:
            case "review":
                return not isinstance(item, Permission) and self._next_prompt() is not None
            case "open_prompt":
                return isinstance(item, Permission)
            case "break_loop":
                return bool(self._selected_loops())
            case "mark_seen":
                return session is not None and session.unseen
            case "open_session":
                return isinstance(item, Permission | StopLoop)
            case "mark_all_seen":
                return any(row.unseen for row in self.live.sessions.values())
            case "copy":
                return item is not None
        return super().check_action(action, parameters)

    def whole_input_in_view(self) -> bool:
        if self.pane.shows_all:
            return True
        self._review(self.pane.permission)
        return False

    def action_review(self) -> None:
        self._review(self._next_prompt())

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
            session_keys.mark_seen(self, session)

    def action_mark_all_seen(self) -> None:
        session_keys.mark_seen(self, *self.live.sessions.values())

    def action_open_session(self) -> None:
        if item := self.rows.item:
            self.open_session(item.session_id)

    def action_copy(self) -> None:
        item = self.rows.item
        if isinstance(item, Permission) and item.resume_command:
            self.copy(item.resume_command)
        else:
            self.action_copy_resume()

    @on(RowList.Selected)
    def _show_details(self) -> None:
        item = self.rows.item
        if isinstance(item, Permission):
            self.pane.show_prompt(item)
        elif isinstance(item, StopLoop):
            self.pane.show_other(loop_page(item), f"Stop loop · {self._project(item)}", item.id)
        elif item is not None:
            self.pane.show_other(sessions.session_page(item), self._project(item), item.session_id)
        else:
            self.pane.show_other([], "", "")
        self._share_room()
        session, status = self.selected_session(), self.live.status
        self.update_keys(
            self.rows.key,
            session and session.unseen,
            status and (status.answerable, len(status.pending), len(status.loops)),
            self.live.connected,
        )

    @on(PromptPane.Moved)
    def _share_room(self) -> None:
        """A prompt gets up to half the screen, so that one key can answer it; the list is next."""
        deciding = self.pane.permission is not None
        height = self.app.size.height
        spare = height - FRAME_LINES - len(self.rows.entries)
        wide = self.has_class("-wide")
        self.pane.display = deciding or (wide and self.rows.item is not None)
        self.feed.display = wide or not deciding
        self.below.display = deciding or self.has_class("-tall") or spare > height // 3
        if not deciding or not self.pane.loading_prompt:
            needed = self.pane.line_count + BORDER_LINES if deciding else 0
            usual = height * 3 // 10 if self.has_class("-tall") or not deciding else 0
            self.below.styles.height = max(usual, min(needed, height // 2))

    @on(RowList.Opened)
    def _open(self) -> None:
        from hookwatch_tui.dialogs.detail import DetailDialog

        item = self.rows.item
        if isinstance(item, Permission):
            self._review(item)
        elif isinstance(item, StopLoop):
            self.app.push_screen(DetailDialog(self.state, "Stop loop", loop_page(item), item))
        else:
            self.action_open_session()

    def _review(self, permission: Permission | None) -> None:
        from hookwatch_tui.screens.review import ReviewDialog

        if permission is not None:
            self.app.push_screen(ReviewDialog(self.state, permission))

    def _next_prompt(self) -> Permission | None:
        """The selected session's own, or else the oldest; first of all those answerable here."""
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
            return [item]
        loops = status.loops if status and isinstance(item, Session) else []
        return [loop for loop in loops if item and loop.session_id == item.session_id]

    def _project(self, item: Item) -> str:
        session = self.live.session(item.session_id)
        return sessions.project_name(session) if session else sessions.short_id(item.session_id)

    def _matches_filter(self, item: Item, *texts: str | None) -> bool:
        if not self.filter:
            return True
        session = self.live.session(item.session_id)
        return self.filter.matches(*texts, *(sessions.searched_text(session) if session else ()))

    def _entries(self, status: Status) -> list[ListEntry[Item]]:
        prompts, loops = self._prompt_entries(), self._loop_entries(status)
        if (prompts or loops) and not status.daemon.control:
            (loops or prompts).append(ListEntry(lambda _: hint(CONTROL_IS_OFF)))
        entries: list[ListEntry[Item]] = []
        for part in (prompts, loops, self._session_entries(status)):
            if part and entries and self.has_class("-tall"):
                entries.append(spacer())
            entries += part
        return entries

    def _prompt_entries(self) -> list[ListEntry[Item]]:
        entries: list[ListEntry[Item]] = []
        for row in self.live.pending:
            if self._matches_filter(row, row.tool_name, row.kind, row.summary):
                session = self.live.session(row.session_id)
                draw = partial(prompt_row, row, session, self.live.answerable(row))
                entries.append(ListEntry(draw, f"prompt {row.session_id} {row.id}", row))
        return [section("Waiting for you", str(len(entries)), WARN), *entries] if entries else []

    def _loop_entries(self, status: Status) -> list[ListEntry[Item]]:
        entries: list[ListEntry[Item]] = []
        for loop in sorted(status.loops, key=lambda loop: loop.started_at):
            if self._matches_filter(loop, "loop", loop.last_reason, *loop.hooks):
                key = f"loop {loop.session_id} {loop.id}"
                session = self.live.session(loop.session_id)
                draw = partial(loop_row, loop, session, loop.id in status.breaking)
                entries += [
                    ListEntry(draw, key, loop),
                    ListEntry(partial(reason_row, loop), key, loop),
                ]
        return [section("Stop loops", str(len(entries) // 2), BAD), *entries] if entries else []

    def _session_entries(self, status: Status) -> list[ListEntry[Item]]:
        looping = {loop.session_id for loop in status.loops}
        shown = sorted(
            filter(self._matches_filter, status.sessions),
            key=lambda row: need_of_attention(row, looping),
        )
        if not shown:
            return []
        return [
            section("Sessions", sessions.tally(shown)),
            ListEntry(sessions.TABLE.header),
            *(
                ListEntry(partial(sessions.session_row, row, self.live), _session_key(row), row)
                for row in shown
            ),
        ]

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
        # What the pane now holds may have come while something else covered it.
        self.pane.guard.restart()

    def on_resize(self) -> None:
        self.call_after_refresh(self.populate)
