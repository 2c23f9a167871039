"""The Textual app: it applies the daemon's updates, and switches between the screens."""

from __future__ import annotations

import asyncio
import os
import time
from dataclasses import asdict
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import ClassVar, cast

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.command import Provider
from textual.message import Message
from textual.theme import Theme

from hookwatch.client import Client
from hookwatch.output.text import one_line, printable, short_id
from hookwatch_tui.actions.first_run import FirstRun
from hookwatch_tui.draw.limits import limits_page
from hookwatch_tui.keyboard import InputQueue
from hookwatch_tui.messages import Copy, Flash, GoBack, OpenEvents, OpenSession, Reload
from hookwatch_tui.screens.tab_screen import TabScreen
from hookwatch_tui.state.app_state import AppState, StatusMessage
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.connection import DaemonConnection
from hookwatch_tui.state.local_machine import LocalMachine
from hookwatch_tui.state.preferences import Preferences
from hookwatch_tui.state.totals import Totals
from hookwatch_tui.theme import DARK, LIGHT, default_theme
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.jobs import run_job
from hookwatch_tui.widgets.tab_bar import TABS, tab_title

# Redraws are throttled, to leave time for keys when events come fast. The next one waits FRAME_S,
# or on a slow machine FRAME_PAUSE times as long as the last one took.
FRAME_S = 0.06
FRAME_PAUSE = 5
NOTICE_S = 4.0


def _make_screen(tab: str, state: AppState) -> TabScreen:
    module = import_module(f"hookwatch_tui.screens.{tab}")
    return cast(TabScreen, getattr(module, f"{tab.title()}Screen")(state))


def _palette() -> type[Provider]:
    from hookwatch_tui.actions.palette import PaletteCommands

    return PaletteCommands


class Dashboard(App[None]):
    CSS_PATH: ClassVar = sorted(Path(__file__).with_name("styles").glob("*.tcss"))
    DEFAULT_MODE = "overview"
    COMMANDS: ClassVar = {_palette}
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(
                str(number), f"go('{tab}')", f"go to {tab_title(tab)}", show=False, priority=True
            )
            for number, tab in enumerate(TABS, 1)
        ),
        Binding("colon,ctrl+p", "command_palette", "commands", tooltip="open the command palette"),
        Binding("L", "limits", "show the plan's limits, and who spent most", show=False),
        Binding("T", "toggle_theme", "switch between light and dark", show=False),
        Binding("i", "install", "install hookwatch in Claude Code", show=False),
        Binding("I", "import_history", "import past transcripts", show=False),
        Binding("question_mark", "help", "help"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False),
    ]

    class UpdateArrived(Message):
        pass

    def __init__(
        self,
        client: Client,
        preferences: Preferences,
        *,
        demo: bool = False,
        theme: str | None = None,
    ) -> None:
        # Textual's NO_COLOR filter removes the terminal's own colours, but only greys others.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.title = "hookwatch demo" if demo else "hookwatch"
        self.animation_level = "none"
        connection = DaemonConnection(client, lambda: self.post_message(self.UpdateArrived()))
        machine = LocalMachine(client.home) if client.home else None
        self.state = AppState(connection, preferences, machine)
        for tab in TABS:
            self.add_mode(tab, partial(_make_screen, tab, self.state))
        self.input_queue = InputQueue(self, self.state, super().on_event)
        self._first_run = FirstRun(self, self.state, offers=not demo)
        self._totals = Totals(connection.client, self.state.live)
        self._previous_tabs: list[str] = []
        self._next_frame = 0.0
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        chosen = theme or os.environ.get("TEXTUAL_THEME") or preferences.theme
        chosen = chosen if chosen and chosen in self.available_themes else default_theme()
        self.theme = self._first_theme = "ansi-dark" if self.no_color else chosen

    @property
    def tab_screen(self) -> TabScreen:
        return cast(TabScreen, self.screen_stack[0])

    def on_load(self) -> None:
        # From Python 3.12 on, Textual starts tasks eagerly, and then mounts a mode's first screen
        # before that is on any stack.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        self.state.connection.open()
        self.run_worker(self.input_queue.run())
        self.set_interval(1, self._tick)
        self.theme_changed_signal.subscribe(self, self._remember_theme)

    def on_unmount(self) -> None:
        self.state.connection.close()

    async def on_event(self, event: events.Event) -> None:
        if not self.input_queue.accept(event):
            await super().on_event(event)

    def on_dashboard_update_arrived(self) -> None:
        if (early := self._next_frame - time.monotonic()) > 0:
            self.set_timer(early, self._apply_update)
        else:
            self._apply_update()

    def _apply_update(self) -> None:
        live = self.state.live
        if not self._open_screens() or (update := self.state.connection.take()) is None:
            return
        started, was_connected = time.monotonic(), live.connected
        live.apply(update)
        for screen in self._open_screens():
            screen.handle_update(update)
        if update.status is not None or update.outage is not None:
            self._redraw(lists=False)
        self._next_frame = started + max(FRAME_S, FRAME_PAUSE * (time.monotonic() - started))
        if live.connected and not was_connected:
            self.call_after_refresh(self._tick)
            self.call_after_refresh(self._first_run.check_once)

    def _tick(self) -> None:
        # An update that came while no screen was mounted is still queued.
        self._apply_update()
        if self.state.notice and time.monotonic() > self.state.notice.expires:
            self.state.notice = None
        if self._totals.due:
            run_job(self, self._refresh_totals, replaces="totals")
        for screen in self._open_screens():
            screen.tick()
        self._redraw()

    async def _refresh_totals(self) -> None:
        await self._totals.refresh()
        self._redraw()

    def _open_screens(self) -> list[BaseScreen[object]]:
        if not self.is_running:
            return []
        return [top for top in self.screen_stack if isinstance(top, BaseScreen) and top.is_mounted]

    def _redraw(self, *, lists: bool = True) -> None:
        for screen in self._open_screens():
            screen.redraw(lists=lists)

    def on_flash(self, flash: Flash) -> None:
        text = one_line(flash.text, 600)
        # A longer text stays longer.
        self.state.notice = StatusMessage(
            text, flash.style, time.monotonic() + NOTICE_S + len(text) / 40
        )
        self._redraw(lists=False)

    def on_copy(self, copy: Copy) -> None:
        from hookwatch_tui.actions.clipboard import copy_text

        async def run() -> None:
            self.post_message(await in_thread(copy_text, text, copy.label or text))

        # The text may be pasted into a terminal, which would obey its escape sequences.
        text = printable(copy.text)
        self.copy_to_clipboard(text)
        run_job(self, run)

    def on_reload(self, _: Reload) -> None:
        # A job can post this just as the app quits, when no screen is left.
        if self._open_screens():
            self.tab_screen.reload()

    async def on_open_session(self, target: OpenSession) -> None:
        self.state.session_id, self.state.session_moment = target.session_id, target.moment
        if self.current_mode == "session":
            self.tab_screen.activate()
        await self._switch("session")

    async def on_open_events(self, target: OpenEvents) -> None:
        await self._switch("events")
        await self.tab_screen.set_filter(f"session:{short_id(target.session_id)}")

    async def on_go_back(self, _: GoBack) -> None:
        await self.switch_mode(self._previous_tabs.pop() if self._previous_tabs else "overview")

    async def action_go(self, tab: str) -> None:
        if tab == "session" and (session := self.tab_screen.selected_session()):
            self.state.session_id = session.session_id
        await self._switch(tab)

    async def _switch(self, tab: str) -> None:
        if tab != self.current_mode:
            visited = [*self._previous_tabs, self.current_mode]
            self._previous_tabs = visited[: visited.index(tab)] if tab in visited else visited
            await self.switch_mode(tab)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("command_palette", "go"):
            # Not while a dialog is open.
            return len(self._open_screens()) <= 1
        if action == "limits":
            return bool(self.state.live.status and self.state.live.status.limits)
        if action == "toggle_theme":
            return not self.no_color
        return self.state.machine is not None or action not in ("install", "import_history")

    def action_help(self) -> None:
        from hookwatch_tui.dialogs.help import HelpDialog

        screen = self.tab_screen
        own = [key for key in screen.BINDINGS if key not in TabScreen.BINDINGS]
        common = [*TabScreen.BINDINGS, *self.BINDINGS[len(TABS) :]]
        self.push_screen(HelpDialog(self.state, tab_title(screen.TAB), screen.ABOUT, own, common))

    def action_limits(self) -> None:
        from hookwatch_tui.dialogs.detail import DetailDialog

        if status := self.state.live.status:
            page, raw = (
                limits_page(status.limits, self.state.live),
                list(map(asdict, status.limits)),
            )
            self.push_screen(DetailDialog(self.state, "Plan limits", page, raw))

    def action_toggle_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def action_install(self) -> None:
        self._first_run.offer_install()

    def action_import_history(self) -> None:
        self._first_run.offer_import()

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != self._first_theme:
            self.state.preferences.theme, self._first_theme = theme.name, ""
            self.state.preferences.save()
