"""`hookwatch dismiss`."""

from __future__ import annotations

import click

from hookwatch.output.text import one_line
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.prompts import checked_id


@click.command("dismiss")
@click.argument("typed_id", metavar="ID", callback=checked_id)
@socket_option
def command(typed_id: str) -> None:
    """Take a deferred call off the pending list.

    Its session can still be resumed. ID comes from `hookwatch status`; a unique prefix is enough.

    \b
    Examples:
      hookwatch dismiss 18f3a2c41b
    """
    client = open_client()
    permission = client.prompt(typed_id).permission
    client.dismiss(permission.id)
    click.echo(f"Dismissed {one_line(permission.summary or permission.id)}")
