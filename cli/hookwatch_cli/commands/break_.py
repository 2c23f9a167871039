"""`hookwatch break`."""

from __future__ import annotations

import click

from hookwatch.output.text import count
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.prompts import checked_id


@click.command("break")
@click.argument("session", callback=checked_id)
@socket_option
def command(session: str) -> None:
    """End a session's Stop loops at their next Stop.

    The session stays open for your next prompt. SESSION is an id from `hookwatch status`; a unique
    prefix is enough. Needs `hookwatch install --control`.

    \b
    Examples:
      hookwatch break 62abc066
    """
    loops = open_client().break_loop(session)
    click.echo(f"Breaking {count(len(loops), 'Stop loop')}: the next Stop ends the turn.")
