"""The filter options of `report` and `search`."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

import click

from hookwatch.clients import CLAUDE_CODE
from hookwatch.errors import HookwatchError
from hookwatch.output.text import printable
from hookwatch.reports import parse_since

F = TypeVar("F", bound=Callable[..., Any])


def read_since(_ctx: click.Context, _param: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_since(text)
    except HookwatchError as error:
        raise click.BadParameter(str(error)) from None


def _project(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    if not text.strip():
        raise click.BadParameter("it is empty")
    path = os.path.expanduser(text)
    return os.path.abspath(path) if path.partition("/")[0] in ("", ".", "..") else path


def _client(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    if not (name := "-".join(text.lower().split())):
        raise click.BadParameter("it is empty")
    return CLAUDE_CODE if name == "claude" else name


client_option = click.option(
    "--client",
    callback=_client,
    metavar="NAME",
    help="Only this client, such as claude-code or codex.",
)


def history_options(command: F) -> F:
    options = (
        click.option(
            "--since",
            callback=read_since,
            metavar="WHEN",
            help="Such as 12h, 7d, 2w, today or 2026-03-01. By default, all of the history.",
        ),
        click.option(
            "--project",
            callback=_project,
            metavar="FOLDER",
            help="A project folder's name, or a path such as . for every project in or under it.",
        ),
        client_option,
        click.option(
            "--show-sql", is_flag=True, help="Print the query, ready for `hookwatch sql`."
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def report_no_results(
    what: str, since: datetime | None, project: str | None, client: str | None
) -> None:
    where = f" for the client {client}" if client else ""
    where += f" in the project {project}" if project else ""
    when = f" since {since:%Y-%m-%d %H:%M}" if since else ""
    hint = "" if where or when else " `hookwatch import` adds sessions from before the install."
    click.echo(printable(f"{what}{where}{when}.{hint}"), err=True)
