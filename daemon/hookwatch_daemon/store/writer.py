"""The one writer: a batch becomes one transaction."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any

import duckdb
import orjson
from duckdb import DuckDBPyConnection

from hookwatch.rows import ROW_TYPES, Row
from hookwatch_daemon.store.batch import Batch, TimeRange, key_columns
from hookwatch_daemon.store.database import Database
from hookwatch_daemon.store.large_values import COLUMNS, LargeValues
from hookwatch_daemon.store.lookups import stored_ids

log = logging.getLogger(__name__)

# Fewer rows are quicker to write, but DuckDB unpacks 2,048 of them to read one.
SIGNALS_PER_ROW = 4
_BAD_VALUE = (duckdb.DataError, duckdb.InvalidInputException, TypeError, ValueError, OverflowError)


def commit(database: Database, batch: Batch) -> int:
    """Store all of the batch or none. Returns how many derived rows DuckDB rejected."""
    try:
        _commit(database, batch, batch.added.values())
    except _BAD_VALUE:
        log.exception("a batch holds a value that the database rejects")
        fit = _storable(database, list(batch.added.values()))
        _commit(database, batch, fit)
        return len(batch.added) - len(fit)
    return 0


def prepare_retry(database: Database, batch: Batch) -> None:
    """A commit can fail after its rows were written, so make the batch safe to store twice."""
    if batch.events:
        with database.cursor() as cursor:
            stored = stored_ids(cursor, [event.id for event in batch.events])
        batch.events = [event for event in batch.events if event.id not in stored]
    if not batch.retried:
        batch.removed += batch.added.values()
        batch.retried = True


def _commit(database: Database, batch: Batch, rows: Iterable[Row]) -> None:
    large = database.large_values
    events = [event._replace(payload=large.shrink(event.payload)) for event in batch.events]
    # Closing the cursor rolls back whatever was not committed.
    with database.cursor() as cursor:
        cursor.begin()
        _append(cursor, "events", events)
        _delete_sessions(cursor, "internal.signals", "ts", batch.reread)
        _append(cursor, "internal.signals", list(_signal_rows(batch, large)))
        _append(cursor, "internal.session_days", batch.days)
        _replace(cursor, "internal.offsets", "path", list(batch.offsets.values()))
        _replace(cursor, "internal.facts", "name", list(batch.facts.items()))
        if batch.damage:
            cursor.execute(
                "DELETE FROM damaged_lines WHERE (file, line) IN (SELECT unnest(?), unnest(?))",
                [[row.file for row in batch.damage], [row.line for row in batch.damage]],
            )
            _append(cursor, "damaged_lines", batch.damage)
        if batch.followed is not None:
            cursor.execute("DELETE FROM internal.followed")
            _append(cursor, "internal.followed", list(batch.followed.items()))
        if batch.up_to_date:
            cursor.execute(
                "DELETE FROM internal.stale_sessions WHERE session_id IN (SELECT unnest(?))",
                [batch.up_to_date],
            )
        _append(cursor, "internal.stale_sessions", batch.stale)
        for kind in ROW_TYPES:
            _delete_sessions(cursor, kind.TABLE, kind.TIME, batch.rebuilt)
        for kind, removed in _by_kind(batch.removed).items():
            _delete_rows(cursor, kind, removed)
        _append_rows(cursor, rows, large)
        cursor.commit()


def _signal_rows(batch: Batch, large: LargeValues) -> Iterator[tuple[str, datetime, str]]:
    for session_id, stored in batch.signals.items():
        for start in range(0, len(stored.lines), SIGNALS_PER_ROW):
            lines = stored.lines[start : start + SIGNALS_PER_ROW]
            yield session_id, stored.ts, "\n".join([large.shrink(line.decode()) for line in lines])


def _storable(database: Database, rows: list[Row]) -> list[Row]:
    """The rows that DuckDB accepts, found by bisection."""
    try:
        with database.cursor() as cursor:
            cursor.begin()
            _append_rows(cursor, rows, database.large_values)
    except _BAD_VALUE:
        half = len(rows) // 2
        return _storable(database, rows[:half]) + _storable(database, rows[half:]) if half else []
    return rows


def _append(
    cursor: DuckDBPyConnection,
    table: str,
    rows: Iterable[Sequence[Any]],
    columns: list[str] | None = None,
) -> None:
    if rows:
        with cursor.appender(table, columns=columns) as appender:
            appender.append_rows(rows)


def _replace(
    cursor: DuckDBPyConnection, table: str, key: str, rows: Sequence[Sequence[Any]]
) -> None:
    """Upsert by the table's first column."""
    if rows:
        keys = [row[0] for row in rows]
        cursor.execute(f"DELETE FROM {table} WHERE {key} IN (SELECT unnest(?))", [keys])
        _append(cursor, table, rows)


def _append_rows(cursor: DuckDBPyConnection, rows: Iterable[Row], large: LargeValues) -> None:
    for kind, of_kind in _by_kind(rows).items():
        names = [field.name for field in fields(kind)]
        _append(cursor, kind.TABLE, _values(kind, of_kind, large), names)


def _values(kind: type[Row], rows: list[Row], large: LargeValues) -> Iterator[Sequence[Any]]:
    read = attrgetter(*(field.name for field in fields(kind)))
    encoders: dict[int, Callable[[Any], str]] = {}
    for index, field in enumerate(fields(kind)):
        match COLUMNS.get(kind.TABLE, {}).get(field.name):
            case "VARCHAR":
                encoders[index] = large.shrink_text
            case "JSON":
                encoders[index] = lambda value: large.shrink(orjson.dumps(value).decode())
            case None if field.type == "Any":
                encoders[index] = lambda value: orjson.dumps(value).decode()
    for row in rows:
        values: Any = read(row)
        if encoders:
            values = list(values)
            for index, encode in encoders.items():
                if values[index] is not None:
                    values[index] = encode(values[index])
        yield values


def _delete_rows(cursor: DuckDBPyConnection, kind: type[Row], rows: list[Row]) -> None:
    key = key_columns(kind)
    times = [getattr(row, kind.TIME) for row in rows]
    cursor.execute(
        f"DELETE FROM {kind.TABLE} WHERE {kind.TIME} BETWEEN ? AND ? "
        f"AND ({', '.join(key)}) IN (SELECT {', '.join(['unnest(?)'] * len(key))})",
        [min(times), max(times), *([getattr(row, name) for row in rows] for name in key)],
    )


def _delete_sessions(
    cursor: DuckDBPyConnection, table: str, time_column: str, sessions: Mapping[str, TimeRange]
) -> None:
    if spans := sessions.values():
        cursor.execute(
            f"DELETE FROM {table} WHERE {time_column} BETWEEN ? AND ? "
            "AND session_id IN (SELECT unnest(?))",
            [min(span.start for span in spans), max(span.end for span in spans), list(sessions)],
        )


def _by_kind(rows: Iterable[Row]) -> dict[type[Row], list[Row]]:
    grouped: dict[type[Row], list[Row]] = defaultdict(list)
    for row in rows:
        grouped[type(row)].append(row)
    return grouped
