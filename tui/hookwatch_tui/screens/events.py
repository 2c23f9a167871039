"""The live feed of hook events, which scrolls back through all of history."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.errors import HookwatchError
from hookwatch.events import Event
from hookwatch.labels import PlaceNames
from hookwatch.output.text import count
from hookwatch.rows import Session
from hookwatch_tui.dialogs.detail import DetailDialog
from hookwatch_tui.draw.events import TABLE, event_page, event_row, explanation_page
from hookwatch_tui.draw.figures import day_and_time
from hookwatch_tui.draw.hints import LOADING, NO_MATCH, empty_state, hint
from hookwatch_tui.draw.lines import Line, Page, prose, spread, wrap
from hookwatch_tui.screens.tab_screen import TYPING_PAUSE_S, TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.connection import LiveUpdate
from hookwatch_tui.state.event_search import PAGE, EventSearch
from hookwatch_tui.state.queries import fetch_sessions
from hookwatch_tui.theme import BAD, BOLD, GOOD, MUTED, WARN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.row_list import ListEntry, RowList

KEPT_WHILE_FOLLOWING = 2 * PAGE
# Past this, a paused feed only counts new events.
KEPT_WHILE_PAUSED = 10_000


class EventList(RowList[Event]):
    """It has no cursor while it follows new events. Moving up stops following and shows one."""

    following = True

    def action_move(self, lines: int) -> None:
        if not self.entries:
            return
        if not self.following:
            super().action_move(lines)
        elif lines < 0:
            self.select(self.entries[max(-len(self.entries), lines)].key)
            self.post_message(self.Scrolled(self))

    def action_open(self) -> None:
        if self.following:
            self.action_move(-1)
        super().action_open()

    def select(self, key: str | None) -> None:
        self.following = key is None
        super().select(key)

    def on_mouse_scroll_up(self) -> None:
        self.following = False


class EventsScreen(TabScreen):
    TAB = "events"
    ABOUT = (
        "Every hook event, newest last. Moving up pauses the feed and reaches back through all "
        "history. A filter can also hold `session:ID` and `before:2026-03-01`. An opened event "
        "says which of your hooks matched it, and what they did."
    )
    FILTER_HINT = "words, !word, session:ID, before:2026-03-01"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "pause", "pause", tooltip="pause the feed"),
        Binding("f", "follow", "follow", tooltip="follow the newest events"),
        Binding("G,end", "follow", show=False, priority=True),
        Binding("s", "open_session", "session", tooltip="go to this moment in its session"),
        Binding("c", "copy_id", "copy id", tooltip="copy the id, for hookwatch explain or replay"),
        Binding("w", "save_case", "save as test", tooltip="save it as a case for hookwatch test"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._search = EventSearch()
        self._filter_error: str | None = None
        self._reached_start = False
        self._paging = False
        self._new = 0
        # Set when the list has missed some events. Following again then reloads it.
        self._stale = False
        self._last_seen = (self.live.revision, self.live.gaps)
        # The stored sessions of the listed events, for their project and branch.
        self._sessions: dict[str, Session] = {}
        self._places = PlaceNames([])
        self.rows = EventList(TABLE.header)
        self.position = Canvas(self._draw_position, id="position")

    def compose_body(self) -> ComposeResult:
        yield self.rows
        yield self.position

    def activate(self) -> None:
        if self._last_seen[0] != self.live.revision:
            self._mark_stale()
        super().activate()

    def handle_update(self, update: LiveUpdate) -> None:
        if self._last_seen[1] != self.live.gaps:
            self._mark_stale()
        self._last_seen = (self.live.revision, self.live.gaps)
        if not (events := [event for event in update.events if self._search.matches(event)]):
            return
        if not self.rows.following:
            self._new += len(events)
            self._stale |= len(self.rows.entries) >= KEPT_WHILE_PAUSED
        if not self._stale:
            self._merge(events)
        self.position.redraw()

    def _mark_stale(self) -> None:
        self._last_seen = (self.live.revision, self.live.gaps)
        if self.rows.following:
            self._restart()
        else:
            self._stale = True

    def _restart(self) -> None:
        self._new, self._stale, self._reached_start, self.loaded = 0, False, False, False
        self._paging = False
        self.workers.cancel_group(self, "older")
        self.rows.select(None)
        if self.live.connected:
            self.rows.replace([], empty=LOADING)
            self.reload()

    def filter_changed(self) -> None:
        try:
            self._search, self._filter_error = EventSearch.parse(self.filter_text), None
        except HookwatchError as error:
            self._filter_error = str(error)
        else:
            self._restart()
        self.redraw()

    def action_refresh(self) -> None:
        self._restart()
        super().action_refresh()

    async def load(self) -> None:
        if self.typing:
            await asyncio.sleep(TYPING_PAUSE_S)
        events = await self._fetch_page(None)
        self._reached_start = len(events) < PAGE
        self._merge(events)

    async def _fetch_page(self, before_id: str | None) -> list[Event]:
        events = await self._search.page(self.client, before_id)
        if ids := {event.session_id for event in events if event.session_id}:
            self._sessions |= await fetch_sessions(self.client, ids)
        return events

    def populate(self) -> None:
        self._merge([])

    def _merge(self, events: Iterable[Event]) -> None:
        """Add events from the stream or from a query. They can be duplicates or out of order."""
        rows = self.rows
        self._places = PlaceNames([*self._sessions.values(), *self.live.sessions.values()])
        top_row = rows.scroll_offset.y
        top = rows.entries[top_row].key if top_row < len(rows.entries) else None
        added = {
            event.id: ListEntry(partial(self._draw_row, event), event.id, event)
            for event in events
            if rows.row_of(event.id) is None
        }
        entries = sorted([*rows.entries, *added.values()], key=lambda entry: entry.key or "")
        if rows.following and len(entries) > KEPT_WHILE_FOLLOWING:
            entries, self._reached_start = entries[-KEPT_WHILE_FOLLOWING:], False
        rows.replace(entries, empty=self._empty_state())
        rows.jump_to(len(entries) if rows.following else rows.row_of(top) or 0)
        rows.redraw()
        self.update_keys(rows.following, rows.key is None, bool(entries))

    def _draw_row(self, event: Event, width: int) -> Line:
        key = event.session_id or ""
        return event_row(
            event, self.live.session(key) or self._sessions.get(key), self._places, width
        )

    @on(RowList.Selected)
    @on(RowList.Scrolled)
    def _moved(self) -> None:
        rows = self.rows
        if rows.row == len(rows.entries) - 1 and not self._stale:
            self._new = 0
        if (
            not rows.following
            and rows.near_top
            and rows.entries
            and not (self._reached_start or self._paging)
        ):
            self._paging = True
            self.run_job(self._load_older, replaces="older")
        self.position.redraw()
        self.update_keys(rows.following, rows.key is None, bool(rows.entries))

    async def _load_older(self) -> None:
        try:
            events = await self._fetch_page(self.rows.entries[0].key)
        finally:
            self._paging = False
        self._reached_start = len(events) < PAGE
        self._merge(events)
        self.position.redraw()

    def _empty_state(self) -> Page:
        if not self.loaded:
            return self.until_loaded
        if self.filter_text:
            return NO_MATCH
        return empty_state(
            "No events yet.", "Start `claude`, and its hook events appear here as they happen."
        )

    def _draw_position(self, width: int) -> list[Line]:
        if self._filter_error:
            return wrap(prose(self._filter_error, BAD), width)[:3]
        if not self.live.connected:
            return []
        state: Line = [("● following", GOOD)]
        if not self.rows.following:
            more = f"{count(self._new, 'new event')} below; " if self._new else ""
            state = [("‖ paused  ", f"{BOLD} {WARN}"), *hint(f"{more}`f` follows")]
        first = self.rows.entries[0].item if self.rows.entries else None
        reach = "" if first is None else f"loaded back to {day_and_time(first.ts)}"
        if self._paging or not self.loaded:
            reach = "searching…"
        elif self._reached_start:
            reach = f"all {count(len(self.rows.entries), 'event')}"
        return [spread(state, [(reach, MUTED)], width)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "pause":
                return self.rows.following and bool(self.rows.entries)
            case "follow":
                return not self.rows.following and not self.typing
            case "open_session":
                return self.rows.item is not None and self.rows.item.session_id is not None
            case "save_case":
                return self.rows.item is not None and self.state.machine is not None
            case "copy_id":
                return self.rows.item is not None
        return super().check_action(action, parameters)

    def action_pause(self) -> None:
        self.rows.action_move(-1)

    def action_follow(self) -> None:
        if self._stale:
            self._restart()
        self._new = 0
        self.rows.select(None)
        self.populate()

    def action_open_session(self) -> None:
        if (event := self.rows.item) and event.session_id:
            self.open_session(event.session_id, event.ts)

    def action_copy_id(self) -> None:
        if event := self.rows.item:
            self.copy(event.id)

    def action_save_case(self) -> None:
        event, machine = self.rows.item, self.state.machine
        if event is None or machine is None:
            return

        async def save() -> None:
            try:
                saved = await in_thread(machine.save_case, self.client, event.id)
            except (HookwatchError, OSError) as error:
                self.flash(f"Not saved: {error}", BAD)
            else:
                # Warnings come first, because a narrow terminal cuts the line.
                text = " ".join([*saved.warnings, f"Saved {saved.path}"])
                self.flash(text, WARN if saved.warnings else GOOD)

        self.run_job(save)

    @on(RowList.Opened)
    def _open(self) -> None:
        if event := self.rows.item:
            title = " · ".join(filter(None, [event.event or "Event", event.tool_name]))
            self.app.push_screen(
                DetailDialog(self.state, title, LOADING, None, partial(self._complete, event.id))
            )

    async def _complete(self, event_id: str, dialog: DetailDialog) -> None:
        event = await in_thread(self.client.event, event_id)
        page = await in_thread(event_page, event)
        dialog.update(page, event.payload)
        if (machine := self.state.machine) is None:
            explained = prose(
                "They are on the daemon's machine: run hookwatch explain there.", MUTED
            )
        else:
            try:
                explained = explanation_page(await in_thread(machine.explain, self.client, event))
            except HookwatchError as error:
                explained = prose(str(error), BAD)
        dialog.update(await in_thread(event_page, event, explained), event.payload)
