"""Options that several commands take, and the client that `--socket` selects."""

from __future__ import annotations

from pathlib import Path

import click

from hookwatch.client import Client, connect

_SOCKET = "hookwatch.socket"


def _remember_socket(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is not None:
        ctx.meta[_SOCKET] = path


# Accepted before or after the command's name.
socket_option = click.option(
    "--socket",
    type=click.Path(path_type=Path),
    expose_value=False,
    callback=_remember_socket,
    help="Use the daemon behind this socket, such as one forwarded by ssh.",
)

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
project_option = click.option(
    "--project", type=_FOLDER, help="Use the hooks of the project in this folder."
)
plugin_dir_option = click.option(
    "--plugin-dir",
    "plugin_dirs",
    type=_FOLDER,
    multiple=True,
    help="Also use the hooks of the plugin in this folder. Repeatable.",
)


def open_client(*, start: bool = True) -> Client:
    return connect(click.get_current_context().meta.get(_SOCKET), start=start)


def refuse_socket() -> None:
    """Reject `--socket` in a command that only acts on this machine, such as `install`."""
    ctx = click.get_current_context()
    if _SOCKET in ctx.meta:
        raise click.UsageError(f"`{ctx.command_path}` works on this machine only; drop --socket.")
