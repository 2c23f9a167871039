"""The top line: the tabs, and counts of the sessions that need attention."""

from __future__ import annotations

from textual import events

from hookwatch_tui.draw.lines import Line, spread, width_of
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.theme import ACCENT, BAD, BOLD, GOOD, INFO, MUTED, PLAIN, WARN
from hookwatch_tui.widgets.canvas import Canvas

TABS = ("overview", "session", "events", "hooks", "history", "sql")
ROOMY = 104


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
        roomy = width >= ROOMY
        line: Line = [(f" {self.app.title}  ", f"{BOLD} {ACCENT}")] if roomy else []
        self._ends = []
        for number, tab in enumerate(TABS, 1):
            if tab == self._current:
                line.append((f" {number} {tab_title(tab)} ", f"{BOLD} reverse {INFO}"))
            else:
                line += [(f" {number} ", INFO), (f"{tab_title(tab)} ", MUTED)]
            self._ends.append((width_of(line), tab))
        return [spread(line, self._needs(width - width_of(line)), width)]

    def _needs(self, room: int) -> Line:
        status = self._live.status
        if status is None or not self._live.connected:
            return []
        unseen = [row for row in status.sessions if row.state == "idle" and row.unseen]
        failed = sum(1 for row in unseen if row.error)
        needs = [
            ("◆", len(status.pending), "waiting", WARN),
            ("↻", len(status.loops), "looping", BAD),
            ("✗", failed, "failed", BAD),
            ("✓", len(unseen) - failed, "done", GOOD),
        ]
        worded = [(f" {mark} {n} {word} ", f"{BOLD} {look}") for mark, n, word, look in needs if n]
        bare = [(f" {mark} {n}", f"{BOLD} {look}") for mark, n, _, look in needs if n]
        return worded if width_of(worded) < room else [*bare, (" ", PLAIN)]
