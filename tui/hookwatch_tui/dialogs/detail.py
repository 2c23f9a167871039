"""A dialog that shows one item in full, either formatted or as raw JSON."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import asdict, is_dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from hookwatch_tui.dialogs.dialog import Dialog
from hookwatch_tui.draw.code import json_page, json_text
from hookwatch_tui.draw.lines import Page
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.widgets.reader import Reader


class DetailDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("v", "toggle_raw", "raw JSON"),
        Binding("v", "toggle_formatted", "formatted"),
        Binding("c", "copy", "copy JSON"),
        Binding("q", "close", show=False),
    ]

    def __init__(
        self,
        state: AppState,
        heading: str,
        page: Page,
        raw: object,
        complete: Callable[[DetailDialog], Awaitable[None]] | None = None,
    ) -> None:
        """`complete` runs in the background, fetches the rest of the item and calls `update`."""
        super().__init__(state)
        self._title = heading
        self._page = page
        self._raw = raw
        self._complete = complete
        self._showing_raw = False
        self._reader = Reader()

    def compose_body(self) -> ComposeResult:
        yield self._reader

    def on_mount(self) -> None:
        self.update(self._page, self._raw)
        if complete := self._complete:
            self.run_job(lambda: complete(self))

    def update(self, page: Page, raw: object) -> None:
        self._page, self._raw = page, raw
        self.run_job(self._show, replaces="show")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != ("toggle_raw" if self._showing_raw else "toggle_formatted")

    def action_toggle_raw(self) -> None:
        self._showing_raw = not self._showing_raw
        self.update(self._page, self._raw)
        self.refresh_bindings()

    action_toggle_formatted = action_toggle_raw

    def action_copy(self) -> None:
        self.copy(json_text(self._plain_raw()), "the JSON")

    def _plain_raw(self) -> object:
        raw = self._raw
        return asdict(raw) if is_dataclass(raw) and not isinstance(raw, type) else raw

    async def _show(self) -> None:
        if self._showing_raw:
            page = await in_thread(json_page, self._plain_raw())
            self._reader.show(page, title=f"{self._title} · raw JSON", subject="raw")
        else:
            self._reader.show(self._page, title=self._title)
