"""`hookwatch export`: write the tables to files, or send turns to an OpenTelemetry backend."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import click

from hookwatch.errors import HookwatchError
from hookwatch.extras import install_hint
from hookwatch.home.paths import Home
from hookwatch.output.text import count, one_line, printable
from hookwatch.protocol.exports import TABLES, FileFormat
from hookwatch_cli.shared.history_options import read_since
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.problems import warn

OTLP_OPTIONS = ("content", "since", "resend", "retry_for")


def _tables(_ctx: click.Context, _param: click.Parameter, values: tuple[str, ...]) -> list[str]:
    names = [name.strip().lower() for value in values for name in value.split(",")]
    for name in names:
        if name not in TABLES:
            raise click.BadParameter(f"no table {name!r}; there are {', '.join(TABLES)}.")
    return list(dict.fromkeys(names))


@click.command()
@click.argument("target", required=False)
@click.option(
    "--format",
    "-f",
    "format_name",
    type=click.Choice(["parquet", "jsonl", "duckdb", "otlp"], case_sensitive=False),
    help="[default: otlp for a URL, duckdb for a name ending in .duckdb, else parquet]",
)
@click.option(
    "--table",
    "-t",
    "tables",
    multiple=True,
    callback=_tables,
    metavar="NAME",
    help="Only these tables: repeat it, or use commas.",
)
@click.option("--content", is_flag=True, help="otlp: also send prompts, replies and tool inputs.")
@click.option(
    "--since", callback=read_since, metavar="WHEN", help="otlp: only turns since 12h, 7d or a date."
)
@click.option("--resend", is_flag=True, help="otlp: also send what was already sent to this URL.")
@click.option(
    "--retry-for",
    type=click.IntRange(0),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="otlp: how long to keep trying each request.",
)
@socket_option
@click.pass_context
def command(
    ctx: click.Context,
    target: str | None,
    format_name: str | None,
    tables: list[str],
    content: bool,
    since: datetime | None,
    resend: bool,
    retry_for: int,
) -> None:
    """Write Parquet, JSON Lines or DuckDB files, or send traces.

    TARGET is a folder for parquet and jsonl, a file for duckdb, and a URL for otlp. Run it as
    often as you like: a folder gains no duplicates, and a backend gets only what it lacks.
    otlp follows the OTEL_EXPORTER_OTLP_* variables, which can also give the URL.

    \b
    Examples:
      hookwatch export --format parquet ~/lake/hookwatch
      hookwatch export --format jsonl --table usage,turns out
      hookwatch export --format duckdb copy.duckdb
      hookwatch export --format otlp http://localhost:4318
    """
    is_url = target is not None and "://" in target
    if format_name == "otlp" or (format_name is None and is_url):
        if tables:
            raise click.UsageError("--table is not for otlp, which sends whole turns.")
        _send_traces(target, content=content, since=since, resend=resend, retry_for=retry_for)
        return

    for name in OTLP_OPTIONS:
        if ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} is only for --format otlp.")
    if not target:
        raise click.UsageError("Missing argument 'TARGET'.")
    if is_url:
        raise click.UsageError(f"{format_name} goes to a path on this machine, not to a URL.")
    if target == "-":
        raise click.UsageError("For standard output, use `hookwatch sql --format jsonl QUERY`.")
    path = Path(os.path.expanduser(target))
    if format_name == "duckdb" or (format_name is None and path.suffix == ".duckdb"):
        is_folder = path.is_dir() or target.endswith("/")
        _copy_database(path / "hookwatch.duckdb" if is_folder else path, tables)
    else:
        _write_folder(path, "jsonl" if format_name == "jsonl" else "parquet", tables)


def _write_folder(target: Path, file_format: FileFormat, tables: list[str]) -> None:
    from hookwatch_cli.export.folder import export_folder

    client = open_client()
    with _progress() as show:
        reports = export_folder(client, target, file_format, tables, show)
    for report in reports:
        written = f"{count(report.files_written, 'file')} written"
        state = written if report.files_written else "up to date" if report.rows else ""
        click.echo(f"{report.table:14}{count(report.rows, 'row'):>16}  {state}".rstrip())


def _copy_database(target: Path, tables: list[str]) -> None:
    from hookwatch_cli.export.database import export_database

    client = open_client()
    with _progress() as show:
        show("Copying the database")
        export_database(client, target, tables)
    click.echo(printable(str(target)))


def _send_traces(
    url: str | None, *, content: bool, since: datetime | None, resend: bool, retry_for: int
) -> None:
    from hookwatch_cli.export.otlp.sent_log import open_sent_log
    from hookwatch_cli.export.otlp.settings import PREFIX, has_endpoint, read_settings

    if not url and not has_endpoint(os.environ):
        raise click.UsageError(f"Give the backend's URL, or set {PREFIX}ENDPOINT.")
    settings = read_settings(url, os.environ)
    if settings.withheld:
        warn(
            "warning",
            f"not using {', '.join(settings.withheld)}, set for another endpoint than this URL. "
            f"If it is meant for this one, set {PREFIX}ENDPOINT to it too.",
        )
    try:
        from hookwatch_cli.export.otlp.exporter import Exporter
    except ModuleNotFoundError:
        hint = install_hint("opentelemetry-proto")
        raise HookwatchError(f"otlp needs hookwatch's `otlp` extra: {hint}") from None

    client = open_client()
    with open_sent_log(Home.locate(), settings.url) as sent_log, _progress() as show:

        def on_warning(message: str) -> None:
            show("")
            click.echo(message, err=True)

        if resend:
            sent_log.clear()
        exporter = Exporter(settings, sent_log, retry_for, on_warning)
        totals = exporter.totals
        try:
            exporter.export(client, content=content, since=since, on_progress=show)
        except HookwatchError as error:
            raise HookwatchError(
                f"{error}\nSent {count(totals.turns, 'turn')}. The next export sends the rest."
            ) from None
    rejected = f"; it rejected {count(totals.rejected_spans, 'span')}" * bool(totals.rejected_spans)
    sent = f"{count(totals.turns, 'turn')} ({count(totals.spans, 'span')})"
    click.echo(
        f"Sent {sent if totals.spans else 'nothing new'} to {settings.display_url}{rejected}"
    )


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A progress line on stderr, redrawn in display_url. It is shown only on a terminal."""

    def show(text: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r\x1b[K{one_line(text, 60)}", err=True, nl=False)

    try:
        yield show
    finally:
        show("")
