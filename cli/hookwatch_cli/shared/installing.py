"""The options and output that `install` and `uninstall` share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from hookwatch.claude.scopes import SCOPES
from hookwatch.clients import CLAUDE_CODE, TRAITS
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
client_option = click.option(
    "--client",
    type=click.Choice(list(TRAITS)),
    default=CLAUDE_CODE,
    show_default=True,
    help="Whose hooks: Claude Code's settings, or Codex's hooks.json.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def refuse_claude_options() -> None:
    """With `--client codex`, refuse the options that only Claude Code's settings have."""
    context = click.get_current_context()
    for option in context.command.params:
        given = context.get_parameter_source(option.name or "") == ParameterSource.COMMANDLINE
        if given and option.name not in ("client", "control", "dry_run", "yes"):
            raise click.UsageError(f"{option.opts[0]} can't be used with --client codex.")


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
