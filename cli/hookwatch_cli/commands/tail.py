"""`hookwatch tail`: events as they happen."""

from __future__ import annotations

import os
import select
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from datetime import date
from difflib import get_close_matches
from functools import partial

import click

from hookwatch.claude.events import EVENTS
from hookwatch.client import Client, Stream
from hookwatch.errors import DaemonUnavailable
from hookwatch.events import Event, new_event_id
from hookwatch.output.text import one_line, short_id
from hookwatch_cli.shared.history_options import client_option
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.output import terminal_width, write, write_json
from hookwatch_cli.shared.problems import warn, warn_of_problems

RECONNECT_INTERVAL_S = 0.5


@click.command("tail")
@click.option(
    "--session", "-s", metavar="ID", help="Only this session; a prefix of its id is enough."
)
@click.option("--event", "-e", multiple=True, metavar="NAME", help="Only this event. Repeatable.")
@click.option("--tool", "-t", multiple=True, metavar="NAME", help="Only this tool. Repeatable.")
@client_option
@click.option(
    "--last",
    "-n",
    type=click.IntRange(0, 100_000),
    default=10,
    show_default=True,
    help="Begin with this many stored events.",
)
@click.option(
    "--follow/--no-follow", "-f", default=True, help="Keep printing new events (default)."
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line, with the payload.")
@socket_option
def command(
    session: str | None,
    event: tuple[str, ...],
    tool: tuple[str, ...],
    client: str | None,
    last: int,
    follow: bool,
    as_json: bool,
) -> None:
    """Print hook events as they happen, until Ctrl-C.

    \b
    Examples:
      hookwatch tail
      hookwatch tail --event PreToolUse --tool Bash --json
      hookwatch tail --last 100 --no-follow
    """
    if follow:
        _exit_when_pipe_closes()
    try:
        _warn_of_unknown(event)
        warn_of_problems(open_client().health())
        subscribe = partial(Client.events, session=session, event=event, tool=tool, client=client)
        for found in _events(subscribe, last, follow):
            if as_json:
                write_json(found)
            else:
                write([f"{_line(found)}\n"])
    except KeyboardInterrupt:
        return


def _exit_when_pipe_closes() -> None:
    """Exit when the pipe closes, or `hookwatch tail | head -1` would wait for another event."""

    def wait() -> None:
        watched = select.poll()
        watched.register(sys.stdout, 0)
        watched.poll()
        os._exit(0)

    if stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        threading.Thread(target=wait, daemon=True).start()


def _warn_of_unknown(names: tuple[str, ...]) -> None:
    """An unknown event name is only a warning, since a newer Claude Code may send it."""
    known = {name.lower(): name for name in EVENTS}
    for name in names:
        if name.lower() not in known:
            close = get_close_matches(name.lower(), known, n=1)
            hint = f" Did you mean {known[close[0]]}?" if close else ""
            warn("warning", f"hookwatch knows no event {name}.{hint}")


def _events(subscribe: Callable[..., Stream[Event]], last: int, follow: bool) -> Iterator[Event]:
    """If the daemon restarts, reconnect and continue after the last event seen."""
    # Our own clock is used only if no event was seen: a remote daemon's clock may differ.
    newest, begun = "", new_event_id(time.time_ns())
    stream = subscribe(open_client(), last=last, follow=follow)
    while True:
        try:
            for found in stream:
                newest = max(newest, found.id)
                yield found
            return
        except DaemonUnavailable as error:
            if not follow:
                raise
            click.echo(f"{error}; waiting for it to come back", err=True)
        while True:
            time.sleep(RECONNECT_INTERVAL_S)
            try:
                stream = subscribe(open_client(start=False), after=newest or begun)
                break
            except DaemonUnavailable:
                continue


def _line(event: Event) -> str:
    ts = event.ts.astimezone()
    start = "  ".join(
        (
            ts.strftime("%H:%M:%S" if ts.date() == date.today() else "%Y-%m-%d %H:%M:%S"),
            event.id,
            f"{short_id(event.session_id):8}",
            f"{one_line(event.event, 40) or '?':18}",
        )
    )
    room = (terminal_width() or 400) - len(start) - 2
    about = ": ".join(filter(None, (event.tool_name, event.summary)))
    return f"{start}  {one_line(about, max(room, 20))}".rstrip()
