"""`hookwatch demo`."""

from __future__ import annotations

import shlex
import signal
import sys

import click

from hookwatch_cli.commands.tui import ENDING_SIGNALS, open_dashboard, require_terminal
from hookwatch_cli.shared.options import refuse_socket


@click.command("demo")
@click.option(
    "--no-dashboard",
    is_flag=True,
    help="Print the demo's home and play until Ctrl-C, to try commands from another terminal.",
)
def command(no_dashboard: bool) -> None:
    """Try the dashboard on scripted sessions.

    The sessions run through the real shim and daemon in a temporary home, which is removed
    afterwards. You can answer their prompts and break their loops. Claude Code isn't needed,
    and your own settings and history stay untouched.

    \b
    Examples:
      hookwatch demo
      hookwatch demo --no-dashboard
    """
    from hookwatch_cli.demo import running_demo

    refuse_socket()
    if not no_dashboard:
        require_terminal()
    for number in ENDING_SIGNALS:
        signal.signal(number, _exit_on_signal)
    click.echo("Setting up the demo…", err=True)
    with running_demo() as client:
        if not no_dashboard:
            open_dashboard(client, demo=True)
            return
        assert client.home is not None
        click.echo(f"export HOOKWATCH_HOME={shlex.quote(str(client.home.root))}")
        click.echo("Paste that into another terminal. Ctrl-C ends the demo.", err=True)
        while True:
            signal.pause()


def _exit_on_signal(number: int, _frame: object) -> None:
    # A second signal must not cut the clean-up short.
    for other in ENDING_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)
