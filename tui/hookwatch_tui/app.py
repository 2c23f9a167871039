"""The dashboard: it holds the present, passes news to the screens, and moves between them."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import ClassVar, cast

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.command import Provider
from textual.dom import DOMNode
from textual.message import Message
from textual.screen import Screen
from textual.theme import Theme
from textual.worker import Worker

from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch.output.text import one_line, printable
from hookwatch.rows import Session
from hookwatch_tui.actions.first_run import FirstRun
from hookwatch_tui.draw.lines import Line, Page, prose, wrap
from hookwatch_tui.keyboard import Keyboard
from hookwatch_tui.machine import Machine
from hookwatch_tui.screens.tab_screen import TabScreen
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.connection import DaemonConnection
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.state.preferences import Preferences
from hookwatch_tui.state.totals import Totals
from hookwatch_tui.theme import BAD, DARK, GOOD, LIGHT, default_theme
from hookwatch_tui.widgets.base_screen import BaseScreen
from hookwatch_tui.widgets.tab_bar import TABS, tab_title

# News after a lull is drawn at once. A flood is drawn with pauses, which leave time for keys:
# this long, or on a slow machine this many times as long as the drawing took.
FRAME_S = 0.06
FRAME_PAUSE = 5
NOTICE_S = 4.0
MAX_NOTICE_LINES = 3


def _lazy_screen(tab: str) -> Callable[[], Screen[None]]:
    return lambda: getattr(import_module(f"hookwatch_tui.screens.{tab}"), f"{tab.title()}Screen")()


def _palette() -> type[Provider]:
    from hookwatch_tui.actions.palette import Commands

    return Commands


class Dashboard(App[None]):
    CSS_PATH: ClassVar = sorted(Path(__file__).with_name("styles").glob("*.tcss"))
    MODES: ClassVar = {tab: _lazy_screen(tab) for tab in TABS}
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
        Binding("T", "toggle_theme", "switch between light and dark", show=False),
        Binding("i", "install", "install hookwatch in Claude Code", show=False),
        Binding("I", "import_history", "import past transcripts", show=False),
        Binding("question_mark", "help", "help"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False),
    ]

    class NewsArrived(Message):
        pass

    def __init__(
        self,
        client: Client,
        memory: Preferences,
        machine: Machine | None = None,
        *,
        demo: bool = False,
        theme: str | None = None,
    ) -> None:
        """Without a `machine` the daemon is elsewhere, and nothing here speaks of its files."""
        # Textual's NO_COLOR filter removes the terminal's own colours, but only greys others.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.title = "hookwatch demo" if demo else "hookwatch"
        self.animation_level = "none"
        self.memory = memory
        self.machine = machine
        self.present = LiveState()
        self.keyboard = Keyboard(self)
        self.link = DaemonConnection(client, lambda: self.post_message(self.NewsArrived()))
        self.first_run = FirstRun(self, offers=not demo)
        # The session that the Session screen shows, and the moment in it to go to.
        self.session_id: str | None = None
        self.session_moment: datetime | None = None
        self._totals = Totals(self.link.client, self.present)
        self._trail: list[str] = []
        self._notice: Page = []
        self._notice_until = 0.0
        self._next_frame = 0.0
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        chosen = theme or os.environ.get("TEXTUAL_THEME") or memory.theme
        chosen = chosen if chosen and chosen in self.available_themes else default_theme()
        self.theme = self._first_theme = "ansi-dark" if self.no_color else chosen

    @property
    def view(self) -> TabScreen:
        return cast(TabScreen, self.screen_stack[0])

    def on_load(self) -> None:
        # From Python 3.12 on, Textual starts tasks eagerly, and then mounts a mode's first screen
        # before that is on any stack.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        self.link.open()
        self.set_interval(1, self._tick)
        self.theme_changed_signal.subscribe(self, self._remember_theme)

    def on_unmount(self) -> None:
        self.link.close()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded:
            self.app_focus = True
            if isinstance(event, events.MouseDown):
                self.keyboard.note_click(event)
            elif await self.keyboard.take(event):
                return
        await super().on_event(event)

    def on_dashboard_news_arrived(self) -> None:
        if (early := self._next_frame - time.monotonic()) > 0:
            self.set_timer(early, self._take_news)
        else:
            self._take_news()

    def _take_news(self) -> None:
        if not self._surfaces() or (news := self.link.take()) is None:
            return
        started, was_connected = time.monotonic(), self.present.connected
        self.present.absorb(news)
        for surface in self._surfaces():
            surface.take_news(news)
        if news.status is not None or news.outage is not None:
            self.redraw(lists=False)
        self._next_frame = started + max(FRAME_S, FRAME_PAUSE * (time.monotonic() - started))
        if self.present.connected and not was_connected:
            self.call_after_refresh(self._tick)
            self.call_after_refresh(self.first_run.look_around)

    def _tick(self) -> None:
        # News that came while a screen was being built is still waiting.
        self._take_news()
        if self._notice and time.monotonic() > self._notice_until:
            self._notice = []
        if self._totals.due:
            self.attempt(self._refresh_totals, replaces="totals")
        for surface in self._surfaces():
            surface.tick()
        self.redraw()

    async def _refresh_totals(self) -> None:
        await self._totals.refresh()
        self.redraw()

    def _surfaces(self) -> list[BaseScreen[object]]:
        if not self.is_running:
            return []
        return [top for top in self.screen_stack if isinstance(top, BaseScreen) and top.is_mounted]

    def redraw(self, *, lists: bool = True) -> None:
        for surface in self._surfaces():
            surface.redraw(lists=lists)

    def attempt(
        self,
        job: Callable[[], Awaitable[object]],
        *,
        replaces: str = "",
        owner: DOMNode | None = None,
    ) -> Worker[None]:
        """Run in the background, and tell the user of a failure. It ends the job it `replaces`."""

        async def run() -> None:
            try:
                await job()
            except HookwatchError as error:
                self.flash(str(error), BAD)
            except OSError as error:
                self.flash(": ".join(map(str, filter(None, [error.filename, error.strerror]))), BAD)
            except Exception:
                # On quitting, the screens go before the jobs that draw on them.
                if self.is_running:
                    raise

        return (owner or self).run_worker(
            run,
            group=replaces or "default",
            exclusive=bool(replaces),
        )

    def flash(self, text: str, style: str = GOOD) -> None:
        """Say what happened, in the status line, for longer the more there is to read."""
        mark = {GOOD: "✓ ", BAD: "✗ "}.get(style, "! ")
        self._notice = prose(one_line(text, 600), style, (mark, style))
        self._notice_until = time.monotonic() + NOTICE_S + len(text[:600]) / 40
        self.redraw(lists=False)

    def draw_notice(self, width: int) -> list[Line]:
        return wrap(self._notice, width)[:MAX_NOTICE_LINES]

    def copy(self, text: str, what: str | None = None) -> None:
        # What is copied gets pasted into a terminal, where an escape would be obeyed.
        self.copy_to_clipboard(printable(text))
        self.flash(f"Copied {what or text}")

    def jump(self, session: Session) -> None:
        from hookwatch_tui.actions import tmux

        async def run() -> None:
            self.flash(await in_thread(tmux.jump, session, local=self.machine is not None))
            self.mark_seen(session)

        self.attempt(run)

    def mark_seen(self, *sessions: Session) -> None:
        async def run() -> None:
            for session in sessions:
                if session.unseen:
                    await in_thread(self.link.client.mark_seen, session.session_id)

        self.attempt(run)

    async def open_session(self, session_id: str, moment: datetime | None = None) -> None:
        self.session_id, self.session_moment = session_id, moment
        if self.current_mode == "session":
            self.view.come_into_view()
        await self._switch("session")

    async def action_go(self, tab: str) -> None:
        if tab == "session" and (session := self.view.chosen_session()):
            self.session_id = session.session_id
        await self._switch(tab)

    async def go_back(self) -> None:
        await self.switch_mode(self._trail.pop() if self._trail else "overview")

    async def _switch(self, tab: str) -> None:
        if tab != self.current_mode:
            trail = [*self._trail, self.current_mode]
            self._trail = trail[: trail.index(tab)] if tab in trail else trail
            await self.switch_mode(tab)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("command_palette", "go"):
            # Not from under a dialog.
            return len(self._surfaces()) <= 1
        if action == "toggle_theme":
            return not self.no_color
        return self.machine is not None or action not in ("install", "import_history")

    def action_help(self) -> None:
        from hookwatch_tui.dialogs.help import HelpDialog

        self.push_screen(HelpDialog())

    def action_toggle_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def action_install(self) -> None:
        self.first_run.offer_install()

    def action_import_history(self) -> None:
        self.first_run.offer_import()

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != self._first_theme:
            self.memory.theme, self._first_theme = theme.name, ""
            self.memory.save()
