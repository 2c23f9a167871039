"""`hookwatch install`."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import urlsplit

import click

from hookwatch.claude.scopes import Scope
from hookwatch.claude.version import Version, parse_version
from hookwatch.clients import CODEX
from hookwatch.errors import HookwatchError
from hookwatch.home.http_hooks import ROUTE, Address
from hookwatch.home.paths import Home
from hookwatch_cli.shared.installing import (
    client_option,
    dry_run_option,
    refuse_claude_options,
    scope_option,
    show,
)
from hookwatch_cli.shared.options import refuse_socket


def _version(_: click.Context, __: click.Parameter, text: str | None) -> Version | None:
    version = parse_version(text or "")
    if text is not None and version is None:
        raise click.BadParameter(f"{text!r} is not a version such as 2.1.235")
    return version


def _address(_: click.Context, __: click.Parameter, text: str | None) -> Address | None:
    try:
        return None if text is None else Address.parse(text)
    except HookwatchError as error:
        raise click.BadParameter(str(error)) from None


def _url(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    try:
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            prefix = parts.path.rstrip("/").removesuffix(ROUTE)
            return f"{parts.scheme}://{parts.netloc}{prefix}{ROUTE}"
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is not a URL such as http://localhost:24680")


@click.command("install")
@client_option
@scope_option
@click.option(
    "--control/--no-control",
    default=None,
    help="Let hookwatch answer prompts and break Stop loops when you tell it to.",
)
@click.option(
    "--mod/--no-mod",
    default=None,
    help="Add a Claude Code mod that times every hook, reads plan limits and enables `send`.",
)
@click.option(
    "--client-version",
    metavar="V",
    callback=_version,
    help="Claude Code's version, if `claude --version` can't tell.",
)
@click.option(
    "--include", metavar="EVENT", multiple=True, help="Also record this event: MessageDisplay."
)
@click.option(
    "--watch-file",
    "watch_files",
    metavar="NAME",
    multiple=True,
    help="Record FileChanged for this file in each session's folder.",
)
@click.option("--http/--no-http", default=None, help="Use http hooks, where the shim can't run.")
@click.option(
    "--http-listen",
    metavar="[IP:]PORT",
    callback=_address,
    help="Where the daemon listens for http hooks.  [default: 127.0.0.1:24680]",
)
@click.option(
    "--http-url",
    metavar="URL",
    callback=_url,
    help="The URL at which Claude Code reaches that listener, if it differs.",
)
@dry_run_option
def command(
    client: str,
    scope: Scope,
    control: bool | None,
    mod: bool | None,
    client_version: Version | None,
    include: tuple[str, ...],
    watch_files: tuple[str, ...],
    http: bool | None,
    http_listen: Address | None,
    http_url: str | None,
    dry_run: bool,
) -> None:
    """Add hookwatch to Claude Code's settings or Codex's hooks.

    Your own hooks and formatting stay as they are, and the file is backed up first. Run it again
    after upgrading Claude Code: it keeps your earlier choices.

    \b
    Examples:
      hookwatch install
      hookwatch install --control --mod
      hookwatch install --client codex
      hookwatch install --scope local --watch-file .envrc --dry-run
    """
    from hookwatch_doctor.checks.double_install import check_double_install
    from hookwatch_doctor.settings.discovery import discover
    from hookwatch_shims.installer import Options, install, install_for_codex

    refuse_socket()
    if client == CODEX:
        refuse_claude_options()
        show(install_for_codex(Home.locate(), control=control, dry_run=dry_run), dry_run=dry_run)
        return
    if (http_listen or http_url) and not http:
        raise click.UsageError("--http-listen and --http-url need --http.")
    if http and control:
        raise click.UsageError("--control needs the shim; http hooks only watch.")
    options = Options(
        scope,
        control,
        client_version,
        include,
        watch_files,
        http,
        http_listen,
        http_url,
        dry_run,
        mod,
    )
    report = install(Home.locate(), Path.cwd(), options)
    doubles = check_double_install(discover(Path.cwd(), client_version))
    report.warnings += (f"{finding.message} {finding.fix}" for finding in doubles)
    show(report, dry_run=dry_run)
