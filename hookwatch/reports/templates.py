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


def filters(since: datetime | None, project: str | None) -> dict[str, str | None]:
    start = f"TIMESTAMPTZ '{since.astimezone().isoformat(' ')}'" if since else None
    if project is None:
        return {"since": start, "project": None}
    folder = project.rstrip("/")
    # A session in a git worktree matches both its repository and the worktree's own folder.
    matches = " OR ".join(
        f"starts_with({column} || '/', {literal(folder + '/')})"
        if project.startswith("/")
        else f"ends_with('/' || {column}, {literal('/' + folder)})"
        for column in ("project", "start_folder")
    )
    return {"since": start, "project": f"(SELECT session_id FROM sessions WHERE {matches})"}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
