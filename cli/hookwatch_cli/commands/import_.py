"""`hookwatch import`: history from before the install."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import claude_folder, history_folders
from hookwatch.live import ImportProgress
from hookwatch.output.text import count, printable
from hookwatch_cli.shared.options import open_client, refuse_socket


@click.command("import")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
def command(paths: tuple[Path, ...]) -> None:
    """Import past sessions from transcripts or a saved spool.

    Each path is a folder of transcripts, one transcript, or a spool folder saved from a machine
    that had only the shim. The default is Claude Code's `projects/` and Codex's `sessions/`. It is
    safe to interrupt and to repeat.

    \b
    Examples:
      hookwatch import
      hookwatch import ~/backup/claude/projects
      hookwatch import ci-artifacts/spool
    """
    refuse_socket()
    if not (paths := paths or tuple(history_folders())):
        projects = claude_folder() / "projects"
        click.echo(printable(f"Nothing to import: {projects} does not exist."), err=True)
        return
    updates = open_client().import_history(paths)
    try:
        result = _with_bar(updates) if sys.stderr.isatty() else list(updates)[-1]
    except KeyboardInterrupt:
        raise HookwatchError(
            "interrupted; what was read is kept. Run it again to continue"
        ) from None
    _report(result)


def _with_bar(updates: Iterator[ImportProgress]) -> ImportProgress:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Importing", total=None)
        for update in updates:
            bar.update(task, completed=update.done_bytes, total=update.total_bytes)
    return update


def _report(result: ImportProgress) -> None:
    for damaged in result.damaged:
        click.echo(printable(f"skipped {damaged.file}:{damaged.line}: {damaged.fault}"), err=True)
    if (unlisted := result.damaged_lines - len(result.damaged)) > 0:
        click.echo(f"and {unlisted:,} more; the table damaged_lines has them all", err=True)
    sources = [count(result.files - result.unchanged_files, "transcript file")]
    if result.events:
        sources.append(count(result.events, "saved event"))
    summary = f"Imported {count(result.sessions, 'session')} from {' and '.join(sources)}."
    if result.unchanged_files:
        summary += f" Already imported: {count(result.unchanged_files, 'file')}."
    if result.damaged_lines:
        summary += f" Skipped {count(result.damaged_lines, 'damaged line')}."
    click.echo(summary)
    if result.unreadable:
        raise HookwatchError("could not read:\n" + "\n".join(result.unreadable))
