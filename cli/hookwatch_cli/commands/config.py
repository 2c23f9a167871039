"""`hookwatch config`."""

from __future__ import annotations

import json

import click

from hookwatch.home.paths import Home
from hookwatch.output.text import printable
from hookwatch_cli.shared.options import refuse_socket
from hookwatch_cli.shared.problems import warn

# Sources are aligned in a column. A line longer than this doesn't widen it.
WIDEST_COLUMN = 72


@click.command("config")
@click.option("--json", "as_json", is_flag=True, help="An object of {value, source} by name.")
@click.option("--path", is_flag=True, help="Print only where config.toml is, or would be.")
def command(as_json: bool, path: bool) -> None:
    """Show the current settings and where each came from.

    It also checks config.toml, and exits 1 if there is a mistake in it. The daemon reloads the
    file when it changes. Alert URLs are shown without their credentials.

    \b
    Examples:
      hookwatch config
      hookwatch config --json
      $EDITOR "$(hookwatch config --path)"
    """
    from hookwatch.home.config import load_config
    from hookwatch_cli.shared.effective_settings import effective_settings, missing_folders

    refuse_socket()
    home = Home.locate()
    if path:
        home.create()
        click.echo(home.config)
        return
    config = load_config(home)
    settings = effective_settings(home, config)
    for key, entry in missing_folders(config.privacy):
        warn("warning", f'{key} has "{entry}", which matches no folder on this machine')
    if as_json:
        by_name = {name: {"value": value, "source": source} for name, value, source in settings}
        click.echo(json.dumps(by_name, indent=2))
        return
    lines = [(printable(f"{name} = {_as_toml(value)}"), source) for name, value, source in settings]
    width = max(len(line) for line, _ in lines if len(line) <= WIDEST_COLUMN)
    for line, source in lines:
        click.echo(f"{line:{width}}  {click.style(f'# {source}', dim=True)}")


def _as_toml(value: object) -> str:
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
