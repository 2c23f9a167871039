"""`hookwatch status`: live sessions, prompts and loops, as tables, JSON or one line."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path

import click

from hookwatch.client import Client
from hookwatch.errors import DaemonUnavailable
from hookwatch.home.paths import Home
from hookwatch.labels import count_labels
from hookwatch.live import Status
from hookwatch.rows import Session
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.output import terminal_width, write, write_json
from hookwatch_cli.shared.problems import warn, warn_of_problems
from hookwatch_cli.shared.status_tables import status_tables

# A shell prompt must not hang on a frozen daemon.
SHORT_TIMEOUT_S = 0.5


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--short", is_flag=True, help="One line for a shell prompt or tmux. Never starts the daemon."
)
@socket_option
def command(as_json: bool, short: bool) -> None:
    """Show pending permissions, Stop loops and live sessions.

    \b
    Examples:
      hookwatch status
      hookwatch status --json | jq '.pending[].summary'
      tmux set -g status-right '#(hookwatch status --short)'
    """
    if short and as_json:
        raise click.UsageError("give --short or --json, not both.")
    if short:
        write([_short_line()])
        return
    client = open_client()
    status = client.status()
    if as_json:
        write_json(status)
    else:
        write(["\n".join(status_tables(status, _sessions(client, status), terminal_width()))])
    warn_of_problems(status.daemon)
    if client.home is not None and not client.home.shim.exists():
        _explain_missing_shim(client.home, idle=not status.sessions)


def _explain_missing_shim(home: Home, *, idle: bool) -> None:
    from hookwatch_shims.installer import installations

    found = [one for one in installations(home, Path.cwd(), everywhere=True) if one.current]
    if broken := next((one for one in found if not one.uses_http), None):
        scope = f" --scope {broken.scope}" if broken.scope in ("project", "local") else ""
        warn(
            "error",
            f"nothing is recorded: the hooks in {broken.path} run {home.shim}, which was deleted. "
            f"Run `hookwatch install{scope}`.",
        )
    elif idle and not found:
        click.echo("hookwatch is not installed: `hookwatch install` starts recording.", err=True)


def _short_line() -> str:
    try:
        status = open_client(start=False).status(settle=False, timeout=SHORT_TIMEOUT_S)
    except DaemonUnavailable:
        return ""
    parts = [f"{number} {label}" for label, number in count_labels(status).items()]
    if any(problem.severity == "error" for problem in status.daemon.problems):
        parts.insert(0, "not recording")
    return ", ".join(parts) + "\n" if parts else ""


def _sessions(client: Client, status: Status) -> dict[str, Session]:
    """The live sessions, and ended ones that have a deferred call pending or spent the most."""
    sessions = {row.session_id: row for row in status.sessions}
    named = {row.session_id for row in status.pending}
    named |= {spender.session_id for limit in status.limits for spender in limit.spenders}
    if ended := named - sessions.keys():
        columns = ", ".join(column.name for column in fields(Session))
        query = f"SELECT {columns} FROM sessions WHERE session_id IN (SELECT unnest(?))"
        sessions |= {row.session_id: Session(**dict(row)) for row in client.sql(query, [ended])}
    return sessions
