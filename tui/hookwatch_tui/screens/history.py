"""Past sessions, what was said in them, and what each day cost."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import ClassVar, TypeAlias

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch.labels import PlaceNames, tool_label
from hookwatch.output.text import money, one_line
from hookwatch.reports.search import near_match, search_sql, search_terms
from hookwatch.rows import Session
from hookwatch_tui.actions.session_keys import CHANGES, EVENTS, GIT_DIFF, JUMP_KEYS, REPLY, RESUME
from hookwatch_tui.draw import sessions
from hookwatch_tui.draw.chart import DayCost, cost_chart
from hookwatch_tui.draw.columns import NARROW, PLACE, place_cell
from hookwatch_tui.draw.figures import day_and_time, elapsed
from hookwatch_tui.draw.hints import empty_state, hint
from hookwatch_tui.draw.lines import Line, Page, TableColumn, TableLayout
from hookwatch_tui.screens.tab_screen import PERIOD_KEYS, TYPING_PAUSE_S, TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.periods import Period
from hookwatch_tui.state.queries import fetch, fetch_rows, fetch_sessions, fetch_sql
from hookwatch_tui.theme import ACCENT, BOLD, MUTED, PLAIN, WARN
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.row_list import ListEntry, RowList, section, spacer

PAGE = 300
MAX_MATCHES = 200

SESSIONS = TableLayout(
    TableColumn("last active", 12, min_table_width=NARROW),
    PLACE,
    TableColumn("title", 10, grow=1),
    TableColumn("model", 11, min_table_width=110),
    TableColumn("state", 9, min_table_width=95),
    TableColumn("length", 6, min_table_width=NARROW, right=True),
    TableColumn("cost", 7, min_table_width=NARROW, right=True),
)
MATCHES = TableLayout(
    TableColumn("when", 12, min_table_width=NARROW),
    PLACE,
    TableColumn("in", lambda table: table // 9, min_table_width=NARROW),
    TableColumn("text", 10, grow=1),
)


@dataclass(frozen=True, slots=True)
class SearchHit:
    ts: datetime
    project: str | None
    session_id: str
    agent_id: str | None
    source: str | None
    snippet: str


Item: TypeAlias = Session | SearchHit


def _session_row(session: Session, places: PlaceNames, width: int) -> Line:
    return SESSIONS.row(
        width,
        (day_and_time(session.last_activity_at), MUTED),
        place_cell(session, places, PLACE.min_width(width)),
        (one_line(session.title), PLAIN),
        (sessions.model_name(session.model), MUTED),
        sessions.state_label(session),
        (elapsed(session.started_at, session.last_activity_at), MUTED),
        (money(session.cost_usd), PLAIN),
    )


def _match_row(
    match: SearchHit, session: Session | None, places: PlaceNames, sought: str, width: int
) -> Line:
    terms = search_terms(sought)
    snippet = one_line(near_match(match.snippet, terms), 400)
    # Splitting on a group puts the terms at the odd indexes.
    parts = re.split(f"({'|'.join(map(re.escape, terms))})", snippet, flags=re.IGNORECASE)
    marked = [
        (part, f"{BOLD} underline {WARN}" if n % 2 else PLAIN) for n, part in enumerate(parts)
    ]
    return MATCHES.row(
        width,
        (day_and_time(match.ts), MUTED),
        place_cell(session, places, PLACE.min_width(width)) if session else [],
        (tool_label(match.source), ACCENT),
        marked,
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
        *JUMP_KEYS,
        CHANGES,
        RESUME,
        *PERIOD_KEYS,
        REPLY,
        GIT_DIFF,
        EVENTS,
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._period = Period()
        self._limit = PAGE
        self._costs: list[DayCost] = []
        self._sessions: list[Session] = []
        # None while the search for the filter's text runs.
        self._matches: list[SearchHit] | None = []
        self._hit_sessions: dict[str, Session] = {}
        self.rows = RowList[Item]()

    def compose_body(self) -> ComposeResult:
        yield Canvas(self._draw_chart, id="chart")
        yield self.rows

    def selected_session(self) -> Session | None:
        return self._session_of(self.rows.item) if self.rows.item else None

    def _session_of(self, item: Item) -> Session | None:
        stored = item if isinstance(item, Session) else self._hit_sessions.get(item.session_id)
        return self.live.sessions.get(item.session_id) or stored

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
        self.populate()
        self._costs = await fetch(self.client, DayCost, "cost_by_day", since=since)
        self.redraw()
        if self._matches is None:
            query = search_sql(search_terms(text), since, limit=MAX_MATCHES)
            hits = await fetch_sql(self.client, SearchHit, query, {})
            self._hit_sessions = await fetch_sessions(self.client, {hit.session_id for hit in hits})
            self._matches = hits

    def filter_changed(self) -> None:
        self._limit, self._matches = PAGE, None if self.filter_text else []
        self.rows.key = None
        self.reload()

    def populate(self) -> None:
        places = PlaceNames([*self._sessions, *self._hit_sessions.values()])
        entries: list[ListEntry[Item]] = []
        if self._sessions:
            more = "+" if len(self._sessions) >= self._limit else ""
            below = " · matches in text follow" if self._matches else ""
            entries += [
                section("Sessions", f"{len(self._sessions):,}{more}{below}"),
                ListEntry(SESSIONS.header),
            ]
            entries += [
                ListEntry(partial(_session_row, row, places), row.session_id, row)
                for row in self._sessions
            ]
        if self._matches is None or self._matches:
            entries += [spacer()] if entries else []
            entries += self._match_entries(places)
        self.rows.show(entries, empty=self._empty_state())
        self._update_keys()

    def _update_keys(self) -> None:
        self.update_keys(self.rows.key, bool(self._sessions and self._matches))

    def _match_entries(self, places: PlaceNames) -> list[ListEntry[Item]]:
        title = "Prompts, replies and tool inputs"
        if self._matches is None:
            return [section(title), ListEntry(lambda _: hint("Searching…"))]
        total = len(self._matches)
        note = f"the newest {total}" if total == MAX_MATCHES else str(total)
        return [
            section(title, note),
            *(
                ListEntry(
                    partial(_match_row, match, self._session_of(match), places, self.filter_text),
                    f"match {number}",
                    match,
                )
                for number, match in enumerate(self._matches)
            ),
        ]

    def _empty_state(self) -> Page:
        if not self.loaded:
            return self.until_loaded
        further = ["`+` looks further back."] if self._period.days else []
        if self.filter_text:
            return empty_state(
                f"Nothing matches ({self._period}).", *further, "`esc` clears the search."
            )
        how = "`I` imports" if self.state.machine else "`hookwatch import` brings in"
        return empty_state(
            f"No sessions ({self._period}).", *further, f"{how} those from before hookwatch."
        )

    def _draw_chart(self, width: int) -> list[Line]:
        if not self._costs:
            return []
        if self.has_class("-strip"):
            return cost_chart(self._costs, self._period, width, 0)[:1]
        tall = self.has_class("-tall")
        chart = cost_chart(self._costs, self._period, width, 9 if tall else 4)
        # On a short screen, hide the chart to make room for a search's results.
        return [*chart, []] if tall else [] if self.filter_text else chart

    @on(RowList.Selected)
    @on(RowList.Scrolled)
    def _moved(self) -> None:
        self._update_keys()
        if (
            len(self._sessions) >= self._limit
            and self.rows.scroll_offset.y + 2 * self.rows.page_size > self._limit
        ):
            self._limit *= 2
            self.reload()

    @on(RowList.Opened)
    def _open(self) -> None:
        if item := self.rows.item:
            self.open_session(item.session_id, item.ts if isinstance(item, SearchHit) else None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "section":
            forward = isinstance(self.rows.item, Session)
            return bool(self._sessions and self._matches) and forward == (parameters == (1,))
        return super().check_action(action, parameters)

    def action_section(self, step: int) -> None:
        wanted = SearchHit if step > 0 else Session
        if first := next((e for e in self.rows.entries if isinstance(e.item, wanted)), None):
            self.rows.jump_to(len(self.rows.entries))
            self.rows.select(first.key)

    def action_period(self, step: int) -> None:
        self._period = self._period.stepped(step)
        self._matches = None if self.filter_text else []
        self.reload()
