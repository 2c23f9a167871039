"""`hookwatch jump`."""

from __future__ import annotations

import sys
from contextlib import suppress

import click

from hookwatch.errors import HookwatchError
from hookwatch.home.machine import runs_here
from hookwatch.labels import is_unseen
from hookwatch.output.text import printable
from hookwatch.rows import Session
from hookwatch.tmux.jump import jump_to
from hookwatch.tmux.server import literal, local_pane, own_server, tmux
from hookwatch_cli.shared.options import open_client, socket_option


@click.command("jump")
@socket_option
def command() -> None:
    """Go to the tmux pane that has waited longest.

    Sessions that wait for an answer come first, then those that have finished and that you
    haven't seen. A background session is attached in a new window.

    \b
    Examples:
      hookwatch jump
      tmux bind-key j run-shell "hookwatch jump"
    """
    client = open_client()
    queue = sorted(
        (row for row in client.status().sessions if row.state == "waiting" or is_unseen(row)),
        key=lambda row: (row.state != "waiting", row.state_since),
    )
    if not queue:
        _say("No session is waiting for you.")
        return
    # Skip sessions outside tmux. If there is no other, `jump_to` says what is wrong with the first.
    session = next(filter(_has_way_in, queue), queue[0])
    try:
        jump = jump_to(session, local=client.home is not None)
    except HookwatchError as error:
        _show_in_tmux(str(error))
        raise
    if is_unseen(session):
        client.mark_seen(session.session_id)
    if not jump.arrived:
        _say(jump.message)


def _has_way_in(session: Session) -> bool:
    return bool(local_pane(session)) or (session.background and runs_here(session))


def _say(text: str) -> None:
    _show_in_tmux(text)
    click.echo(printable(text), err=True)


def _show_in_tmux(text: str) -> None:
    """Under a key binding there is no terminal, so use tmux's status line."""
    if own_server() and not sys.stderr.isatty():
        # The message also goes through strftime, where `%` is special.
        message = literal(printable(f"hookwatch: {text}")).replace("%", "%%")
        with suppress(HookwatchError):
            tmux(own_server(), ["display-message", message])
