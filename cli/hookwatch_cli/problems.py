"""Tell the user what is wrong with hookwatch itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hookwatch.text import count, printable

if TYPE_CHECKING:
    from hookwatch.live import Health


def warn_of_problems(health: Health) -> None:
    for problem in health.problems:
        message = f"{problem.message.rstrip('.')}. {problem.fix}"
        _warn(problem.severity, message)
    for limit, refused in health.refused.items():
        _warn("warning", f"{count(refused, 'event')} passed the limit on {limit}.")


def _warn(severity: str, message: str) -> None:
    label = click.style(f"{severity}:", fg="red" if severity == "error" else "yellow", bold=True)
    click.echo(f"{label} {printable(message)}", err=True)
