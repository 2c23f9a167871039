"""`hookwatch sql`: run a read-only query."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import click

from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch.output.tables import Layout
from hookwatch.output.text import count, printable
from hookwatch.reports.schema import SCHEMA_QUERY, tables
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.output import (
    format_option,
    run_query,
    terminal_width,
    write,
    write_result,
)


class _SqlCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click would take a query that starts with a `-- comment` for an option; add a space.
        commented = [arg.startswith("--") and "\n" in arg for arg in args]
        return super().parse_args(
            ctx, [f" {arg}" if is_sql else arg for arg, is_sql in zip(args, commented, strict=True)]
        )


@click.command(cls=_SqlCommand)
@click.argument("query", required=False)
@format_option
@click.option("--schema", is_flag=True, help="List the tables and their columns.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Cancel the query after this long, instead of sql.timeout_s.",
)
@socket_option
def command(query: str | None, format_name: str, schema: bool, timeout: float | None) -> None:
    """Run a read-only DuckDB query on everything recorded.

    With no QUERY, or with -, it is read from stdin.

    \b
    Examples:
      hookwatch sql "select tool_name, count(*) from tool_calls group by all"
      hookwatch sql --format jsonl "from events order by ts desc limit 5"
      hookwatch sql --format csv < query.sql > answer.csv
      hookwatch sql --schema
    """
    if schema and query is not None:
        raise click.UsageError("Give a query or --schema, not both.")
    if schema and format_name == "table":
        write(_describe(open_client()))
        return
    text = SCHEMA_QUERY if schema else _query_text(query)
    result = run_query(text, timeout=timeout)
    if format_name == "table" and result.columns == ["explain_key", "explain_value"]:
        write(printable(row.explain_value) for row in result)
        return
    rows = write_result(result, format_name)
    if format_name == "table" and terminal_width():
        click.echo(count(rows, "row"), err=True)


def _query_text(query: str | None) -> str:
    if query == "-" or (query is None and not sys.stdin.isatty()):
        try:
            query = sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            raise HookwatchError(f"the query on stdin is not UTF-8: {error}") from None
    if query is None or not query.strip():
        raise click.UsageError("Give a query, as an argument or on stdin.")
    return query


def _describe(client: Client) -> Iterator[str]:
    described = tables(client)
    every_column = [("", *column) for table in described for column in table.columns]
    layout = Layout([""] * 4, every_column, [False] * 4)
    for index, table in enumerate(described):
        yield ("\n" if index else "") + f"{table.name}: {table.description}\n"
        yield layout.lines(("", *column) for column in table.columns)
