"""`hookwatch report`: run a named query."""

from __future__ import annotations

from datetime import datetime

import click

from hookwatch.clients import CLAUDE_CODE
from hookwatch.output.formats import render
from hookwatch.reports import REPORTS, report_sql
from hookwatch.reports.display import caveats, report_table
from hookwatch.reports.hooks import NO_TRACE, HookQueries, HookShare
from hookwatch_cli.shared.history_options import history_options, report_no_results
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.output import format_option, run_query, terminal_width, write

TABLE_ROWS = 40
_LISTING = "\n".join(f"  {report.name:13}{report.summary}" for report in REPORTS.values())


@click.command(
    help=f"""Show a report on cost, tools, waits, loops, hooks or errors.

\b
Reports:
{_LISTING}

\b
Examples:
  hookwatch report cost --since 30d --by model
  hookwatch report permissions --project .
  hookwatch report hooks --since 7d --by project
  hookwatch report tools --format csv > tools.csv
  hookwatch report loops --show-sql
"""
)
@click.argument("name", type=click.Choice(list(REPORTS), case_sensitive=False), metavar="NAME")
@click.option(
    "--by",
    type=click.Choice(REPORTS["cost"].groupings, case_sensitive=False),
    help="Group cost by this, instead of by day. hooks takes only project.",
)
@history_options
@format_option
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="ROWS",
    help=f"0 shows all. By default, a table other than cost stops at {TABLE_ROWS}.",
)
@socket_option
def command(
    name: str,
    by: str | None,
    since: datetime | None,
    project: str | None,
    client: str | None,
    show_sql: bool,
    format_name: str,
    limit: int | None,
) -> None:
    report = REPORTS[name]
    if by is not None and by not in report.groupings:
        raise click.UsageError(f"The {name} report can't be grouped by {by}.")
    hook_queries = _with_names(HookQueries(since, project, client)) if name == "hooks" else None
    if hook_queries:
        query = hook_queries.ranking(by_project=by == "project")
    else:
        query = report_sql(name, since, project, by, client)
    if show_sql:
        write([query])
        return
    shown = None
    if format_name == "table":
        shown = TABLE_ROWS if limit is None and name != "cost" else limit or None
    result = run_query(query)
    sent = [row for batch in result.batches() for row in batch]
    rows = list(result.records(sent))
    width = terminal_width()
    if format_name != "table":
        batches = [sent[: limit or None]]
        write(render(format_name, result.schema, batches, terminal=bool(width)))
        for caveat in caveats(report, rows) if rows else ():
            click.echo(caveat.lstrip("*–~† "), err=True)
    elif rows:
        write(report_table(report, result.schema, rows, width=width, limit=shown))
    if not rows:
        report_no_results("Nothing to report", since, project, client)
    if hook_queries:
        _print_hook_notes(hook_queries, to_stderr=format_name != "table")


def _print_hook_notes(queries: HookQueries, *, to_stderr: bool) -> None:
    from hookwatch_shims.installer import mod_state

    daemon = open_client()
    share = HookShare(**dict(next(daemon.sql(queries.share()))))
    if share.hook_ms:
        click.echo(share, err=to_stderr)
    lacks_mod = daemon.home is not None and not mod_state(daemon.home).installed
    if lacks_mod and queries.client in (None, CLAUDE_CODE):
        click.echo(f"{NO_TRACE} `hookwatch install --mod` times every run.", err=True)


def _with_names(queries: HookQueries) -> HookQueries:
    # Only this report needs the doctor, which is slow to import.
    from hookwatch_doctor.hook_names import with_names

    return with_names(open_client(), queries)
