"""Past sessions, what was said in them, and what each day cost."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import ClassVar, TypeAlias

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.output.text import money, one_line
from hookwatch.reports.search import search_sql
from hookwatch.rows import Session
from hookwatch_tui.draw import sessions
from hookwatch_tui.draw.chart import DayCost, cost_chart
from hookwatch_tui.draw.columns import COST, PROJECT
from hookwatch_tui.draw.figures import day_and_time, elapsed
from hookwatch_tui.draw.hints import advice, hint
from hookwatch_tui.draw.lines import Column, Line, Page, Table
from hookwatch_tui.draw.prompts import tool_label
from hookwatch_tui.screens.tab_screen import EVENTS, PERIOD_KEYS, TYPING_PAUSE_S, TabScreen
from hookwatch_tui.state.periods import Period
from hookwatch_tui.state.queries import fetch, fetch_rows, fetch_sql
from hookwatch_tui.theme import ACCENT, BOLD, MUTED, PLAIN, WARN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.row_list import Entry, RowList, section, spacer

PAGE = 300
MAX_MATCHES = 200

SESSIONS = Table(
    Column("last active", 12),
    PROJECT,
    Column("title", 20, grow=6),
    Column("branch", 10, grow=1, needs=130),
    Column("model", 11, needs=110),
    Column("state", 9, needs=95),
    Column("length", 6, right=True),
    COST,
)
MATCHES = Table(
    Column("when", 12), PROJECT, Column("in", lambda table: table // 9), Column("text", 20, grow=1)
)


@dataclass(frozen=True, slots=True)
class Match:
    ts: datetime
    project: str | None
    session_id: str
    agent_id: str | None
    source: str | None
    snippet: str


Item: TypeAlias = Session | Match


def _session_row(session: Session, width: int) -> Line:
    return SESSIONS.row(
        width,
        (day_and_time(session.last_activity_at), MUTED),
        (sessions.project_name(session), BOLD),
        (one_line(session.title), PLAIN),
        (one_line(session.branch), MUTED),
        (sessions.model_name(session.model), MUTED),
        sessions.state_label(session),
        (elapsed(session.started_at, session.last_activity_at), MUTED),
        (money(session.cost_usd), PLAIN),
    )


def _match_row(match: Match, sought: str, width: int) -> Line:
    text = one_line(match.snippet, 400)
    start = text.lower().find(sought.lower())
    end = start + len(sought)
    marked = [
        (text[:start], PLAIN),
        (text[start:end], f"{BOLD} underline {WARN}"),
        (text[end:], PLAIN),
    ]
    return MATCHES.row(
        width,
        (day_and_time(match.ts), MUTED),
        (sessions.folder_name(match.project), BOLD),
        (tool_label(match.source), ACCENT),
        marked if start >= 0 else (text, PLAIN),
    )


class HistoryScreen(TabScreen):
    TAB = "history"
    ABOUT = (
        "Sessions by their last activity. `/` finds sessions by project, title or branch, and "
        "searches all prompts, replies and tool inputs of the period."
    )
    FILTER_HINT = "search sessions, prompts, replies and tool inputs"
    RELOAD_S = 10.0
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy", "copy resume", tooltip="copy the command that resumes the session"),
        Binding(
            "right_square_bracket",
            "section(1)",
            "text matches",
            tooltip="go to a search's matches in text",
        ),
        Binding(
            "left_square_bracket",
            "section(-1)",
            "sessions",
            tooltip="go back to the sessions found",
        ),
        *PERIOD_KEYS,
        EVENTS,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._period = Period()
        self._limit = PAGE
        self._costs: list[DayCost] = []
        self._sessions: list[Session] = []
        # None while the search for the filter's text runs.
        self._matches: list[Match] | None = []
        self.rows = RowList[Item]()

    def compose_body(self) -> ComposeResult:
        yield Canvas(self._draw_chart, id="chart")
        yield self.rows

    def chosen_session(self) -> Session | None:
        return self.rows.item if isinstance(self.rows.item, Session) else None

    async def load(self) -> None:
        if self.typing:
            await asyncio.sleep(TYPING_PAUSE_S)
        since, text = self._period.start, self.filter_text
        self._sessions = await fetch_rows(
            self.client,
            Session,
            "past_sessions",
            since=since,
            wanted=self.filter.wanted,
            unwanted=self.filter.unwanted,
            limit=self._limit,
        )
        self.fill()
        self._costs = await fetch(self.client, DayCost, "cost_by_day", since=since)
        self.redraw()
        if self._matches is None:
            query = search_sql(text, since, limit=MAX_MATCHES)
            self._matches = await fetch_sql(self.client, Match, query, {})

    def filter_changed(self) -> None:
        self._limit, self._matches = PAGE, None if self.filter_text else []
        self.rows.key = None
        self.reload()

    def fill(self) -> None:
        entries: list[Entry[Item]] = []
        if self._sessions:
            more = "+" if len(self._sessions) >= self._limit else ""
            below = " · matches in text follow" if self._matches else ""
            entries += [
                section("Sessions", f"{len(self._sessions):,}{more}{below}"),
                Entry(SESSIONS.header),
            ]
            entries += [
                Entry(partial(_session_row, row), row.session_id, row) for row in self._sessions
            ]
        if self._matches is None or self._matches:
            entries += [spacer()] if entries else []
            entries += self._match_entries()
        self.rows.show(entries, empty=self._advice())
        self._offer_keys()

    def _offer_keys(self) -> None:
        self.update_keys(type(self.rows.item), bool(self._sessions and self._matches))

    def _match_entries(self) -> list[Entry[Item]]:
        title = "Prompts, replies and tool inputs"
        if self._matches is None:
            return [section(title), Entry(lambda _: hint("Searching…"))]
        total = len(self._matches)
        note = f"the newest {total}" if total == MAX_MATCHES else str(total)
        return [
            section(title, note),
            *(
                Entry(partial(_match_row, match, self.filter_text), f"match {number}", match)
                for number, match in enumerate(self._matches)
            ),
        ]

    def _advice(self) -> Page:
        if not self.loaded:
            return self.until_loaded
        further = ["`+` looks further back."] if self._period.days else []
        if self.filter_text:
            return advice(
                f"Nothing matches ({self._period}).", *further, "`esc` clears the search."
            )
        how = "`I` imports" if self.dashboard.machine else "`hookwatch import` brings in"
        return advice(
            f"No sessions ({self._period}).", *further, f"{how} those from before hookwatch."
        )

    def _draw_chart(self, width: int) -> list[Line]:
        if not self._costs:
            return []
        tall = self.has_class("-tall")
        chart = cost_chart(self._costs, self._period, width, 9 if tall else 4)
        # On a short screen, a search needs the room more.
        return [*chart, []] if tall else [] if self.filter_text else chart

    @on(RowList.Selected)
    @on(RowList.Scrolled)
    def _moved(self) -> None:
        self._offer_keys()
        if (
            len(self._sessions) >= self._limit
            and self.rows.scroll_offset.y + 2 * self.rows.page_size > self._limit
        ):
            self._limit *= 2
            self.reload()

    @on(RowList.Opened)
    async def _open(self) -> None:
        if item := self.rows.item:
            await self.dashboard.open_session(
                item.session_id, item.ts if isinstance(item, Match) else None
            )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "section":
            forward = isinstance(self.rows.item, Session)
            return bool(self._sessions and self._matches) and forward == (parameters == (1,))
        return (
            self.rows.item is not None
            if action == "copy"
            else super().check_action(action, parameters)
        )

    def action_section(self, step: int) -> None:
        wanted = Match if step > 0 else Session
        if first := next((e for e in self.rows.entries if isinstance(e.item, wanted)), None):
            self.rows.jump_to(len(self.rows.entries))
            self.rows.select(first.key)

    def action_period(self, step: int) -> None:
        self._period = self._period.stepped(step)
        self._matches = None if self.filter_text else []
        self.reload()

    def action_copy(self) -> None:
        async def copy(session_id: str) -> None:
            for session in await fetch_rows(self.client, Session, "session", session=session_id):
                self.dashboard.copy(sessions.resume_command(session))

        if isinstance(item := self.rows.item, Match):
            self.attempt(partial(copy, item.session_id))
        else:
            self.action_copy_resume()
