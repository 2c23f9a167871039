"""`hookwatch forget`."""

from __future__ import annotations

import os

import click

from hookwatch.output.text import count
from hookwatch_cli.shared.erasing import (
    confirm_and_erase,
    describe,
    dry_run_option,
    preview,
    yes_option,
)
from hookwatch_cli.shared.options import open_client, refuse_socket

ROUTE = "/v1/forget"


@click.command("forget")
@click.argument("targets", nargs=-1, metavar="[SESSION]...")
@click.option("--session", "sessions", multiple=True, hidden=True)
@click.option(
    "--project",
    "projects",
    multiple=True,
    metavar="FOLDER",
    help="Every session that was ever in this folder, below it, or in one of its worktrees.",
)
@dry_run_option
@yes_option
def command(
    targets: tuple[str, ...],
    sessions: tuple[str, ...],
    projects: tuple[str, ...],
    dry_run: bool,
    yes: bool,
) -> None:
    """Permanently erase a session or a project.

    No import brings it back. SESSION is an id, or a unique prefix of one. Claude Code's own
    transcripts and your exports stay. To stop recording a project's future sessions, list it
    under privacy.exclude in config.toml.

    \b
    Examples:
      hookwatch forget 7b86fcd6
      hookwatch forget --project ~/clients/acme
      hookwatch forget --project . --dry-run
    """
    refuse_socket()
    named = (*targets, *sessions, *projects)
    if not named:
        raise click.UsageError("Name a session, or a folder with --project.")
    if not all(name.strip() and name.isprintable() for name in named):
        raise click.UsageError("A session or folder is empty or not printable text.")
    folders = [target for target in targets if "/" in target or target in (".", "..")]
    body = {
        "sessions": [name.strip() for name in (*targets, *sessions) if name not in folders],
        "projects": [os.path.abspath(os.path.expanduser(path)) for path in (*projects, *folders)],
    }
    client = open_client()
    planned = preview(client, ROUTE, body)
    if planned.is_empty:
        click.echo("Already forgotten.")
        return
    if planned.live:
        running = count(planned.live, "running session")
        click.echo(f"This includes {running}, which will no longer be recorded.", err=True)
    if dry_run:
        click.echo(f"Would remove {describe(planned)}.")
    else:
        confirm_and_erase(client, ROUTE, body, planned, yes=yes)
