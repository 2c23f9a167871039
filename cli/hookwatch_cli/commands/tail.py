"""`hookwatch tail`: events as they happen."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
import orjson

from hookwatch.errors import DaemonUnavailable
from hookwatch.text import one_line
from hookwatch_cli.options import open_client, socket_option
from hookwatch_cli.output import terminal_width, write

if TYPE_CHECKING:
    from hookwatch.events import Event

RECONNECT_INTERVAL_S = 0.5


@click.command("tail")
@click.option("--session", "-s", metavar="ID", help="Only this session; the id's start is enough.")
@click.option("--event", "-e", multiple=True, metavar="NAME", help="Only this event. Repeatable.")
@click.option("--tool", "-t", multiple=True, metavar="NAME", help="Only this tool. Repeatable.")
@click.option(
    "--last",
    "-n",
    type=click.IntRange(0, 100_000),
    default=10,
    show_default=True,
    help="Begin with this many stored events.",
)
@click.option("--follow/--no-follow", "-f", default=True, help="Go on with new events (default).")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line, with the payload.")
@socket_option
def command(
    session: str | None,
    event: tuple[str, ...],
    tool: tuple[str, ...],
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
    try:
        for found in _events(session, event, tool, last, follow):
            write([orjson.dumps(found).decode() if as_json else _line(found), "\n"])
    except KeyboardInterrupt:
        return


def _events(
    session: str | None, event: tuple[str, ...], tool: tuple[str, ...], last: int, follow: bool
) -> Iterator[Event]:
    """Across a restart of the daemon, it goes on where it was."""
    from hookwatch.events import new_event_id

    newest = new_event_id(time.time_ns())
    stream = open_client().events(session=session, event=event, tool=tool, last=last, follow=follow)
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
                client = open_client(start=False)
                stream = client.events(session=session, event=event, tool=tool, after=newest)
                break
            except DaemonUnavailable:
                continue


def _line(event: Event) -> str:
    start = "  ".join(
        (
            event.ts.astimezone().strftime("%H:%M:%S"),
            event.id,
            f"{one_line(event.session_id, 99)[:8]:8}",
            f"{one_line(event.event, 40) or '?':18}",
        )
    )
    room = (terminal_width() or 400) - len(start) - 2
    return f"{start}  {one_line(event.summary, max(room, 20))}".rstrip()
