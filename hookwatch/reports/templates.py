"""Fill in the `.sql` templates with literals, so that `--show-sql` prints a query that runs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

_PLACEHOLDER = re.compile(r"\$([a-z_]+)")


def fill(name: str, values: Mapping[str, str | None]) -> str:
    """Replace each `$key` in a template with its SQL. A line whose value is None is dropped."""
    template = Path(__file__).with_name(f"{name}.sql").read_text()
    kept = [
        line
        for line in template.splitlines(keepends=True)
        if all(values[key] is not None for key in _PLACEHOLDER.findall(line))
    ]
    return _PLACEHOLDER.sub(lambda match: str(values[match[1]]), "".join(kept))


def filters(
    since: datetime | None, project: str | None, client: str | None
) -> dict[str, str | None]:
    """The values of `$since` and `$sessions`."""
    start = f"TIMESTAMPTZ '{since.astimezone().isoformat(' ')}'" if since else None
    conditions = [] if project is None else [f"({_in_project(project)})"]
    conditions += [] if client is None else [f"client = {literal(client)}"]
    sessions = f"(SELECT session_id FROM sessions WHERE {' AND '.join(conditions)})"
    return {"since": start, "sessions": sessions if conditions else None}


def _in_project(project: str) -> str:
    """A session in a git worktree matches both its repository and the worktree's own folder."""
    folder = project.rstrip("/")
    return " OR ".join(
        f"starts_with({column} || '/', {literal(folder + '/')})"
        if project.startswith("/")
        else f"ends_with('/' || {column}, {literal('/' + folder)})"
        for column in ("project", "start_folder")
    )


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
