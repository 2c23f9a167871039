"""Find pairs of sessions that have the same response or call, which must count only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import combinations

from hookwatch.rows import Row, ToolCall, Usage
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.database import Database


def overlapping_sessions(database: Database, rows: Collection[Row]) -> set[tuple[str, str]]:
    """Compares new rows with each other and with the stored ones. Each pair is sorted."""
    return _sharing_responses(database, rows) | _sharing_calls(database, rows)


def _sharing_responses(database: Database, rows: Iterable[Row]) -> set[tuple[str, str]]:
    """A fork's transcript repeats the responses of its origin."""
    responses = [row for row in rows if type(row) is Usage]
    responses = [row for row in responses if row.message_id is not None]
    if not responses:
        return set()
    holders: dict[tuple[str | None, datetime], set[str]] = defaultdict(set)
    for row in responses:
        holders[row.message_id, row.ts].add(row.session_id)
    pairs = {(a, b) for ids in holders.values() if len(ids) > 1 for a in ids for b in ids}
    with database.cursor() as cursor:
        pairs.update(lookups.sharing_responses(cursor, responses))
    return {(min(a, b), max(a, b)) for a, b in pairs if a != b}


def _sharing_calls(database: Database, rows: Iterable[Row]) -> set[tuple[str, str]]:
    """A call that runs across `/clear` looks interrupted in the old session, and has no start
    in the new one. Find such pairs of sessions.
    """
    calls = [
        row
        for row in rows
        if type(row) is ToolCall
        and row.agent_id
        and (row.outcome == "interrupted" or row.started_at == row.ended_at)
    ]
    if not calls:
        return set()
    holders: dict[tuple[str | None, str], set[str]] = defaultdict(set)
    for row in calls:
        holders[row.agent_id, row.tool_use_id].add(row.session_id)
    with database.cursor() as cursor:
        for agent_id, call_id, session_id in lookups.calls_with_same_ids(cursor, calls):
            holders[agent_id, call_id].add(session_id)
    return {pair for ids in holders.values() for pair in combinations(sorted(ids), 2)}
