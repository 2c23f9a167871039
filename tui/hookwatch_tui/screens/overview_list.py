"""The Overview's list: which prompts, loops and sessions it shows, and in what order."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from hookwatch.labels import is_unseen, session_label
from hookwatch.live import Status
from hookwatch.output.text import count
from hookwatch.rows import Permission, Session, StopLoop
from hookwatch_tui.draw import sessions
from hookwatch_tui.draw.columns import NARROW
from hookwatch_tui.draw.hints import CONTROL_IS_OFF, hint
from hookwatch_tui.draw.lines import Line
from hookwatch_tui.draw.loops import loop_cells, reason_line
from hookwatch_tui.draw.overview import Cells, MakeCells, OverviewLayout, narrow_text, with_note
from hookwatch_tui.draw.prompts import prompt_cells
from hookwatch_tui.state.filtering import Filter
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.theme import BAD, INFO, MUTED, WARN
from hookwatch_tui.widgets.row_list import ListEntry, note, section, spacer

Item: TypeAlias = Permission | StopLoop | Session
Entries: TypeAlias = list[ListEntry[Item]]
# With more prompts and loops than this, a small screen drops its blank lines and the loops'
# reasons, so that sessions stay in view.
MANY = 5


def key_of(item: Item) -> str:
    own = "" if isinstance(item, Session) else item.id
    return f"{item.TABLE} {item.session_id} {own}"


def _urgency(session: Session, looping: set[str]) -> tuple[int, float]:
    """Lower comes first. Ties are broken by times that don't change with each event."""
    since = session.state_since.timestamp()
    if is_unseen(session):
        return 1 if session_label(session) == "done" else 0, since
    if session.state == "working":
        return 2 if session.session_id in looping else 3, session.started_at.timestamp()
    return 4, -since


def _by_urgency(rows: list[Session], looping: set[str]) -> list[Session]:
    """A team stays together, lead first, at the place of its most urgent member."""
    teams: dict[str, list[Session]] = {}
    for row in sorted(rows, key=lambda row: _urgency(row, looping)):
        teams.setdefault(row.team or row.session_id, []).append(row)
    return [row for team in teams.values() for row in sorted(team, key=lambda r: r.teammate or "")]


class OverviewList:
    def __init__(
        self, live: LiveState, status: Status, words: Filter, *, width: int, tall: bool
    ) -> None:
        self._live = live
        self._status = status
        self._filter = words
        self._width = width
        self._narrow = width < NARROW
        self._tall = tall
        urgent = len(status.pending) + len(status.loops) + len(status.flagged_loops)
        self._crowded = urgent > MANY and (self._narrow or not tall)
        self._layout = OverviewLayout([*status.sessions, *filter(None, live.ended.values())])

    def entries(self) -> Entries:
        waiting, loops = self._waiting(), self._loops()
        if (waiting or self._status.loops) and not self._status.daemon.control:
            (loops or waiting).extend(note(hint(CONTROL_IS_OFF), self._width))
        entries: Entries = []
        for part in (waiting, loops, self._sessions()):
            if part and entries and self._tall and not self._crowded:
                entries.append(spacer())
            entries += part
        return entries

    def _waiting(self) -> Entries:
        live = self._live
        prompts = [p for p in live.pending if self._matches(p, p.tool_name, p.kind, p.summary)]
        entries: Entries = []
        for row in prompts:
            session = live.session(row.session_id)
            entries += self._row(row, partial(prompt_cells, row, session, live.answerable(row)))
        # Some dialogs fire no hook, so their session waits without a prompt to show.
        asking = {row.session_id for row in live.pending}
        silent = [
            row
            for row in sorted(self._status.sessions, key=lambda row: row.state_since)
            if row.state == "waiting" and row.session_id not in asking and self._matches(row)
        ]
        for session in silent:
            entries += self._row(session, partial(sessions.session_cells, session))
        open_prompts = [row for row in prompts if row.kind != "deferred"]
        askers = len({row.session_id for row in open_prompts})
        counts = [
            count(askers + len(silent), "session") if askers or silent else "",
            count(len(open_prompts), "prompt") if len(open_prompts) > askers else "",
            f"{deferred} deferred" if (deferred := len(prompts) - len(open_prompts)) else "",
        ]
        tally = " · ".join(filter(None, counts))
        return [section("Waiting for you", tally, WARN), *entries] if entries else []

    def _loops(self) -> Entries:
        status = self._status
        loops = [
            loop
            for loop in sorted([*status.loops, *status.flagged_loops], key=lambda r: r.started_at)
            if self._matches(loop, "loop", loop.last_reason, *loop.hooks)
        ]
        entries: Entries = [section("Stop loops", str(len(loops)), BAD)] if loops else []
        for loop in loops:
            cells = partial(loop_cells, loop, loop.id in status.breaking)
            reason = [] if self._crowded else [partial(reason_line, loop)]
            entries += self._row(loop, cells, *reason)
        return entries

    def _sessions(self) -> Entries:
        status = self._status
        rows = [row for row in status.sessions if row.state != "waiting" and self._matches(row)]
        entries: Entries = [section("Sessions", sessions.tally(rows))] if rows else []
        if rows and self._tall and not self._narrow:
            entries.append(ListEntry(partial(self._layout.header, sessions.FACTS.header)))
        for row in _by_urgency(rows, {loop.session_id for loop in status.loops}):
            entries += self._row(row, partial(sessions.session_cells, row))
        return entries

    def _row(self, item: Item, cells: MakeCells, *more: Callable[[int], Line]) -> Entries:
        session = self._live.session(item.session_id)
        if session and (client := self._live.client_name(session)):
            cells = partial(with_note, (client, MUTED), cells)
        cells = partial(self._with_queued_reply, item.session_id, cells)
        if self._narrow:
            texts = (lambda width: cells(width).text, *more)
            lines = [
                partial(self._layout.narrow_head, cells, session),
                *(partial(narrow_text, t) for t in texts),
            ]
        else:
            lines = [partial(self._layout.row, cells, session)]
            lines += [partial(self._layout.continuation, text) for text in more]
        return [ListEntry(line, key_of(item), item) for line in lines]

    def _with_queued_reply(self, session_id: str, cells: MakeCells, width: int) -> Cells:
        if self._live.sending[session_id]:
            return with_note(("reply queued", INFO), cells, width)
        return cells(width)

    def _matches(self, item: Item, *texts: str | None) -> bool:
        if not self._filter:
            return True
        session = self._live.session(item.session_id)
        return self._filter.matches(*texts, *(sessions.searched_text(session) if session else ()))
