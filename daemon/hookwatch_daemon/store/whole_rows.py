"""SQL that reads a table with its large values put back.

It calls a Python function for each reference. DuckDB skips that call for the rows and columns
that a query doesn't use.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import duckdb
from duckdb import DuckDBPyConnection

from hookwatch_daemon.store.large_values import COLUMNS, MARK, REFERENCE, LargeValues

# About how much large-value data one slice may hold.
SLICE_BYTES = 4 << 20
# How many rows DuckDB works on at a time.
_VECTOR_ROWS = 2048


def register_functions(connection: DuckDBPyConnection, values: LargeValues) -> None:
    """DuckDB counts a function's parameters, so the lambdas hide the optional one."""
    json, text = duckdb.sqltype("JSON"), duckdb.sqltype("VARCHAR")
    connection.create_function("expand_json", lambda value: values.expand(value), [json], json)
    connection.create_function("expand_jsonl", lambda value: values.expand(value), [text], text)
    connection.create_function("expand_varchar", values.expand_text, [text], text)


def select(table: str, source: str, where: str = "true") -> str:
    """`source` is how to name the table in SQL, such as `hookwatch.main.events`."""
    columns = (
        f"if(contains({name}, '{MARK}'), expand_{kind}({name}), {name}) AS {name}"
        for name, kind in COLUMNS[table].items()
    )
    return f"SELECT * REPLACE ({', '.join(columns)}) FROM {source} WHERE {where}"


def slices(cursor: DuckDBPyConnection, table: str, source: str, where: str = "true") -> list[str]:
    """Like `select`, but split into ranges of rows that each need little memory.

    Finding the ranges takes a scan. Unsplit, DuckDB would expand 2,048 screenshots at once.
    """
    text = f"concat({', '.join(COLUMNS[table])})"
    sizes = cursor.execute(
        f"SELECT rowid, list_sum(regexp_extract_all({text}, '{REFERENCE}', 2)::BIGINT[]) AS size "
        f"FROM {source} WHERE {where} AND contains({text}, '{MARK}') AND size > 0 ORDER BY rowid"
    ).fetchall()
    starts, first, total = [0], 0, 0
    for row, size in sizes:
        if row - first >= _VECTOR_ROWS:
            first, total = row, 0
        elif total and total + size > SLICE_BYTES:
            starts.append(row)
            first, total = row, 0
        total += size
    return [
        select(table, source, f"{where} AND rowid >= {start} AND rowid < {end}")
        for start, end in itertools.pairwise([*starts, 2**62])
    ]


def create_views(
    cursor: DuckDBPyConnection, catalog: str, tables: Iterable[str], *, sliced: bool
) -> None:
    """Hide each table from this connection, behind a temporary view with the same name."""
    for table in tables:
        source = f"{catalog}.main.{table}"
        parts = slices(cursor, table, source) if sliced else [select(table, source)]
        cursor.execute(f"CREATE OR REPLACE TEMP VIEW {table} AS {' UNION ALL '.join(parts)}")
