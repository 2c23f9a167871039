"""The record of what was erased. A file keeps a copy, in case the database is lost."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import orjson
from duckdb import DuckDBPyConnection

from hookwatch.home.atomic import write_atomically


class Tombstone(NamedTuple):
    """Nothing of this session or project is recorded up to `until`, or ever if that is None."""

    kind: Literal["session", "project"]
    digest: str
    until: datetime | None


def synchronize(cursor: DuckDBPyConnection, file: Path) -> None:
    """Merge the tombstones of the database and of the file, and fix any dated in the future."""
    rows = cursor.execute("SELECT kind, digest, until FROM internal.forgotten").fetchall()
    in_database, in_file = {Tombstone(*row) for row in rows}, set(_read(file))
    wanted = in_database | in_file
    [(created,)] = cursor.execute("SELECT min(applied_at) FROM internal.migrations").fetchall()
    # If the clock is behind the database's creation, it is the clock that is wrong.
    if (now := datetime.now(UTC)) >= created:
        future = {one for one in wanted if one.until and one.until > now}
        # A clock that ran ahead wrote these. What was pruned by mistake may be imported again,
        # but a project that the user chose to forget stays forgotten.
        wanted -= future
        wanted |= {one._replace(until=now) for one in future if one.kind == "project"}
    if wanted != in_database:
        cursor.begin()
        cursor.execute("DELETE FROM internal.forgotten")
        with cursor.appender("internal.forgotten") as appender:
            appender.append_rows(wanted)
        cursor.commit()
    if wanted != in_file:
        # On a full disk the database must still open. The next opening tries again.
        with suppress(OSError):
            write_atomically(file, b"".join(orjson.dumps(one._asdict()) + b"\n" for one in wanted))


def _read(file: Path) -> Iterator[Tombstone]:
    """Skips damaged lines, which the database's copy then restores."""
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(ValueError, TypeError, KeyError):
            fields = orjson.loads(line)
            until = fields["until"] and datetime.fromisoformat(fields["until"]).astimezone(UTC)
            if fields["kind"] in ("session", "project"):
                yield Tombstone(fields["kind"], str(fields["digest"]), until)
