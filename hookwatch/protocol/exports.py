"""The types that the daemon and `hookwatch export` exchange."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from hookwatch.rows import ROW_TYPES

FileFormat: TypeAlias = Literal["parquet", "jsonl"]

# A row group is held in memory until it is written, and payloads are large.
# DuckDB accepts a byte limit for a row group only with PRESERVE_ORDER off.
PARQUET_OPTIONS = (
    "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '32MB', PRESERVE_ORDER false"
)


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    key: tuple[str, ...]
    time: str
    # A derived row can later change, move to another day or be deleted.
    derived: bool


TABLES = {
    table.name: table
    for table in (
        Table("events", ("id",), "ts", derived=False),
        *(
            Table(row.TABLE, tuple(dict.fromkeys(("session_id", *row.KEY))), row.TIME, derived=True)
            for row in ROW_TYPES
        ),
        Table("damaged_lines", ("file", "line"), "ts", derived=False),
    )
}


@dataclass(frozen=True, slots=True)
class Partition:
    """One table's rows of one host and one UTC day. `digest` changes when they do."""

    table: str
    host: str
    day: str | None
    rows: int
    digest: str


@dataclass(frozen=True, slots=True)
class Part:
    """A header line in an export's stream, followed by `size` bytes of a file."""

    # The `extents` file has, for each session, the time from which the database has its rows.
    kind: Literal["partition", "extents", "database"]
    # None if no file follows, because the caller's copy of this partition is up to date.
    size: int | None
    partition: Partition | None = None
