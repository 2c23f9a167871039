"""One session: its turns, with a waterfall of what each did."""

from __future__ import annotations

import asyncio
from datetime import datetime, timedelta
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from hookwatch.output.text import money, one_line
from hookwatch.rows import Session, ToolCall, Turn
from hookwatch_tui.dialogs.detail import DetailDialog
from hookwatch_tui.draw import sessions, steps
from hookwatch_tui.draw.events import outcome_page
from hookwatch_tui.draw.figures import day_and_time, now
from hookwatch_tui.draw.hints import NO_MATCH, advice
from hookwatch_tui.draw.lines import Line, Page, dotted, spread
from hookwatch_tui.screens.tab_screen import EVENTS, JUMP, RESUME, TabScreen
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.connection import News
from hookwatch_tui.state.queries import fetch, fetch_rows
from hookwatch_tui.state.timeline import (
    KINDS,
    Chapter,
    Happening,
    Step,
    arrange,
    is_open,
    key_of,
    time_of,
)
from hookwatch_tui.theme import BAD, BOLD, MUTED, PLAIN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.reader import Reader
from hookwatch_tui.widgets.row_list import Entry, RowList, spacer

# Hooks and transcripts date one thing a little differently, so bounds in time need some slack.
SLACK = timedelta(minutes=1)


class SessionScreen(TabScreen):
    TAB = "session"
    ABOUT = (
        "Each turn's steps, on that turn's own time scale: `━` is work and `░` a wait for you. "
        "Subagents nest under the call that started them, and your hooks (`⚙`) under theirs."
    )
    RELOAD_S = 1.0
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "turn(-1)", "previous turn", show=False),
        Binding("right_square_bracket", "turn(1)", "next turn", key_display="]"),
        Binding("a", "review", "prompt", tooltip="open the prompt that this session waits on"),
        JUMP,
        EVENTS,
        RESUME,
        Binding("o", "about", "about", tooltip="all that is known about the session"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._session_id: str | None = None
        self._stored: Session | None = None
        self._rows: list[Happening] | None = None
        self._chapters: list[Chapter] = []
        # The session's live row as of the last load. While it is the same, nothing has happened.
        self._loaded_for: Session | None = None
        # Whether the user last asked for the end of the list.
        self._watching = True
        self.steps = RowList[Step](id="steps")
        self.details = Reader(id="step")

    def compose_body(self) -> ComposeResult:
        yield Canvas(self._draw_summary, id="summary")
        yield Horizontal(self.steps, self.details)

    def chosen_session(self) -> Session | None:
        return self.present.sessions.get(self._session_id or "") or self._stored

    def come_into_view(self) -> None:
        if self.dashboard.session_id != self._session_id:
            self._session_id, self._stored = self.dashboard.session_id, None
            self._rows, self._chapters, self.loaded = None, [], False
            self.steps.key = None
            self.call_next(self.set_filter, "")
            self.reload()
        if session := self.chosen_session():
            self.dashboard.mark_seen(session)
        super().come_into_view()

    def take_news(self, news: News) -> None:
        pending = [row.id for row in self.present.pending if row.session_id == self._session_id]
        self.update_keys(pending, self.chosen_session() is None)

    def action_refresh(self) -> None:
        self._loaded_for, self.loaded = None, False
        super().action_refresh()

    async def load(self) -> None:
        if (session_id := self._session_id) is None:
            return
        live = self.present.sessions.get(session_id)
        if self._rows is not None and live is not None and live == self._loaded_for:
            return
        if self._rows is not None and self.loaded and live is None and self._loaded_for is None:
            # It had ended before we looked, and has not come back.
            return
        found = (
            [live]
            if live
            else await fetch_rows(self.client, Session, "session", session=session_id)
        )
        rows: list[Happening] = []
        if found:
            since = self._settled_until() if live and self._loaded_for else None
            since = since or found[0].started_at - SLACK
            until = max(found[0].last_activity_at, found[0].ended_at or now()) + SLACK
            bounds = {"session": session_id, "since": since, "until": until}
            rows = [row for row in self._rows or () if time_of(row) < since]
            for fetched in await asyncio.gather(
                *(fetch_rows(self.client, kind, "session_rows", **bounds) for kind in KINDS)
            ):
                rows += fetched
        self._stored, self._loaded_for = found[0] if found else None, live
        self._rows, self._chapters = rows, arrange(rows)

    def _settled_until(self) -> datetime | None:
        """Rows before this can no longer change, so a long session isn't fetched whole again."""
        rows = self._rows or []
        turns = sorted(row.started_at for row in rows if isinstance(row, Turn))
        if len(turns) < 2:
            return None
        first_open = min([turns[-2], *(time_of(row) for row in rows if is_open(row))])
        return max([turns[0], *(start for start in turns if start <= first_open)]) - SLACK

    def fill(self) -> None:
        # Like `tail -f`: a reader at the end of the list stays at the end. The cursor doesn't move.
        at_end = self.steps.scroll_offset.y >= self.steps.max_scroll_y and bool(self.steps.entries)
        fresh = self.steps.key is None
        entries = [entry for chapter in self._chapters for entry in self._entries(chapter)][1:]
        self.steps.show(entries, empty=self._advice())
        if entries and (fresh or self.dashboard.session_moment):
            self._go_to(self.dashboard.session_moment)
            self.dashboard.session_moment = None
        elif at_end and (row := self.steps.row) is not None:
            # Someone who reads a step further up keeps it in view.
            self.steps.jump_to(len(entries) if self._watching else row)
        self.set_class(not entries, "-empty")
        self._show_details()
        self.update_keys(bool(entries), self.chosen_session() is None)

    def _go_to(self, moment: datetime | None) -> None:
        """The step nearest to a moment, or else the end: the last turn, if all of it fits."""
        shown = [entry.item for entry in self.steps.entries if entry.item]
        if moment is not None:
            step = min(shown, key=lambda step: abs(time_of(step.row) - moment))
        else:
            turns = (
                step for step in shown[: -self.steps.page_size : -1] if isinstance(step.row, Turn)
            )
            step = next(turns, shown[-1])
        self.steps.jump_to(len(self.steps.entries))
        self.steps.select(key_of(step.row))
        self._watching = moment is None

    def _entries(self, chapter: Chapter) -> list[Entry[Step]]:
        walked = [pair for step in chapter.steps for pair in step.walk()]
        extents = [steps.extent(step) for _, step in walked]
        head = None if chapter.turn is None else Step(chapter.turn)
        extents += [steps.extent(head)] if head else []
        ends = [end for _, end in extents if end]
        session = self.chosen_session()
        running = len(ends) < len(extents) and session is not None and session.state != "ended"
        start = chapter.turn.started_at if chapter.turn else extents[0][0]
        scale = steps.Scale(start, None if running else max(ends, default=start))
        project = session.project if session else None
        entries: list[Entry[Step]] = [
            Entry(partial(steps.step_row, step, depth, scale, project), key_of(step.row), step)
            for depth, step in walked
            if not self.filter or self.filter.admits(steps.searched_text(step))
        ]
        if chapter.turn and (entries or self.filter.admits(chapter.turn.prompt)):
            draw = partial(steps.turn_row, chapter.turn, chapter.number)
            entries.insert(0, Entry(draw, key_of(chapter.turn), head))
        return [spacer(), *entries] if entries else []

    def _advice(self) -> Page:
        if self._session_id is None:
            return advice(
                "No session is open.", "Press `enter` on one in `1` Overview or `5` History."
            )
        if self._rows is None:
            return self.until_loaded
        if self.chosen_session() is None:
            return advice("This session is no longer stored.", "`esc` goes back.")
        if self.filter:
            return NO_MATCH
        return advice("This session has had no prompt yet.", "`e` shows its events.")

    def _draw_summary(self, width: int) -> list[Line]:
        if (session := self.chosen_session()) is None:
            return []
        bar, (figure, style) = sessions.context_fill(session, 8)
        title = dotted((sessions.project_name(session), BOLD), (one_line(session.title), BOLD))
        facts = dotted(
            (one_line(session.error), BAD),
            (one_line(session.branch), MUTED),
            (sessions.model_name(session.model), MUTED),
            ("headless", MUTED) if session.headless else None,
            (f"tasks {sessions.tasks(session)}", MUTED) if session.tasks_created else None,
            (f"since {day_and_time(session.started_at)}", MUTED),
        )
        context = [("context ", MUTED), *bar, (f" {figure}", style), ("  ", PLAIN)]
        cost = [*(context if session.context_tokens else []), (money(session.cost_usd), BOLD)]
        return [spread(title, [sessions.state_label(session)], width), spread(facts, cost, width)]

    @on(RowList.Selected)
    def _show_details(self) -> None:
        if (step := self.steps.item) and self.has_class("-wide"):
            self.details.show(
                steps.step_page(step), title=steps.step_title(step), subject=key_of(step.row)
            )

    @on(RowList.Scrolled)
    def _moved(self) -> None:
        self._watching = self.steps.row == len(self.steps.entries) - 1

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_details)

    @on(RowList.Opened)
    def _open(self) -> None:
        if step := self.steps.item:
            add_result = (
                partial(self._add_result, step, step.row)
                if isinstance(step.row, ToolCall)
                else None
            )
            self.app.push_screen(
                DetailDialog(steps.step_title(step), steps.step_page(step), step.row, add_result)
            )

    async def _add_result(self, step: Step, call: ToolCall, dialog: DetailDialog) -> None:
        """Only the call's last event has what the tool gave back."""
        since, until = call.started_at - SLACK, (call.ended_at or now()) + SLACK
        for found in await fetch(
            self.client,
            dict[str, str],
            "call_events",
            session=call.session_id,
            call=call.tool_use_id,
            since=since,
            until=until,
        ):
            event = await in_thread(self.client.event, found["id"])
            result = [] if call.error else await in_thread(outcome_page, event.payload)
            dialog.update([*steps.step_page(step), *result], event.payload)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "review":
                return any(row.session_id == self._session_id for row in self.present.pending)
            case "turn":
                return bool(self._chapters)
            case "about":
                return self.chosen_session() is not None
        return super().check_action(action, parameters)

    def action_turn(self, direction: int) -> None:
        entries, row = self.steps.entries, self.steps.row or 0
        for entry in entries[row + 1 :] if direction > 0 else reversed(entries[:row]):
            if entry.item and isinstance(entry.item.row, Turn):
                self.steps.jump_to(entries.index(entry))
                self.steps.select(entry.key)
                self._watching = False
                return

    def action_review(self) -> None:
        from hookwatch_tui.screens.review import ReviewDialog

        waits = [row for row in self.present.pending if row.session_id == self._session_id]
        self.app.push_screen(ReviewDialog(waits[0]))

    def action_about(self) -> None:
        if session := self.chosen_session():
            self.app.push_screen(DetailDialog("Session", sessions.session_page(session), session))
