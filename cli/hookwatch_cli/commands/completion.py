"""`hookwatch completion`."""

from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    Examples:
      eval "$(hookwatch completion bash)"     # in ~/.bashrc
      eval "$(hookwatch completion zsh)"      # in ~/.zshrc
      hookwatch completion fish > ~/.config/fish/completions/hookwatch.fish
    """
    root = ctx.find_root().command
    click.echo(SHELLS[shell](root, {}, "hookwatch", "_HOOKWATCH_COMPLETE").source())
