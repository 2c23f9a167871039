"""Print warnings about hookwatch itself to stderr."""

from __future__ import annotations

import click

from hookwatch.live import Health
from hookwatch.output.text import printable
from hookwatch_cli.shared.limits import limit_warnings


def warn_of_problems(health: Health) -> None:
    for problem in (*health.problems, *limit_warnings(health)):
        warn(problem.severity, problem.with_fix)


def warn(severity: str, message: str) -> None:
    label = click.style(f"{severity}:", fg="red" if severity == "error" else "yellow", bold=True)
    click.echo(f"{label} {printable(message)}", err=True)
