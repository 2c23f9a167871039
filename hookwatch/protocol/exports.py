"""What the daemon and the command line agree on when tables travel as files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from hookwatch.rows import ROW_TYPES

FileFormat: TypeAlias = Literal["parquet", "jsonl"]

# A row group is held in memory until it is written, and payloads are large.
# DuckDB can bound a group's bytes only where it needn't keep the rows' order.
PARQUET_OPTIONS = (
    "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '32MB', PRESERVE_ORDER false"
)


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    key: tuple[str, ...]
    time: str
    # The model may change a derived row, move it to another day or take it back.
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
    """A line of an export's stream. `size` bytes of a file follow it."""

    # `extents` says since when the database has held each session.
    kind: Literal["partition", "extents", "database"]
    # None if no file follows, because the client has this partition as it is.
    size: int | None
    partition: Partition | None = None
