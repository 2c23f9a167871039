"""The help dialog. It is built from the key bindings, so it can't get out of date."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.hints import CONTROL_IS_OFF, hint
from hookwatch_tui.draw.lines import BLANK, Page, Paragraph, prose
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.theme import ACCENT, BOLD, KEY, PLAIN
from hookwatch_tui.widgets.reader import Reader
from hookwatch_tui.widgets.scroller import Scroller
from hookwatch_tui.widgets.tab_bar import TABS, tab_title

MOUSE = (
    "Click a row, a tab or a key in the bottom line; double-click opens. Hold shift to select text."
)


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "close", show=False)]

    def __init__(
        self,
        state: AppState,
        tab: str,
        about: str,
        own_keys: Iterable[BindingType],
        common_keys: Iterable[BindingType],
    ) -> None:
        super().__init__(state)
        self._about = about
        self._sections = {tab: own_keys, "Everywhere": common_keys}

    def compose_body(self) -> ComposeResult:
        yield Reader()

    def on_mount(self) -> None:
        status = self.live.status
        control = (
            [Paragraph(hint(CONTROL_IS_OFF, PLAIN))] if status and not status.daemon.control else []
        )
        page = [
            Paragraph(hint(self._about, PLAIN)),
            *control,
            *(line for section in self._sections.items() for line in self._keys(*section)),
            _key(f"1 to {len(TABS)}", ", ".join(map(tab_title, TABS))),
            *self._keys("Moving", Scroller.BINDINGS),
            _key("enter", "open the selected row"),
            _key("tab", "next pane"),
            BLANK,
            *prose(MOUSE),
        ]
        self.query_one(Reader).show(page, title="Help")

    def _keys(self, title: str, bindings: Iterable[BindingType]) -> Page:
        meanings: dict[str, list[str]] = {}
        for binding in bindings:
            if isinstance(binding, Binding) and (words := binding.tooltip or binding.description):
                own = replace(binding, key_display=None)
                keys = map(self.app.get_key_display, Binding.make_bindings([own]))
                meanings.setdefault(" ".join(keys), []).append(words)
        keys_in_words = (_key(shown, "; ".join(uses)) for shown, uses in meanings.items())
        return [BLANK, *prose(title, f"{BOLD} {ACCENT}"), *keys_in_words]


def _key(shown: str, meaning: str) -> Paragraph:
    return Paragraph([(meaning, PLAIN)], (f"{shown:9} ", KEY))
