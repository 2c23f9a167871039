"""`hookwatch prune`."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

import click

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch.output.text import count
from hookwatch.reports import parse_since
from hookwatch_cli.shared.erasing import (
    confirm_and_erase,
    describe,
    dry_run_option,
    preview,
    yes_option,
)
from hookwatch_cli.shared.options import open_client, refuse_socket

ROUTE = "/v1/prune"


def _cutoff(_ctx: click.Context, _param: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    if re.fullmatch(r"[\d.\s]+m", text.strip().lower()):
        raise click.BadParameter("m could be minutes or months; write 6min or 180d")
    try:
        cutoff = parse_since(text)
    except HookwatchError as error:
        raise click.BadParameter(str(error)) from None
    if cutoff > datetime.now().astimezone():
        raise click.BadParameter(f"{text} is in the future")
    return cutoff


@click.command("prune")
@click.option(
    "--older-than",
    "--before",
    "before",
    callback=_cutoff,
    metavar="WHEN",
    help="Such as 90d, 2w or 2026-03-01. By default, retention.days from config.toml.",
)
@dry_run_option
@yes_option
def command(before: datetime | None, dry_run: bool, yes: bool) -> None:
    """Remove old sessions and free their disk space.

    A session is removed as a whole, if it has ended and its last activity is that old. No import
    brings it back.

    \b
    Examples:
      hookwatch prune --older-than 90d
      hookwatch prune --before 2026-01-01 --dry-run
    """
    refuse_socket()
    before = before or _end_of_retention()
    body = {"before": before.isoformat()}
    client = open_client()
    planned = preview(client, ROUTE, body)
    if planned.live:
        click.echo(f"Keeping {count(planned.live, 'old session')} still running.", err=True)
    if planned.is_empty:
        click.echo(f"Nothing to remove: no session ended before {before:%Y-%m-%d %H:%M}.")
    elif dry_run:
        click.echo(f"Would remove {describe(planned)}.")
    else:
        confirm_and_erase(client, ROUTE, body, planned, yes=yes)


def _end_of_retention() -> datetime:
    from hookwatch.home.config import load_config

    if (days := load_config(Home.locate()).retention.days) is None:
        raise click.UsageError("Give --older-than, or set retention.days in config.toml.")
    return datetime.now().astimezone() - timedelta(days=days)
