"""The frame that all six screens share, with the keys that mean the same on each."""

from __future__ import annotations

import time
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widget import Widget
from textual.widgets import Input, Static
from textual.worker import Worker

from hookwatch.errors import DaemonUnavailable
from hookwatch_tui.actions.session_keys import SessionKeysScreen
from hookwatch_tui.draw.hints import LOADING, UNREACHABLE
from hookwatch_tui.draw.lines import Line, Page, wrap
from hookwatch_tui.draw.status import notice_lines, problem_banner, setup_banner, status_line
from hookwatch_tui.messages import GoBack
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.filtering import Filter
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.key_bar import KeyBar
from hookwatch_tui.widgets.tab_bar import TabBar

MAX_BANNER_LINES = 4
# A filter that needs a query waits this long for the next letter.
TYPING_PAUSE_S = 0.25

BACK = Binding("escape", "back", "back", tooltip="clear the filter, or go back")
PERIOD_KEYS = [
    Binding(
        "plus,equals_sign", "period(1)", "period", key_display="+/-", tooltip="look further back"
    ),
    Binding("minus", "period(-1)", "look back less far", show=False),
]


class TabScreen(SessionKeysScreen):
    TAB: ClassVar[str]
    ABOUT: ClassVar[str]
    FILTER_HINT: ClassVar[str] = "words to find; !word leaves out"
    # The least time between two calls of `load`. None: it runs only when the screen is opened.
    RELOAD_S: ClassVar[float | None] = None

    AUTO_FOCUS = "RowList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "filter"),
        BACK,
        Binding("r", "refresh", "refresh", show=False, tooltip="load again, or reconnect"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.filter = Filter()
        self.filter_text = ""
        self.loaded = False
        self._filter_bar = Horizontal(id="filter")
        self._filter_box: Input | None = None
        self._focus_before_filter: Widget | None = None
        self._loading: Worker[None] | None = None
        self._loaded_revision = -1
        self._next_load = 0.0

    @property
    def typing(self) -> bool:
        return self._filter_box is not None and self.focused is self._filter_box

    @property
    def until_loaded(self) -> Page:
        return LOADING if self.live.outage is None else UNREACHABLE

    def compose(self) -> ComposeResult:
        yield TabBar(self.TAB, self.live)
        yield Canvas(self._draw_banner, id="banner")
        with Vertical(id="body"):
            yield from self.compose_body()
        yield self._filter_bar
        yield Canvas(self._draw_status, id="status")
        yield KeyBar()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def populate(self) -> None:
        """Rebuild the widgets from the data at hand, applying the filter."""

    async def load(self) -> None:
        """Query the daemon for the data that the live stream doesn't include."""

    def filter_changed(self) -> None:
        self.populate()

    def on_mount(self) -> None:
        self.set_focus(self.query(self.AUTO_FOCUS).first())

    def on_resize(self) -> None:
        self.call_after_refresh(self.populate)

    def on_screen_resume(self) -> None:
        self.activate()

    def activate(self) -> None:
        self.populate()
        self.redraw()
        self.call_after_refresh(self.tick)

    def tick(self) -> None:
        busy = self._loading is not None and not self._loading.is_finished
        stale = self.RELOAD_S is not None and self._loaded_revision != self.live.revision
        due = not self.loaded or (stale and time.monotonic() >= self._next_load)
        if due and not busy and self.live.connected:
            self.reload()
        elif not self.loaded and self.live.outage is not None:
            self.populate()

    def reload(self) -> None:
        self._loading = self.run_job(self._timed_load, replaces="load")

    async def _timed_load(self) -> None:
        revision, started = self.live.revision, time.monotonic()
        try:
            await self.load()
        except DaemonUnavailable:
            # The banner shows the outage, and `tick` retries once the daemon is back.
            self.loaded = False
            return
        except Exception:
            self.loaded = True
            raise
        self.loaded, self._loaded_revision = True, revision
        # Wait ten times as long as the query took, so that a large history can't hog the daemon.
        self._next_load = started + max(self.RELOAD_S or 0, 10 * (time.monotonic() - started))
        self.populate()
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            return self.TAB != "overview" or self._filter_bar.display
        return super().check_action(action, parameters)

    def action_refresh(self) -> None:
        if self.live.connected:
            self.reload()
        else:
            self.state.connection.reconnect()

    async def action_back(self) -> None:
        if self._filter_bar.display:
            await self.set_filter("")
        else:
            self.app.post_message(GoBack())

    async def action_filter(self) -> None:
        box = await self._open_filter()
        self._focus_before_filter = self.focused
        self.set_focus(box)

    async def set_filter(self, text: str) -> None:
        box = await self._open_filter()
        self._leave_filter_box()
        self._filter_bar.display = bool(text)
        box.value = text
        self._apply_filter(text)
        self.refresh_bindings()

    @on(Input.Changed, "#filter Input")
    def _filter_typed(self, event: Input.Changed) -> None:
        self._apply_filter(event.input.value)

    @on(Input.Submitted, "#filter Input")
    async def _filter_entered(self, event: Input.Submitted) -> None:
        await self.set_filter(event.value.strip())

    async def _open_filter(self) -> Input:
        if self._filter_box is None:
            self._filter_box = Input(
                placeholder=self.FILTER_HINT, compact=True, select_on_focus=False
            )
            self._filter_box.cursor_blink = False
            await self._filter_bar.mount(Static("/"), self._filter_box)
        self._filter_bar.display = True
        return self._filter_box

    def _leave_filter_box(self) -> None:
        if self.typing:
            self.set_focus(self._focus_before_filter or self.query(self.AUTO_FOCUS).first())

    def _apply_filter(self, text: str) -> None:
        if (text := text.strip()) != self.filter_text:
            self.filter_text, self.filter = text, Filter.parse(text)
            self.filter_changed()

    def _draw_banner(self, width: int) -> list[Line]:
        page = problem_banner(self.live) or setup_banner(self.state, self.TAB)
        return wrap(page, width)[:MAX_BANNER_LINES]

    def _draw_status(self, width: int) -> list[Line]:
        remote = self.client.home is None
        return notice_lines(self.state.notice, width) or [status_line(self.live, remote, width)]
