"""`hookwatch status`: live sessions, prompts and loops, as tables, JSON or one line."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from hookwatch.errors import DaemonUnavailable
from hookwatch.home.paths import Home
from hookwatch.live import Status
from hookwatch.output.tables import Layout
from hookwatch.output.text import duration, money, one_line
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.output import terminal_width, write, write_json
from hookwatch_cli.shared.problems import warn, warn_of_problems

# A shell prompt must not hang on a frozen daemon.
SHORT_TIMEOUT_S = 0.5
SESSION_PREFIX = 8


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--short", is_flag=True, help="One line for a shell prompt or tmux. Never starts the daemon."
)
@socket_option
def command(as_json: bool, short: bool) -> None:
    """Show pending permissions, Stop loops and live sessions.

    \b
    Examples:
      hookwatch status
      hookwatch status --json | jq '.pending[].summary'
      tmux set -g status-right '#(hookwatch status --short)'
    """
    if short and as_json:
        raise click.UsageError("give --short or --json, not both.")
    if short:
        write([_short_line()])
        return
    client = open_client()
    status = client.status()
    if as_json:
        write_json(status)
    else:
        write(["\n".join(_sections(status))])
    warn_of_problems(status.daemon)
    if client.home is not None and not client.home.shim.exists():
        _explain_missing_shim(client.home, idle=not status.sessions)


def _explain_missing_shim(home: Home, *, idle: bool) -> None:
    from hookwatch_shims.installer import installations

    found = [one for one in installations(home, Path.cwd(), everywhere=True) if one.current]
    if broken := next((one for one in found if not one.uses_http), None):
        scope = f" --scope {broken.scope}" if broken.scope in ("project", "local") else ""
        warn(
            "error",
            f"nothing is recorded: the hooks in {broken.path} run {home.shim}, which was deleted. "
            f"Run `hookwatch install{scope}`.",
        )
    elif idle and not found:
        click.echo("hookwatch is not installed: `hookwatch install` starts recording.", err=True)


def _short_line() -> str:
    try:
        status = open_client(start=False).status(settle=False, timeout=SHORT_TIMEOUT_S)
    except DaemonUnavailable:
        return ""
    states = Counter[str](session.state for session in status.sessions)
    states["looping"] = len(status.loops)
    states["deferred"] = sum(row.kind == "deferred" for row in status.pending)
    order = ("waiting", "deferred", "looping", "working", "idle")
    parts = [f"{states[state]} {state}" for state in order if states[state]]
    if any(problem.severity == "error" for problem in status.daemon.problems):
        parts.insert(0, "not recording")
    return ", ".join(parts) + "\n" if parts else ""


def _sections(status: Status) -> Iterator[str]:
    now = datetime.now(UTC)

    def since(ts: datetime) -> str:
        return duration(int((now - ts).total_seconds()))

    if status.pending:
        yield _table(
            "Waiting for you",
            ("id", "session", "wait", "kind", "asks"),
            [
                (
                    row.id,
                    row.session_id[:SESSION_PREFIX],
                    since(row.asked_at),
                    row.kind,
                    row.summary,
                )
                for row in status.pending
            ],
        ) + "".join(
            f"{row.id} resumes with: {one_line(row.resume_command, 2000)}\n"
            for row in status.pending
            if row.resume_command
        )
    if status.loops:
        yield _table(
            "Stop loops",
            ("session", "blocks", "state", "cost", "hook", "reason"),
            [
                (
                    loop.session_id[:SESSION_PREFIX],
                    f"{loop.blocks}",
                    "stuck" if loop.stuck else "escapes cap" if loop.escapes_cap else "running",
                    money(loop.cost_usd),
                    ", ".join(loop.hooks),
                    loop.last_reason,
                )
                for loop in status.loops
            ],
        )
    if status.sessions:
        yield _table(
            "Sessions",
            ("session", "state", "for", "cost", "project", "title", "activity"),
            [
                (
                    row.session_id[:SESSION_PREFIX],
                    row.state,
                    since(row.state_since),
                    money(row.cost_usd),
                    os.path.basename(row.project or ""),
                    row.title,
                    row.error or row.activity,
                )
                for row in status.sessions
            ],
        )
    elif all(problem.severity != "error" for problem in status.daemon.problems):
        yield "No live sessions.\n"


def _table(title: str, names: Sequence[str], rows: Sequence[Sequence[str | None]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    # Ids are marked as numbers so that they are never cut.
    whole = [name in ("id", "wait", "for", "cost", "blocks") for name in names]
    layout = Layout(names, cells, whole, terminal_width())
    return f"{title}\n{layout.heading()}{layout.lines(cells)}"
