"""`hookwatch tui`."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import time

import click

from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch_cli.shared.options import open_client, socket_option

PREFERENCES_FILE = "dashboard.json"
TERMINAL_CHECK_S = 1
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command("tui")
@click.option(
    "--theme",
    type=click.Choice(("dark", "light")),
    help="Colours for this run. In the dashboard, T switches and remembers them.",
)
@socket_option
def command(theme: str | None) -> None:
    """Open the dashboard.

    It shows who is waiting for you, what is looping and what that costs. Press ? for its keys.

    \b
    Examples:
      hookwatch tui
      hookwatch tui --theme light
      hookwatch tui --socket /tmp/build-server.sock
    """
    require_terminal()
    open_dashboard(open_client(), theme=theme and f"hookwatch-{theme}")


def require_terminal() -> None:
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise HookwatchError(
            "the dashboard needs a terminal; scripts can use `hookwatch status` or `tail`"
        )


def open_dashboard(client: Client, *, demo: bool = False, theme: str | None = None) -> None:
    """Return when the user quits."""
    # Loading Textual makes many objects and little garbage; collecting it slows the first paint.
    gc.set_threshold(50_000)
    import asyncio

    from hookwatch_tui.app import Dashboard
    from hookwatch_tui.state.preferences import Preferences

    preferences = Preferences((client.home or Home.locate()).root / PREFERENCES_FILE)
    dashboard = Dashboard(client, preferences, demo=demo, theme=theme)
    loop = asyncio.new_event_loop()
    # Exit the way `q` does, which restores the terminal.
    for number in ENDING_SIGNALS:
        loop.add_signal_handler(number, dashboard.exit, None, 128 + number)
    threading.Thread(target=_exit_with_terminal, daemon=True).start()
    dashboard.run(loop=loop)
    for number in ENDING_SIGNALS:
        loop.remove_signal_handler(number)
    if dashboard.return_code:
        sys.exit(dashboard.return_code)


def _exit_with_terminal() -> None:
    """End the process when the terminal closes, since Textual would then spin at 100% CPU.

    SIGHUP may never come, and a normal exit can hang on output that nobody reads any more.
    """
    while os.isatty(0):
        time.sleep(TERMINAL_CHECK_S)
    os._exit(128 + signal.SIGHUP)
