"""The dashboard's SQL queries. Each `.sql` file filters by time, to avoid a scan of all history."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import fields
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from hookwatch.client import Client
from hookwatch.rows import Row, Session
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.state.periods import now

T = TypeVar("T")
R = TypeVar("R", bound=Row)
# A hook and a transcript can give one call slightly different times, so queries add a margin.
SLACK = timedelta(minutes=1)


@cache
def source(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")


async def fetch(client: Client, make: Callable[..., T], name: str, **parameters: Any) -> list[T]:
    """Call `make` with each row's columns as keywords."""
    return await fetch_sql(client, make, source(name), parameters)


async def fetch_rows(client: Client, kind: type[R], name: str, **parameters: Any) -> list[R]:
    """Fill in the query's `{table}`, `{columns}` and `{time}` from the row type, and run it."""
    query = source(name).format(table=kind.TABLE, time=kind.TIME, columns=_columns(kind))
    return await fetch_sql(client, kind, query, parameters)


async def fetch_session_rows(
    client: Client, kind: type[R], session: Session, since: datetime | None = None
) -> list[R]:
    """One session's rows of a table, from `since` or else from its start."""
    since = since or session.started_at - SLACK
    until = max(session.last_activity_at, session.ended_at or now()) + SLACK
    bounds = {"session": session.session_id, "since": since, "until": until}
    return await fetch_rows(client, kind, "session_rows", **bounds)


async def fetch_sessions(client: Client, ids: Collection[str]) -> dict[str, Session]:
    """By id. A session that isn't stored is left out."""
    query = f"SELECT {_columns(Session)} FROM sessions WHERE session_id IN $ids::VARCHAR[]"
    found = await fetch_sql(client, Session, query, {"ids": list(ids)})
    return {session.session_id: session for session in found}


def _columns(kind: type[Row]) -> str:
    return ", ".join(f'"{field.name}"' for field in fields(kind))


async def fetch_sql(
    client: Client, make: Callable[..., T], query: str, parameters: dict[str, Any]
) -> list[T]:
    """Cancelling the caller's task cancels the query in the daemon."""
    from hookwatch.result import Result

    with Result(client, query, parameters, wait=False) as result:
        return await in_thread(lambda: [make(**row) for row in result])
