"""Tell the user what is wrong with hookwatch itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hookwatch.output.text import printable

if TYPE_CHECKING:
    from hookwatch.live import Health


def warn_of_problems(health: Health) -> None:
    from hookwatch_cli.shared.limits import refusals

    for problem in (*health.problems, *refusals(health)):
        warn(problem.severity, problem.with_fix)


def warn(severity: str, message: str) -> None:
    label = click.style(f"{severity}:", fg="red" if severity == "error" else "yellow", bold=True)
    click.echo(f"{label} {printable(message)}", err=True)
