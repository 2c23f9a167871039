"""The entry point. It imports a command's module on demand, and prints errors as messages."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import click

from hookwatch.errors import HookwatchError
from hookwatch.output.text import printable
from hookwatch.version import __version__
from hookwatch_cli.shared.options import socket_option

SECTIONS = {
    "Watch": ("tui", "status", "jump", "tail", "demo"),
    "Control": ("allow", "deny", "dismiss", "send", "break"),
    "History": ("sql", "report", "search", "import", "export", "prune", "forget"),
    "Your hooks": ("doctor", "test", "explain", "replay"),
    "Set-up": ("install", "uninstall", "config", "daemon", "completion"),
}
COMMANDS = [name for names in SECTIONS.values() for name in names]
# Their modules end in an underscore, as in `import_.py`.
KEYWORDS = ("import", "break")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = f"{cmd_name}_" if cmd_name in KEYWORDS else cmd_name
        command: click.Command = import_module(f"hookwatch_cli.commands.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Suggest a close name. Click's own suggestions only cover commands already loaded."""
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(args[0], COMMANDS, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (f"{name:10}", found.get_short_help_str(64))
                        for name, found in commands
                        if found
                    ]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _errors_as_messages(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _errors_as_messages(ctx):
            return super().invoke(ctx)


@contextmanager
def _errors_as_messages(ctx: click.Context) -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # As in `hookwatch tail | head`. Python flushes stdout again at exit, so redirect it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        ctx.exit(0)
    except HookwatchError as error:
        raise click.ClickException(printable(str(error))) from None
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise click.ClickException(printable(f"{where}{error.strerror or error}")) from None


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="hookwatch", message="%(prog)s %(version)s")
@socket_option
@click.pass_context
def hookwatch(ctx: click.Context) -> None:
    """A flight recorder and control desk for Claude Code's hooks.

    With no command, it opens the dashboard.

    \b
    Examples:
      hookwatch install
      hookwatch report cost --since 7d
      hookwatch sql "select tool_name, count(*) from tool_calls group by all"
    """
    if ctx.invoked_subcommand is None:
        from hookwatch_cli.commands.tui import command

        ctx.invoke(command)


def main() -> None:
    hookwatch(prog_name="hookwatch")
