"""The dashboard's questions about the past. Each `.sql` file here is bound by time."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from hookwatch.client import Client
from hookwatch.rows import Row
from hookwatch_tui.state.background import in_thread

T = TypeVar("T")
R = TypeVar("R", bound=Row)


@cache
def source(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")


async def fetch(client: Client, make: Callable[..., T], name: str, **parameters: Any) -> list[T]:
    """Call `make` with each row's columns as keywords."""
    return await fetch_sql(client, make, source(name), parameters)


async def fetch_rows(client: Client, kind: type[R], name: str, **parameters: Any) -> list[R]:
    """For a query that serves any derived table, as `{table}` with its `{columns}` and `{time}`."""
    columns = ", ".join(f'"{column}"' for column in kind.__dataclass_fields__ if column.islower())
    query = source(name).format(table=kind.TABLE, time=kind.TIME, columns=columns)
    return await fetch_sql(client, kind, query, parameters)


async def fetch_sql(
    client: Client, make: Callable[..., T], query: str, parameters: dict[str, Any]
) -> list[T]:
    """Cancelling the caller's task cancels the query in the daemon."""
    from hookwatch.result import Result

    with Result(client, query, parameters, wait=False) as result:
        return await in_thread(lambda: [make(**row) for row in result])
