"""The top line: the tabs, and counts of the sessions that need attention."""

from __future__ import annotations

from textual import events

from hookwatch.labels import count_labels
from hookwatch_tui.draw.lines import Line, spread, width_of
from hookwatch_tui.draw.sessions import MARKS
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.theme import ACCENT, BOLD, INFO, MUTED
from hookwatch_tui.widgets.canvas import Canvas

TABS = ("overview", "session", "events", "hooks", "history", "sql")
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
        """Use the longest form of the tabs that leaves room for the counts."""
        name: Line = [(f" {self.app.title}  ", f"{BOLD} {ACCENT}")] * (width >= WIDTH_FOR_NAME)
        worded, bare = self._counts(words=True), self._counts(words=False)
        for tabs in (
            {tab: self._tab(tab, titled=True) for tab in TABS},
            {tab: self._tab(tab, titled=False) for tab in TABS},
            {self._current: self._tab(self._current, titled=True)},
        ):
            line = name + [span for spans in tabs.values() for span in spans]
            if width_of(line) + width_of(bare) < width:
                break
        self._ends, end = [], width_of(name)
        for tab, spans in tabs.items():
            end += width_of(spans)
            self._ends.append((end, tab))
        return [spread(line, worded if end + width_of(worded) < width else bare, width)]

    def _tab(self, tab: str, *, titled: bool) -> Line:
        number = TABS.index(tab) + 1
        if tab == self._current:
            return [(f" {number} {tab_title(tab)} ", f"{BOLD} reverse {INFO}")]
        return [(f" {number} ", INFO), (f"{tab_title(tab)} " if titled else "", MUTED)]

    def _counts(self, *, words: bool) -> Line:
        status = self._live.status
        counts = count_labels(status) if status and self._live.connected else {}
        line: Line = []
        for label, number in counts.items():
            if label not in ("working", "idle", "ended"):
                mark, style = MARKS[label]
                text = f" {mark} {number} {label} " if words else f"{mark}{number} "
                line.append((text, f"{BOLD} {style}"))
        return line
