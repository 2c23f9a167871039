"""`hookwatch search`: find text in the history."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import click

from hookwatch.output.formats import render
from hookwatch.reports.display import table
from hookwatch.reports.search import near_match, search_sql, search_terms
from hookwatch.result import Result
from hookwatch_cli.shared.history_options import history_options, report_no_results
from hookwatch_cli.shared.options import socket_option
from hookwatch_cli.shared.output import format_option, run_query, terminal_width, write


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@history_options
@format_option
@click.option(
    "--limit",
    type=click.IntRange(0, 10**9),
    default=50,
    show_default=True,
    metavar="ROWS",
    help="Show this many of the newest matches; 0 shows all.",
)
@socket_option
def command(
    words: tuple[str, ...],
    since: datetime | None,
    project: str | None,
    client: str | None,
    show_sql: bool,
    format_name: str,
    limit: int,
) -> None:
    """Find text in prompts, replies and tool inputs.

    A match has all the words, in any order and any letter case. Put a phrase in quotes.

    \b
    Examples:
      hookwatch search stripe backoff
      hookwatch search "connection refused"
      hookwatch search migrate --project shop --since 2w
      hookwatch search --format jsonl -- --force
    """
    loose_terms = search_terms(" ".join(words))
    if not loose_terms:
        raise click.UsageError("Give the text to find.")
    # The shell removes the quotes around a phrase, and leaves it as one argument.
    has_quotes = any(quote in word for word in words for quote in '"“')
    terms = loose_terms if has_quotes else [word for word in words if word.strip()]
    if show_sql:
        write([search_sql(terms, since, project, limit or None, client)])
        return

    def search(terms: list[str]) -> tuple[Result, list[list[Any]]]:
        # Fetch one extra row, to know whether there are more.
        result = run_query(search_sql(terms, since, project, limit + 1 if limit else None, client))
        return result, [row for batch in result.batches() for row in batch]

    result, found = search(terms)
    if not found and terms != loose_terms:
        result, found = search(loose_terms)
        if found:
            click.echo("Nothing has that phrase. These have all of its words.", err=True)
    shown = found[: limit or None]
    width = terminal_width()
    if format_name != "table":
        write(render(format_name, result.schema, [shown], terminal=bool(width)))
    elif shown:
        rows = [dict(row) for row in result.records(shown)]
        if width:
            for row in rows:
                row["snippet"] = near_match(row["snippet"], loose_terms)
        write([table(result.schema, rows, width)])
    if not found:
        report_no_results("No match", since, project, client)
    elif len(found) > len(shown):
        click.echo(f"These are the newest {limit:,} matches; --limit 0 shows all.", err=True)
