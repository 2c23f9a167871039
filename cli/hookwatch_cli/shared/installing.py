"""What `install` and `uninstall` share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hookwatch.claude.scopes import SCOPES
from hookwatch.output.text import printable

if TYPE_CHECKING:
    from hookwatch_shims.installer import Report

scope_option = click.option(
    "--scope",
    type=click.Choice(SCOPES),
    default="user",
    show_default=True,
    help="Whose settings: yours everywhere, this project's shared ones, or yours in this project.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show(report: Report, *, dry_run: bool) -> None:
    """The result goes to stdout: in a dry run, that is the diff alone."""
    if dry_run:
        for line in report.diff.split("\n")[:-1]:
            click.secho(printable(line.removesuffix("\r")), fg=_DIFF_COLOURS.get(line[:1]))
    for line in report.lines:
        click.echo(printable(line), err=dry_run)
    for warning in report.warnings:
        click.echo(f"{click.style('Warning:', fg='yellow')} {printable(warning)}", err=True)
    if report.next_steps:
        click.echo("\nNext:", err=True)
    for step in report.next_steps:
        click.echo(f"  {printable(step)}", err=True)
