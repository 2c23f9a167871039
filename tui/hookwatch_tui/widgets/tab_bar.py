"""The top line: the tabs, and counts of the sessions that need attention."""

from __future__ import annotations

from textual import events

from hookwatch.labels import count_labels
from hookwatch_tui.draw.lines import Line, spread, width_of
from hookwatch_tui.draw.sessions import MARKS
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.theme import ACCENT, BOLD, INFO, MUTED, PLAIN
from hookwatch_tui.widgets.canvas import Canvas

TABS = ("overview", "session", "events", "hooks", "history", "sql")
WIDTH_FOR_TITLES = 76
WIDTH_FOR_NAME = 104


def tab_title(tab: str) -> str:
    return "SQL" if tab == "sql" else tab.title()


class TabBar(Canvas):
    def __init__(self, current: str, live: LiveState) -> None:
        super().__init__(self._draw_tabs)
        self._current = current
        self._live = live
        self._ends: list[tuple[int, str]] = []

    async def on_click(self, event: events.Click) -> None:
        tab = next((tab for end, tab in self._ends if event.x < end), "overview")
        await self.app.run_action(f"go('{tab}')")

    def _draw_tabs(self, width: int) -> list[Line]:
        line: Line = (
            [(f" {self.app.title}  ", f"{BOLD} {ACCENT}")] if width >= WIDTH_FOR_NAME else []
        )
        self._ends = []
        for number, tab in enumerate(TABS, 1):
            if tab == self._current:
                line += [(" ", PLAIN)] if line and width < WIDTH_FOR_TITLES else []
                line.append((f" {number} {tab_title(tab)} ", f"{BOLD} reverse {INFO}"))
            else:
                title = f" {tab_title(tab)} " if width >= WIDTH_FOR_TITLES else ""
                line += [(f" {number}", INFO), (title, MUTED)]
            self._ends.append((width_of(line), tab))
        return [spread(line, self._counts(width - width_of(line)), width)]

    def _counts(self, room: int) -> Line:
        status = self._live.status
        if status is None or not self._live.connected:
            return []
        needs = [
            (MARKS[label][0], number, label, MARKS[label][1])
            for label, number in count_labels(status).items()
            if label not in ("working", "idle", "ended")
        ]
        worded = [(f" {mark} {n} {word} ", f"{BOLD} {look}") for mark, n, word, look in needs if n]
        bare = [(f" {mark} {n}", f"{BOLD} {look}") for mark, n, _, look in needs if n]
        return worded if width_of(worded) < room else [*bare, (" ", PLAIN)]
