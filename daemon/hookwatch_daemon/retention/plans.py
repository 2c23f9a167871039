"""Work out which rows `forget` and `prune` remove."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TypeAlias

from duckdb import DuckDBPyConnection

from hookwatch.errors import HookwatchError
from hookwatch.output.text import one_line
from hookwatch.protocol.erasure import Erasure
from hookwatch_daemon.privacy.folders import canonical, enclosing
from hookwatch_daemon.privacy.forgotten import digest, load_forgotten
from hookwatch_daemon.store import rewrite
from hookwatch_daemon.store.rewrite import Removal
from hookwatch_daemon.store.tombstones import Tombstone

# With no process to watch, a session that never ended counts as live for this long.
ASSUMED_LIVE = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class ErasePlan:
    removal: Removal
    erasure: Erasure
    share_kept: float


Planner: TypeAlias = Callable[[DuckDBPyConnection], ErasePlan]


def plan_forget(
    cursor: DuckDBPyConnection, typed_ids: Sequence[str], projects: Sequence[str]
) -> ErasePlan:
    sessions = {found for typed in typed_ids for found in _session_named(cursor, typed)}
    tombstones: list[Tombstone] = []
    folders: set[str] = set()
    for project in projects:
        digests = {digest(canonical(path)) for path in (project, os.path.realpath(project))}
        visits = _visits(cursor, digests)
        if not visits and digests.isdisjoint(load_forgotten(cursor).projects):
            raise HookwatchError(
                f"nothing is recorded in {project}; to keep it that way, "
                "list it under privacy.exclude in config.toml"
            )
        sessions.update(session_id for session_id, _ in visits if session_id)
        folders.update(folder for _, folder in visits)
        tombstones += (Tombstone("project", name, datetime.now(UTC)) for name in digests)
    tombstones += (Tombstone("session", digest(session_id), None) for session_id in sessions)
    removal = Removal(list(sessions), tombstones, orphan_folders=list(folders))
    ((live,),) = cursor.execute(
        "SELECT count(*) FROM sessions WHERE state <> 'ended' AND session_id IN (SELECT unnest(?))",
        [list(sessions) or [""]],
    ).fetchall()
    return _measure(cursor, removal, live)


def plan_prune(cursor: DuckDBPyConnection, before: datetime) -> ErasePlan:
    """Whole sessions only: the model rebuilds a session from all of its signals."""
    old = cursor.execute(
        """
        SELECT session_id,
            state <> 'ended' AND (client_pid IS NOT NULL OR last_activity_at > $live_since)
        FROM sessions
        WHERE last_activity_at < $before AND session_id NOT IN (
            -- A long session that was just resumed keeps its old row until it has loaded.
            SELECT session_id FROM events SEMI JOIN internal.stale_sessions USING (session_id)
            WHERE ts >= $before
        )
        """,
        {"live_since": datetime.now(UTC) - ASSUMED_LIVE, "before": before},
    ).fetchall()
    sessions = [session_id for session_id, live in old if not live]
    # A client without an adapter has events but no row in `sessions`.
    without_row = cursor.execute(
        "SELECT DISTINCT session_id FROM events ANTI JOIN sessions USING (session_id) "
        "WHERE ts < ? AND session_id IS NOT NULL",
        [before],
    ).fetchall()
    erased = (*sessions, *(session_id for (session_id,) in without_row))
    tombstones = [Tombstone("session", digest(session_id), before) for session_id in erased]
    return _measure(cursor, Removal(sessions, tombstones, before), len(old) - len(sessions))


def _session_named(cursor: DuckDBPyConnection, typed: str) -> list[str]:
    """The one session whose id is or starts with `typed`; none if it is already forgotten."""
    rows = cursor.execute(
        "SELECT session_id FROM sessions WHERE starts_with(session_id, $1) "
        "UNION SELECT session_id FROM events WHERE starts_with(session_id, $1) ORDER BY 1 LIMIT 5",
        [typed],
    ).fetchall()
    found = [session_id for (session_id,) in rows]
    if len(found) == 1 or typed in found:
        return found[:1]
    if found:
        listed = ", ".join(one_line(session_id) for session_id in found)
        raise HookwatchError(f"several sessions start with {typed}, such as {listed}")
    if digest(typed) in load_forgotten(cursor).sessions:
        return []
    raise HookwatchError(f"no recorded session starts with {typed}; for a folder, use --project")


def _visits(cursor: DuckDBPyConnection, digests: set[str]) -> list[tuple[str | None, str]]:
    """Each session that was ever in the project, with the folder that it was in."""

    @cache
    def is_inside(folder: str) -> bool:
        return not digests.isdisjoint(map(digest, enclosing(folder)))

    places = cursor.execute(
        "SELECT session_id, unnest([project, start_folder, cwd]) FROM sessions "
        "UNION SELECT session_id, cwd FROM events"
    ).fetchall()
    return [(session_id, folder) for session_id, folder in places if folder and is_inside(folder)]


def _measure(cursor: DuckDBPyConnection, removal: Removal, live: int) -> ErasePlan:
    projects = cursor.execute(
        "SELECT DISTINCT project FROM sessions "
        "WHERE project IS NOT NULL AND session_id IN (SELECT unnest(?)) ORDER BY 1",
        [list(removal.sessions) or [""]],
    ).fetchall()
    events = rewrite.count_events(cursor, removal)
    ((all_events, all_sessions),) = cursor.execute(
        "SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM sessions)"
    ).fetchall()
    gone = min(
        events / all_events if all_events else 1, len(removal.sessions) / (all_sessions or 1)
    )
    erasure = Erasure(len(removal.sessions), events, [name for (name,) in projects], live)
    return ErasePlan(removal, erasure, max(0, 1 - gone))
