"""`hookwatch send`."""

from __future__ import annotations

import os
import sys

import click

from hookwatch.errors import HookwatchError
from hookwatch.output.text import printable
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.prompts import checked_id


@click.command("send")
@click.argument("session", callback=checked_id)
@click.argument("text")
@click.option(
    "--wait",
    type=click.FloatRange(0, 86400),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for a busy session to take it. After that it stays queued.",
)
@socket_option
def command(session: str, text: str, wait: float) -> None:
    """Give a session its next prompt, whether it is idle or working.

    SESSION is an id from `hookwatch status`; a unique prefix is enough. With `-` as TEXT, the
    prompt is read from stdin. Needs `hookwatch install --control --mod`.

    \b
    Examples:
      hookwatch send 62abc066 "Now add a test for it"
      hookwatch send 62abc066 - < review.md
    """
    prompt = _decode(sys.stdin.buffer.read() if text == "-" else os.fsencode(text))
    try:
        delivery = open_client().send(session, prompt, wait=wait)
    except HookwatchError:
        if text == "-":
            # It may have come from a pipe, and exist nowhere else.
            click.echo(printable(prompt))
        raise
    if delivery.state == "delivered":
        click.echo(f"Delivered to {delivery.session_id[:8]}.")
    else:
        click.echo(
            f"Queued: {delivery.session_id[:8]} is busy, and takes it after its current step."
        )


def _decode(text: bytes) -> str:
    try:
        return text.decode("utf-8-sig").replace("\r\n", "\n").strip("\n")
    except UnicodeDecodeError:
        raise HookwatchError("the prompt is not UTF-8 text") from None
