"""Shared by `forget` and `prune`: preview what would be removed, confirm, and remove it."""

from __future__ import annotations

import sys
from collections.abc import Mapping

import click

from hookwatch.client import Client
from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.output.text import count, one_line
from hookwatch.protocol.decode import decode
from hookwatch.protocol.erasure import Erasure

PROJECTS_NAMED = 3

yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would be removed.")


def preview(client: Client, route: str, body: Mapping[str, object]) -> Erasure:
    return decode(Erasure, client.request("POST", route, {**body, "dry_run": True}).json())


def confirm_and_erase(
    client: Client, route: str, body: Mapping[str, object], planned: Erasure, *, yes: bool
) -> None:
    if not yes:
        if not sys.stdin.isatty():
            raise HookwatchError(f"this would remove {describe(planned)}; add --yes to go ahead")
        click.confirm(f"Remove {describe(planned)} for good?", abort=True, err=True)
    if sys.stderr.isatty():
        click.echo("Rewriting the database; new events wait in the spool…", err=True)
    try:
        done = decode(Erasure, client.request("POST", route, body, timeout=None).json())
    except DaemonUnavailable as error:
        reason = str(error).rstrip(".")
        raise HookwatchError(
            f"{reason}. Either everything was removed or nothing; run it again"
        ) from None
    except KeyboardInterrupt:
        raise HookwatchError(
            "stopped waiting; the daemon finishes a rewrite it has begun"
        ) from None
    click.echo(
        f"Removed {describe(done)}. The database went from "
        f"{_megabytes(done.bytes_before)} to {_megabytes(done.bytes_after)}."
    )
    for path in done.set_aside:
        click.echo(f"{path} was set aside as damaged and may still hold them; delete it.", err=True)


def describe(erasure: Erasure) -> str:
    what = f"{count(erasure.sessions, 'session')} and {count(erasure.events, 'hook event')}"
    if len(erasure.projects) > PROJECTS_NAMED:
        return f"{what} in {len(erasure.projects):,} projects"
    return f"{what} in {', '.join(map(one_line, erasure.projects))}" if erasure.projects else what


def _megabytes(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MB"
