"""`hookwatch deny`."""

from __future__ import annotations

import click

from hookwatch.live import Decision
from hookwatch.output.text import one_line
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.prompts import checked_id, checked_text, require_answerable


@click.command("deny")
@click.argument("typed_id", metavar="ID", callback=checked_id)
@click.option(
    "-m", "--message", callback=checked_text, help="Tell the agent why, or what to do instead."
)
@socket_option
def command(typed_id: str, message: str | None) -> None:
    """Deny a call, a plan or a question.

    The agent reads the message and continues its turn. ID comes from `hookwatch status`;
    a unique prefix is enough. Needs `hookwatch install --control`.

    \b
    Examples:
      hookwatch deny 18f3a2c41b
      hookwatch deny 18f3a2c41b -m "Use the staging database."
    """
    client = open_client()
    prompt = client.prompt(typed_id)
    require_answerable(prompt)
    client.decide(prompt.permission.id, Decision("deny", message))
    click.echo(f"Denied {one_line(prompt.permission.summary or prompt.permission.id)}")
