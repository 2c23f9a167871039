"""One session: its turns, with a waterfall of what each did."""

from __future__ import annotations

import asyncio
from datetime import datetime
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from hookwatch.labels import PlaceNames
from hookwatch.output.text import money, one_line
from hookwatch.resume import start_folder
from hookwatch.rows import FileChange, HookRun, HookWait, Session, ToolCall, Turn
from hookwatch_tui.actions.session_keys import CHANGES, EVENTS, GIT_DIFF, JUMP_KEYS, REPLY, RESUME
from hookwatch_tui.dialogs.detail import DetailDialog
from hookwatch_tui.dialogs.hook_run import HookRunDialog
from hookwatch_tui.draw import sessions, steps
from hookwatch_tui.draw.changes import changes_summary, file_list
from hookwatch_tui.draw.columns import NARROW, place_cell
from hookwatch_tui.draw.events import outcome_page
from hookwatch_tui.draw.figures import day_and_time
from hookwatch_tui.draw.hints import NO_MATCH, empty_state
from hookwatch_tui.draw.lines import BLANK, Line, Page, dotted, spread
from hookwatch_tui.screens.tab_screen import TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.connection import LiveUpdate
from hookwatch_tui.state.periods import now
from hookwatch_tui.state.queries import SLACK, fetch, fetch_session_rows, fetch_sessions
from hookwatch_tui.state.timeline import (
    KINDS,
    TimelineRow,
    TimelineStep,
    TurnSteps,
    arrange,
    is_open,
    key_of,
    time_of,
)
from hookwatch_tui.theme import BAD, BOLD, FAINT, MUTED, PLAIN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.reader import Reader
from hookwatch_tui.widgets.row_list import ListEntry, RowList, spacer


class SessionScreen(TabScreen):
    TAB = "session"
    ABOUT = (
        "Each turn's steps, on that turn's own time scale: `━` is work, `▓` your hooks and `░` a "
        "wait for you. Subagents nest under the call that started them, and hooks under theirs."
    )
    RELOAD_S = 1.0
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "turn(-1)", "previous turn", show=False),
        Binding("right_square_bracket", "turn(1)", "next turn", key_display="]"),
        Binding("a", "review", "prompt", tooltip="open the prompt that this session waits on"),
        REPLY,
        CHANGES,
        GIT_DIFF,
        *JUMP_KEYS,
        EVENTS,
        RESUME,
        Binding("o", "about", "about", tooltip="all that is known about the session"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._session_id: str | None = None
        self._stored: Session | None = None
        self._rows: list[TimelineRow] | None = None
        self._changes: list[FileChange] = []
        self._turns: list[TurnSteps] = []
        # The session's live row at the last load. If it is unchanged, there is nothing new to load.
        self._loaded_for: Session | None = None
        # Whether the cursor is on the last row, in which case new steps scroll into view.
        self._follows_end = True
        self.steps = RowList[TimelineStep](id="steps")
        self.details = Reader(id="step")

    def compose_body(self) -> ComposeResult:
        yield Canvas(self._draw_summary, id="summary")
        yield Horizontal(self.steps, self.details)

    def selected_session(self) -> Session | None:
        return self.live.sessions.get(self._session_id or "") or self._stored

    def selected_moment(self) -> datetime | None:
        return time_of(self.steps.item.row) if self.steps.item else None

    def activate(self) -> None:
        if self.state.session_id != self._session_id:
            self._session_id, self._stored = self.state.session_id, None
            self._rows, self._changes, self._turns, self.loaded = None, [], [], False
            self.steps.key = None
            self.call_next(self.set_filter, "")
            self.reload()
        if session := self.selected_session():
            self.mark_seen(session)
        super().activate()

    def handle_update(self, update: LiveUpdate) -> None:
        pending = [row.id for row in self.live.pending if row.session_id == self._session_id]
        self.update_keys(pending, (session := self.selected_session()) and session.state)

    def action_refresh(self) -> None:
        self._loaded_for, self.loaded = None, False
        super().action_refresh()

    async def load(self) -> None:
        if (session_id := self._session_id) is None:
            return
        live = self.live.sessions.get(session_id)
        if self._rows is not None and live is not None and live == self._loaded_for:
            return
        if self._rows is not None and self.loaded and live is None and self._loaded_for is None:
            # The session had already ended at the last load, and hasn't been resumed.
            return
        found = [live] if live else [*(await fetch_sessions(self.client, [session_id])).values()]
        rows: list[TimelineRow] = []
        changes: list[FileChange] = []
        if found:
            since = self._final_until() if live and self._loaded_for else None
            rows = [row for row in self._rows or () if since and time_of(row) < since]
            changes = [row for row in self._changes if since and row.ts < since]
            for fetched in await asyncio.gather(
                *(fetch_session_rows(self.client, kind, found[0], since) for kind in KINDS)
            ):
                rows += fetched
            changes += await fetch_session_rows(self.client, FileChange, found[0], since)
        self._stored, self._loaded_for = found[0] if found else None, live
        self._rows, self._changes, self._turns = rows, changes, arrange(rows, changes)

    def _final_until(self) -> datetime | None:
        """Rows before this time can no longer change, so only later ones are fetched again."""
        rows = self._rows or []
        turns = sorted(row.started_at for row in rows if isinstance(row, Turn))
        if len(turns) < 2:
            return None
        first_open = min([turns[-2], *(time_of(row) for row in rows if is_open(row))])
        return max([turns[0], *(start for start in turns if start <= first_open)]) - SLACK

    def populate(self) -> None:
        # Like `tail -f`: a reader at the end of the list stays at the end. The cursor doesn't move.
        at_end = self.steps.scroll_offset.y >= self.steps.max_scroll_y and bool(self.steps.entries)
        fresh = self.steps.key is None
        entries = [entry for group in self._turns for entry in self._entries(group)][1:]
        self.steps.show(entries, empty=self._empty_state())
        if entries and (fresh or self.state.session_moment):
            self._go_to(self.state.session_moment)
            self.state.session_moment = None
        elif at_end and (row := self.steps.row) is not None:
            # If the user selected an earlier step, keep that one in view.
            self.steps.jump_to(len(entries) if self._follows_end else row)
        self.set_class(not entries, "-empty")
        self._show_details()
        self.update_keys(bool(entries), self.selected_session() is None)

    def _go_to(self, moment: datetime | None) -> None:
        """Select the step nearest to `moment`; without one, the last turn or, if too long, step."""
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
        self._follows_end = moment is None

    def _entries(self, group: TurnSteps) -> list[ListEntry[TimelineStep]]:
        walked = [pair for step in group.steps for pair in step.walk()]
        extents = [steps.extent(step) for _, step in walked]
        head = None if group.turn is None else TimelineStep(group.turn, changes=group.changes)
        extents += [steps.extent(head)] if head else []
        ends = [end for _, end in extents if end]
        session = self.selected_session()
        running = len(ends) < len(extents) and session is not None and session.state != "ended"
        start = group.turn.started_at if group.turn else extents[0][0]
        scale = steps.Scale(start, None if running else max(ends, default=start))
        project = start_folder(session) if session else None
        entries: list[ListEntry[TimelineStep]] = [
            ListEntry(partial(steps.step_row, step, depth, scale, project), key_of(step.row), step)
            for depth, step in walked
            if not self.filter or self.filter.matches(steps.searched_text(step))
        ]
        if group.turn and (entries or self.filter.matches(group.turn.prompt)):
            draw = partial(steps.turn_row, group.turn, group)
            entries.insert(0, ListEntry(draw, key_of(group.turn), head))
        return [spacer(), *entries] if entries else []

    def _empty_state(self) -> Page:
        if self._session_id is None:
            return empty_state(
                "No session is open.", "Press `enter` on one in `1` Overview or `5` History."
            )
        if self._rows is None:
            return self.until_loaded
        if self.selected_session() is None:
            return empty_state("This session is no longer stored.", "`esc` goes back.")
        if self.filter:
            return NO_MATCH
        return empty_state("This session has had no prompt yet.", "`e` shows its events.")

    def _draw_summary(self, width: int) -> list[Line]:
        if (session := self.selected_session()) is None:
            return []
        bar, (figure, style) = sessions.context_fill(session, 8)
        state = sessions.state_label(session)
        title = place_cell(
            session, PlaceNames(self.live.sessions.values()), width - len(state[0]) - 1
        )
        title += [(f"  {one_line(session.title)}" if width >= NARROW else "", BOLD)]
        facts = dotted(
            (one_line(session.error), BAD),
            (sessions.model_name(session.model), MUTED),
            ("headless", MUTED) if session.headless else None,
            (f"tasks {sessions.tasks(session)}", MUTED) if session.tasks_created else None,
            (f"since {day_and_time(session.started_at)}", MUTED),
        )
        if changed := changes_summary(self._changes):
            facts = [*changed, (" · ", FAINT), *facts]
        context = [("context ", MUTED), *bar, (f" {figure}", style), ("  ", PLAIN)]
        cost = [
            *(context if session.context_tokens and width >= NARROW else []),
            (money(session.cost_usd), BOLD),
        ]
        return [spread(title, [state], width), spread(facts, cost, width)]

    def _page(self, step: TimelineStep) -> Page:
        session = self.selected_session()
        files = file_list(step.changes, start_folder(session) if session else None)
        return [*steps.step_page(step), *([BLANK, *files] if files else [])]

    @on(RowList.Selected)
    def _show_details(self) -> None:
        if (step := self.steps.item) and self.has_class("-wide"):
            self.details.show(
                self._page(step), title=steps.step_title(step), subject=key_of(step.row)
            )

    @on(RowList.Scrolled)
    def _moved(self) -> None:
        self._follows_end = self.steps.row == len(self.steps.entries) - 1

    @on(RowList.Opened)
    def _open(self) -> None:
        step = self.steps.item
        if step and isinstance(step.row, HookRun | HookWait):
            command = step.row.command if isinstance(step.row, HookRun) else None
            self.app.push_screen(HookRunDialog(self.state, step.row, command))
        elif step:
            add_result = (
                partial(self._add_result, step, step.row)
                if isinstance(step.row, ToolCall)
                else None
            )
            self.app.push_screen(
                DetailDialog(
                    self.state, steps.step_title(step), self._page(step), step.row, add_result
                )
            )

    async def _add_result(self, step: TimelineStep, call: ToolCall, dialog: DetailDialog) -> None:
        """Add the tool's output, which is only in the payload of the call's last event."""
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
            dialog.update([*self._page(step), *result], event.payload)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "review":
                return any(row.session_id == self._session_id for row in self.live.pending)
            case "turn":
                return bool(self._turns)
            case "about":
                return self.selected_session() is not None
        return super().check_action(action, parameters)

    def action_turn(self, direction: int) -> None:
        entries, row = self.steps.entries, self.steps.row or 0
        for entry in entries[row + 1 :] if direction > 0 else reversed(entries[:row]):
            if entry.item and isinstance(entry.item.row, Turn):
                self.steps.jump_to(entries.index(entry))
                self.steps.select(entry.key)
                self._follows_end = False
                return

    def action_review(self) -> None:
        from hookwatch_tui.screens.review import ReviewDialog

        waits = [row for row in self.live.pending if row.session_id == self._session_id]
        self.app.push_screen(ReviewDialog(self.state, waits[0]))

    def action_about(self) -> None:
        if session := self.selected_session():
            page = sessions.session_page(session, whole_prompt=True)
            self.app.push_screen(DetailDialog(self.state, "Session", page, session))
