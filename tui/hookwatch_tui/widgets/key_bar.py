"""The keys that work right now, on one line. A click on one presses it."""

from __future__ import annotations

from collections.abc import Iterator

from textual import events
from textual.binding import Binding

from hookwatch_tui.draw.columns import NARROW
from hookwatch_tui.draw.lines import Line, width_of
from hookwatch_tui.keyboard import is_text
from hookwatch_tui.theme import KEY, MUTED
from hookwatch_tui.widgets.canvas import Canvas

# These work on every screen, so they are the first to be dropped when the line is too short.
COMMON_KEYS = ("slash", "colon")
# These stay when the line is too short for all.
LAST_KEYS = ("escape", "question_mark", "q")
CHARACTERS = {"slash": "/", "minus": "-", "plus": "+"}


class KeyBar(Canvas):
    def __init__(self) -> None:
        super().__init__(self._draw_keys)
        self._ends: list[tuple[int, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def on_click(self, event: events.Click) -> None:
        if key := next((key for end, key in self._ends if event.x < end), None):
            self.app.simulate_key(key)

    def _draw_keys(self, width: int) -> list[Line]:
        hints = {binding.key: self._hint(binding) for binding in self._bindings_shown()}
        last = [key for key in LAST_KEYS if key in hints]
        if width < NARROW:
            # In a side pane, the row's own keys matter more.
            last = last[:1]
        first = sorted((key for key in hints if key not in LAST_KEYS), key=COMMON_KEYS.__contains__)
        while first and sum(width_of(hints[key]) for key in first + last) > width + 2:
            first.pop()
        line: Line = []
        self._ends = []
        for key in first + last:
            line += hints[key]
            self._ends.append((width_of(line), key))
        return [line]

    def _bindings_shown(self) -> Iterator[Binding]:
        actions = set()
        for _, binding, _, _ in self.screen.active_bindings.values():
            typed = is_text(self.app, binding.key, CHARACTERS.get(binding.key))
            if binding.show and binding.action not in actions and not typed:
                actions.add(binding.action)
                yield binding

    def _hint(self, binding: Binding) -> Line:
        return [(self.app.get_key_display(binding), KEY), (f" {binding.description}  ", MUTED)]
