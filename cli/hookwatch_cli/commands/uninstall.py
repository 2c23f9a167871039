"""`hookwatch uninstall`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from hookwatch.claude.scopes import Scope
from hookwatch.clients import CODEX
from hookwatch.home.paths import Home
from hookwatch_cli.shared.installing import (
    client_option,
    dry_run_option,
    refuse_claude_options,
    scope_option,
    show,
)
from hookwatch_cli.shared.options import refuse_socket


@click.command("uninstall")
@client_option
@scope_option
@click.option(
    "--purge",
    is_flag=True,
    help="Uninstall from every scope and project, stop the daemon, and delete all history.",
)
@click.option("--yes", "-y", is_flag=True, help="In a terminal, don't ask before purging.")
@dry_run_option
def command(client: str, scope: Scope, purge: bool, yes: bool, dry_run: bool) -> None:
    """Remove hookwatch from Claude Code's settings or Codex's hooks.

    If nothing else has changed since the install, the file is restored byte for byte.

    \b
    Examples:
      hookwatch uninstall
      hookwatch uninstall --scope local
      hookwatch uninstall --client codex
      hookwatch uninstall --purge
    """
    from hookwatch_shims import installer

    refuse_socket()
    if client == CODEX:
        refuse_claude_options()
    home = Home.locate()
    if not purge:
        report = installer.uninstall(home, Path.cwd(), scope, client=client, dry_run=dry_run)
        show(report, dry_run=dry_run)
        return
    if not (yes or dry_run) and home.database.exists() and sys.stdin.isatty():
        click.confirm(f"Delete all recorded history in {home.root}?", abort=True, err=True)
    show(installer.purge(home, Path.cwd(), dry_run=dry_run), dry_run=dry_run)
