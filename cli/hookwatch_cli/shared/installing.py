"""The options and output that `install` and `uninstall` share."""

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
    help="Which settings: yours for all projects, this project's shared ones, or its local ones.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show(report: Report, *, dry_run: bool) -> None:
    """In a dry run only the diff goes to stdout, so that it can be piped."""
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
