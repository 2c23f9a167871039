"""Run one read-only query on a cursor, and encode its answer as JSON Lines."""

from __future__ import annotations

import zoneinfo
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import duckdb
import orjson

from hookwatch.errors import QueryError
from hookwatch.home.config import Sql
from hookwatch.protocol.columns import Column, ToWire
from hookwatch_daemon.store import guard, large_values, whole_rows
from hookwatch_daemon.store.database import CATALOG, Database

# Python holds the GIL while it converts a batch, so small ones keep the daemon responsive.
BATCH_BYTES = 256 * 1024
FIRST_BATCH_ROWS = 16
MAX_BATCH_ROWS = 4096
NESTED = ("list", "array", "map", "struct", "tuple")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    parameters: list[Any] | dict[str, Any]
    # The first zone that this machine knows is used.
    time_zones: Sequence[str] = ()


def answer(
    database: Database, cursor: duckdb.DuckDBPyConnection, query: Query, limits: Sql
) -> Generator[bytes, None, None]:
    """Yield empty bytes once the query is accepted, then its columns, batches and row count."""
    tables = guard.check(cursor, query.text) & large_values.COLUMNS.keys()
    _set_time_zone(cursor, query.time_zones)
    yield b""
    if tables and database.prepare_whole_rows():
        whole_rows.create_views(cursor, CATALOG, tables, sliced=False)
        with closing(_run(cursor, query, limits)) as chunks:
            try:
                yield next(chunks)
            except duckdb.OutOfMemoryException:
                # Nothing was sent yet, so try again in the way that is slower but needs less.
                whole_rows.create_views(cursor, CATALOG, tables, sliced=True)
            else:
                yield from chunks
                return
    yield from _run(cursor, query, limits)


def _run(
    cursor: duckdb.DuckDBPyConnection, query: Query, limits: Sql
) -> Generator[bytes, None, None]:
    cursor.execute("BEGIN TRANSACTION READ ONLY")
    try:
        cursor.execute(query.text, query.parameters)
        columns = [_column(name, kind) for name, kind, *_ in cursor.description]
        # The columns are sent with the first rows, so an early failure sends only its error.
        unsent = line({"columns": [column.to_wire() for column in columns]})
        rows = size = 0
        wanted = FIRST_BATCH_ROWS
        while batch := cursor.fetchmany(wanted):
            encoded = line({"rows": ToWire().rows(columns, batch)})
            rows += len(batch)
            size += len(encoded)
            _check_size(rows, size, limits)
            unsent += encoded
            # A short batch is the last one, so it is sent together with the row count.
            if len(batch) == wanted:
                yield unsent
                unsent = b""
            fitting = BATCH_BYTES * len(batch) // len(encoded)
            wanted = max(1, min(fitting, wanted * 4, MAX_BATCH_ROWS))
        yield unsent + line({"row_count": rows})
    finally:
        with suppress(duckdb.Error):
            cursor.execute("ROLLBACK")


def line(message: dict[str, Any]) -> bytes:
    try:
        options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS
        return orjson.dumps(message, default=str, option=options)
    except orjson.JSONEncodeError as error:
        raise QueryError(f"can't send a value ({error}); cast it to VARCHAR") from None


class ResultTooLarge(QueryError):
    pass


def _check_size(rows: int, size: int, limits: Sql) -> None:
    if rows > limits.max_rows:
        passed = f"{limits.max_rows:,} rows (sql.max_rows"
    elif size > limits.max_result_mb << 20:
        passed = f"{limits.max_result_mb:,} MB (sql.max_result_mb"
    else:
        return
    raise ResultTooLarge(
        f"the result passed the limit of {passed} in config.toml); "
        "add a LIMIT, or use `hookwatch export`"
    )


def _set_time_zone(cursor: duckdb.DuckDBPyConnection, names: Sequence[str]) -> None:
    for name in names:
        with suppress(duckdb.Error, LookupError, ValueError, OSError):
            # DuckDB carries its own zones, but converts times with Python's.
            zoneinfo.ZoneInfo(name)
            cursor.execute("SET SESSION TimeZone = ?", [name])
            return


def _column(name: str, kind: Any) -> Column:
    if str(kind) == "JSON":
        return Column(name, "JSON", "json")
    children = kind.children if kind.id in NESTED else ()
    parts = [_column(*child) for child in children if not isinstance(child[1], int)]
    return Column(name, str(kind), kind.id, tuple(parts))
