"""Resolve an id prefix to the full id."""

from __future__ import annotations

from collections.abc import Iterable

from hookwatch.errors import HookwatchError
from hookwatch.output.text import one_line
from hookwatch.rows import Session


def complete_id(typed: str, ids: Iterable[str], nouns: str) -> str | None:
    """The one id that is `typed`, or starts with it. Raises if several do."""
    start = typed.strip().lower()
    found = sorted({known for known in ids if start and known.lower().startswith(start)})
    for known in found:
        if len(known) == len(start):
            return known
    if len(found) > 1:
        raise HookwatchError(
            f'"{typed}" starts the ids of {len(found)} {nouns}: {", ".join(found)}'
        )
    return found[0] if found else None


def live_session_id(typed: str, sessions: Iterable[Session]) -> str:
    found = complete_id(typed, (session.session_id for session in sessions), "live sessions")
    if found is None:
        raise HookwatchError(f'No live session has an id that starts with "{one_line(typed, 40)}".')
    return found
