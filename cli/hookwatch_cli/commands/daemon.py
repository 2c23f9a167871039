"""`hookwatch daemon`: rarely needed, since the daemon starts by itself."""

from __future__ import annotations

import os
from dataclasses import asdict
from datetime import UTC, datetime

import click

from hookwatch.errors import HookwatchError
from hookwatch.home import launch
from hookwatch.home.lock import daemon_pid
from hookwatch.home.paths import Home
from hookwatch.output.text import count, duration, printable
from hookwatch.protocol.transport import NotListening, unsaved_events
from hookwatch_cli.shared.options import open_client, refuse_socket, socket_option
from hookwatch_cli.shared.output import write_json
from hookwatch_cli.shared.problems import warn, warn_of_problems


@click.group("daemon")
def command() -> None:
    """Start, stop or inspect the daemon.

    Any command starts it, and so does the shim, except after `daemon stop`. Events that fire
    while it is stopped wait in the spool.

    \b
    Examples:
      hookwatch daemon status --json
      hookwatch daemon stop
    """


@command.command()
def start() -> None:
    """Start the daemon in the background, unless it is running."""
    refuse_socket()
    launch.allow_start(Home.locate())
    health = open_client().health()
    click.echo(f"The daemon is running (pid {health.pid}).", err=True)
    warn_of_problems(health)


_force_option = click.option(
    "--force", is_flag=True, help="Go ahead even if the disk is full and events would be lost."
)


def _stop(*, force: bool) -> bool:
    """Return whether a daemon was running."""
    refuse_socket()
    home = Home.locate()
    if unsaved := unsaved_events(home.socket):
        held = f"{count(unsaved, 'event')} that can't be written to {home.root}"
        if not force:
            raise HookwatchError(
                f"the daemon holds {held}. Free some disk space and it stores them; "
                "or add --force to lose them"
            )
        warn("warning", f"losing {held}")
    return launch.stop_daemon(home)


@command.command()
@_force_option
def stop(force: bool) -> None:
    """Stop the daemon until a command starts it again."""
    was_running = _stop(force=force)
    click.echo(
        "The daemon has stopped." if was_running else "The daemon was not running.", err=True
    )


@command.command()
@_force_option
@click.pass_context
def restart(ctx: click.Context, force: bool) -> None:
    """Stop the daemon and start it again. No event is lost."""
    _stop(force=force)
    ctx.invoke(start)


@command.command()
def run() -> None:
    """Run the daemon in the foreground, as a service manager would."""
    refuse_socket()
    home = Home.locate()
    if pid := daemon_pid(home):
        raise HookwatchError(f"the daemon is already running (pid {pid})")
    launch.allow_start(home)
    arguments = launch.daemon_command(home)
    os.execve(arguments[0], arguments, launch.daemon_environment(home))


@command.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@socket_option
@click.pass_context
def status(ctx: click.Context, as_json: bool) -> None:
    """Show whether the daemon is running, without starting it. Exits 1 if it isn't."""
    client = open_client(start=False)
    if client.home is not None:
        launch.wait_while_starting(client.home)
    try:
        health = client.health()
    except NotListening:
        if as_json:
            write_json({"running": False, "pid": None, "socket": printable(str(client.socket))})
        else:
            click.echo("The daemon is not running.")
        ctx.exit(1)
    if as_json:
        write_json({"running": True, **asdict(health)})
        return
    uptime = duration((datetime.now(UTC) - health.started_at).total_seconds())
    click.echo(
        printable(
            f"running   pid {health.pid}, version {health.version}, up {uptime}\n"
            f"home      {health.home}\n"
            f"socket    {health.socket}\n"
            f"control   {'on' if health.control else 'off'}\n"
            f"backlog   {count(health.backlog, 'event')}"
        )
    )
    warn_of_problems(health)
