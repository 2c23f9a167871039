"""Copy the database, or the partitions of its tables, into staged files from one snapshot."""

from __future__ import annotations

import hashlib
import socket
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from duckdb import DuckDBPyConnection

from hookwatch.protocol.exports import PARQUET_OPTIONS, FileFormat, Part, Partition, Table
from hookwatch_daemon.store import large_values, whole_rows
from hookwatch_daemon.store.database import CATALOG, Database

Staged = tuple[Part, Path | None]

LINES_PER_FETCH = 16
# The oldest format with zstd columns, so that the DuckDB inside other tools can open the copy.
COPY_STORAGE_VERSION = "v1.2.0"


def stage_tables(
    database: Database,
    cursor: DuckDBPyConnection,
    folder: Path,
    tables: Sequence[Table],
    file_format: FileFormat,
    known: Collection[str],
) -> Generator[Staged]:
    """Every partition is listed. Those whose digest isn't `known` come with a file."""
    # Before the transaction, which would not see SQL functions that are added after it began.
    has_large_values = database.prepare_whole_rows()
    with _snapshot(cursor):
        extents = folder / "extents"
        cursor.execute(
            "COPY (SELECT session_id, started_at AS held_since FROM sessions)"
            " TO ? (FORMAT parquet)",
            [str(extents)],
        )
        yield Part("extents", extents.stat().st_size), extents
        for table in tables:
            rows = _TableExport(cursor, table, file_format, has_large_values)
            for partition, first, last in rows.partitions():
                if partition.digest in known:
                    yield Part("partition", None, partition), None
                else:
                    file = folder / partition.digest
                    rows.copy(partition.host, first, last, file)
                    yield Part("partition", file.stat().st_size, partition), file


def stage_database(
    database: Database, cursor: DuckDBPyConnection, folder: Path, tables: Sequence[Table]
) -> Generator[Staged]:
    """Copy the given tables, or the whole database if `tables` is empty."""
    file = folder / "database"
    with _new_database(cursor, file) as copy:
        with _snapshot(cursor):
            if not tables:
                cursor.execute(f"COPY FROM DATABASE {CATALOG} TO {copy}")
            for table in tables:
                cursor.execute(f'CREATE TABLE {copy}."{table.name}" AS FROM "{table.name}"')
            # This table tells a later export that it may overwrite the file.
            cursor.execute(f"CREATE SCHEMA IF NOT EXISTS {copy}.internal")
            cursor.execute(
                f"CREATE OR REPLACE TABLE {copy}.internal.export AS SELECT now() AS copied_at"
            )
        if database.prepare_whole_rows():
            file = folder / "whole"
            with _new_database(cursor, file) as whole:
                _copy_with_large_values(cursor, copy, whole)
    yield Part("database", file.stat().st_size), file


@contextmanager
def _new_database(cursor: DuckDBPyConnection, file: Path) -> Iterator[str]:
    # Every connection sees an attached database, so exports that overlap need different names.
    name = f'"{file.parent.name}-{file.name}"'
    path = str(file).replace("'", "''")
    cursor.execute(f"ATTACH '{path}' AS {name} (STORAGE_VERSION '{COPY_STORAGE_VERSION}')")
    try:
        yield name
        cursor.execute(f"CHECKPOINT {name}")
    finally:
        cursor.execute(f"DETACH {name}")


def _copy_with_large_values(cursor: DuckDBPyConnection, source: str, target: str) -> None:
    """Commit a slice at a time, which the snapshot's one transaction could not do."""
    cursor.execute(f"COPY FROM DATABASE {source} TO {target} (SCHEMA)")
    tables = cursor.execute(
        "SELECT schema_name || '.' || table_name FROM duckdb_tables() WHERE database_name = ?",
        [source.strip('"')],
    ).fetchall()
    # Otherwise DuckDB merges the slices into one row group again, in memory.
    cursor.execute("SET max_vacuum_tasks = 0")
    try:
        for (table,) in tables:
            parts = [f"FROM {source}.{table}"]
            if (name := table.removeprefix("main.")) in large_values.COLUMNS:
                parts = whole_rows.slices(cursor, name, f"{source}.{table}")
            for rows in parts:
                cursor.execute(f"INSERT INTO {target}.{table} {rows}")
        cursor.execute(f"CHECKPOINT {target}")
    finally:
        cursor.execute("RESET max_vacuum_tasks")


@contextmanager
def _snapshot(cursor: DuckDBPyConnection) -> Iterator[None]:
    cursor.begin()
    try:
        yield
    except BaseException:
        cursor.rollback()
        raise
    cursor.commit()


class _TableExport:
    """Exports one table. A row's host is its own, else its session's, else this machine."""

    def __init__(
        self,
        cursor: DuckDBPyConnection,
        table: Table,
        file_format: FileFormat,
        has_large_values: bool,
    ) -> None:
        self._expand = has_large_values and table.name in large_values.COLUMNS
        self._cursor = cursor
        self._table = table
        self._format = file_format
        self._machine = socket.gethostname()
        described = cursor.execute(f'DESCRIBE "{table.name}"').fetchall()
        self._types: dict[str, str] = {name: kind for name, kind, *_ in described}
        self._time = f't."{table.time}"'
        self._join = ""
        owner = "t"
        if "host" not in self._types:
            self._join = "LEFT JOIN sessions s ON s.session_id = t.session_id"
            owner = "s"
        self._host = f"coalesce(nullif({owner}.host, ''), $machine)"

    def partitions(self) -> Iterator[tuple[Partition, int | None, int | None]]:
        """Each partition, with the time of its first and last row in microseconds."""
        # Events never change, so hashing their ids is enough.
        content = "t.id" if self._table.name == "events" else "t"
        found = self._cursor.execute(
            f"""
            SELECT {self._host}, make_timestamp(epoch_us({self._time}))::DATE::VARCHAR,
                count(*), sum(hash({content})),
                epoch_us(min({self._time})), epoch_us(max({self._time}))
            FROM {self._table.name} t {self._join} GROUP BY 1, 2 ORDER BY 2, 1
            """,
            {"machine": self._machine},
        ).fetchall()
        if not found and self._format == "parquet":
            # A file with the columns alone, since readers refuse a pattern that matches no file.
            found = [(self._machine, str(datetime.now(UTC).date()), 0, 0, None, None)]
        for host, day, rows, checksum, first, last in found:
            facts = repr((self._table.name, self._types, host, day, rows, checksum))
            digest = hashlib.sha256(facts.encode()).hexdigest()[:24]
            yield Partition(self._table.name, host, day, rows, digest), first, last

    def copy(self, host: str, first: int | None, last: int | None, file: Path) -> None:
        within = (
            "IS NULL"
            if first is None
            else f"BETWEEN make_timestamptz({first}::BIGINT) AND make_timestamptz({last}::BIGINT)"
        )
        where = f'"{self._table.time}" {within}'
        name = self._table.name
        whole = f"FROM {name} WHERE {where}"
        if self._expand:
            whole = " UNION ALL ".join(whole_rows.slices(self._cursor, name, name, where))
        rows = f"FROM ({whole}) t {self._join} WHERE {self._host} = $host"
        parameters = {"machine": self._machine, "host": host}
        write = self._write_parquet if self._format == "parquet" else self._write_lines
        write(rows, parameters, file)

    def _write_parquet(self, rows: str, parameters: dict[str, str], file: Path) -> None:
        # The folder alone names the host, since pyarrow refuses a column that is in both.
        # Without try(), a column that has no NULL so far is declared NOT NULL.
        columns = (f'try(t."{name}") AS "{name}"' for name in self._types if name != "host")
        self._cursor.execute(
            f"COPY (SELECT {', '.join(columns)} {rows}) TO $file ({PARQUET_OPTIONS})",
            {**parameters, "file": str(file)},
        )

    def _write_lines(self, rows: str, parameters: dict[str, str], file: Path) -> None:
        """JSON columns are spliced in as text. DuckDB's writer needs 15 times their size."""
        nested = [name for name, kind in self._types.items() if kind == "JSON"]
        plain = [f"host := {self._host}"]
        for name, kind in self._types.items():
            value = f't."{name}"'
            if kind == "TIMESTAMP WITH TIME ZONE":
                value = f"strftime(make_timestamp(epoch_us({value})), '%Y-%m-%dT%H:%M:%S.%fZ')"
            if name != "host" and name not in nested:
                plain.append(f'"{name}" := {value}')
        columns = [f"to_json(struct_pack({', '.join(plain)}))", *(f't."{n}"' for n in nested)]
        self._cursor.execute(f"SELECT {', '.join(columns)} {rows}", parameters)
        with file.open("w", encoding="utf-8") as lines:
            while batch := self._cursor.fetchmany(LINES_PER_FETCH):
                for line, *values in batch:
                    line = line.removesuffix("}")
                    for name, value in zip(nested, values, strict=True):
                        line += f',"{name}":{value or "null"}'
                    # In valid JSON, a raw line break is only ever spacing.
                    lines.write(line.replace("\n", "").replace("\r", "") + "}\n")
