"""Rewrite the generated parts of the manual from the program itself.

A generated part lies between `<!-- generated: NAME -->` and `<!-- end generated -->`,
where NAME is a key of `GENERATORS`.
"""

import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from hookwatch.output.formats import render  # noqa: E402
from hookwatch.protocol.columns import Column  # noqa: E402
from hookwatch.reports.schema import tables  # noqa: E402
from hookwatch_cli.main import COMMANDS, hookwatch  # noqa: E402
from hookwatch_doctor.rules import RULES_BY_KIND  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402

GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(?=<!-- end generated -->)", re.DOTALL)


def columns() -> Iterator[str]:
    """Each table, as the `COMMENT ON` statements of the migrations describe it."""
    heading = [Column(name, "VARCHAR", "varchar") for name in ("Column", "Type", "Description")]
    with Sandbox() as user:
        for table in tables(user.start_daemon()):
            rows = [
                (name, kind.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"), description)
                for name, kind, description in table.columns
            ]
            yield f"### {table.name}"
            yield table.description
            yield "".join(render("markdown", heading, [rows])).rstrip()


def commands() -> Iterator[str]:
    """Each command, as its `--help` describes it."""
    root = click.Context(hookwatch, info_name="hookwatch")
    for name in COMMANDS:
        command = hookwatch.get_command(root, name)
        assert command is not None
        yield from _describe(click.Context(command, parent=root, info_name=name))


def _describe(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"## {context.command_path.removeprefix('hookwatch ')}"
    yield f"`{' '.join([context.command_path, *command.collect_usage_pieces(context)])}`"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):
            # Click's mark for lines that must not be wrapped: examples, or a list.
            block = textwrap.dedent(paragraph.removeprefix("\b\n").removeprefix("Examples:\n"))
            yield f"```\n{block}\n```"
        else:
            yield paragraph
    options = [
        f"- `{record[0]}`: {' '.join(record[1].split())}"
        for parameter in command.params
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context))
    ]
    if options:
        yield "\n".join(options)
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            yield from _describe(click.Context(child, parent=context, info_name=name))


def rules() -> Iterator[str]:
    """A table for each kind of fault that doctor finds."""
    for kind, finds in RULES_BY_KIND.items():
        rows = ("| `{}` | {} |".format(rule, finds[rule].replace("|", r"\|")) for rule in finds)
        yield "\n".join([f"| {kind} | Finds |", "|---|---|", *rows])


GENERATORS: dict[str, Callable[[], Iterator[str]]] = {
    "columns": columns,
    "commands": commands,
    "rules": rules,
}


def regenerated(page: Path) -> str:
    """The page's text with its generated parts up to date. A generator yields paragraphs."""

    def fill(part: re.Match[str]) -> str:
        return part[1] + "".join(f"\n{paragraph}\n" for paragraph in GENERATORS[part[2]]()) + "\n"

    return GENERATED.sub(fill, page.read_text("utf-8"))


if __name__ == "__main__":
    for path in (ROOT / "docs").glob("*.md"):
        path.write_text(regenerated(path), "utf-8")
