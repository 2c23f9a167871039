"""Run a query and print results to stdout."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

import click
import orjson

from hookwatch.output.formats import FORMATS, render
from hookwatch.output.text import printable, printable_json
from hookwatch.result import Result
from hookwatch_cli.shared.options import open_client

format_option = click.option(
    "--format",
    "-f",
    "format_name",
    type=click.Choice(FORMATS, case_sensitive=False),
    default="table",
    show_default=True,
    help="A table is cut to the terminal's width. Other formats, and piped output, are never cut.",
)


def run_query(query: str, timeout: float | None = None) -> Result:
    result = open_client().sql(query, timeout=timeout)
    if result.warning:
        click.echo(f"Warning: {printable(result.warning)}", err=True)
    return result


def terminal_width() -> int | None:
    """None where the output goes to a file or a pipe."""
    return (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else None


def write(pieces: Iterable[str]) -> None:
    """Write UTF-8 whatever the locale: JSON requires it, and recorded text can be in any script."""
    for piece in pieces:
        sys.stdout.buffer.write(piece.encode(errors="replace"))
        sys.stdout.buffer.flush()


def write_json(value: object) -> None:
    write([printable_json(orjson.dumps(value).decode()), "\n"])


def write_result(result: Result, format_name: str) -> int:
    """Returns the number of rows."""
    width = terminal_width()
    with result:
        batches = result.batches()
        write(render(format_name, result.schema, batches, width=width, terminal=bool(width)))
    return result.rows_read
