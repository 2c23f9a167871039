"""`hookwatch search`: find text in the history."""

from __future__ import annotations

from datetime import datetime

import click

from hookwatch.output.formats import render
from hookwatch.reports.display import table
from hookwatch.reports.search import search_sql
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
    show_sql: bool,
    format_name: str,
    limit: int,
) -> None:
    """Find text in prompts, replies and tool inputs.

    TEXT is matched as it is, in any letter case. Several words are one phrase.

    \b
    Examples:
      hookwatch search "connection refused"
      hookwatch search migrate --project shop --since 2w
      hookwatch search --format jsonl -- --force
    """
    text = " ".join(words)
    if not text.strip():
        raise click.UsageError("Give the text to find.")
    if show_sql:
        write([search_sql(text, since, project, limit or None)])
        return
    # Fetch one extra row, to know whether there are more.
    result = run_query(search_sql(text, since, project, limit + 1 if limit else None))
    found = [row for batch in result.batches() for row in batch]
    shown = found[: limit or None]
    width = terminal_width()
    if format_name != "table":
        write(render(format_name, result.schema, [shown], terminal=bool(width)))
    elif shown:
        write([table(result.schema, [dict(row) for row in result.records(shown)], width)])
    if not found:
        report_no_results("No match", since, project)
    elif len(found) > len(shown):
        click.echo(f"These are the newest {limit:,} matches; --limit 0 shows all.", err=True)
