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
from hookwatch.home.paths import Home


class Tombstone(NamedTuple):
    """Nothing of this session or project is recorded up to `until`, or ever if that is None."""

    kind: Literal["session", "project"]
    digest: str
    until: datetime | None


def synchronize(cursor: DuckDBPyConnection, home: Home) -> None:
    """Merge the tombstones of the database and of the file, and fix any dated in the future."""
    rows = cursor.execute("SELECT kind, digest, until FROM internal.forgotten").fetchall()
    in_database, in_file = {Tombstone(*row) for row in rows}, set(_read(home.tombstones))
    wanted = in_database | in_file
    [(created,)] = cursor.execute("SELECT min(applied_at) FROM internal.migrations").fetchall()
    # If the clock is behind the database's creation, it is the clock that is wrong.
    if (now := datetime.now(UTC)) >= created:
        wanted = set(_repaired(wanted, now, saved_retention_time(home.retention_clock) or 0))
    if wanted != in_database:
        cursor.begin()
        cursor.execute("DELETE FROM internal.forgotten")
        with cursor.appender("internal.forgotten") as appender:
            appender.append_rows(wanted)
        cursor.commit()
    if wanted != in_file:
        # On a full disk the database must still open. The next opening tries again.
        with suppress(OSError):
            lines = (orjson.dumps(one._asdict()) + b"\n" for one in wanted)
            write_atomically(home.tombstones, b"".join(lines))


def saved_retention_time(file: Path) -> int | None:
    """The retention clock's time, which is never set back with the system's."""
    with suppress(OSError, ValueError):
        return int(file.read_bytes())
    return None


def _repaired(tombstones: set[Tombstone], now: datetime, passed: float) -> Iterator[Tombstone]:
    """Undo what a clock that ran ahead did. `passed` is a Unix time that has surely passed.

    A session's tombstone that is later than both `now` and `passed` is dropped: that session was
    pruned by mistake, and may be imported again.
    """
    for one in tombstones:
        if one.until is None or one.until <= now:
            yield one
        elif one.kind == "project":
            # It stays forgotten, but its new sessions must be recorded.
            yield one._replace(until=now)
        elif one.until.timestamp() <= passed:
            # Its time did pass, and the clock has been set back since.
            yield one


def _read(file: Path) -> Iterator[Tombstone]:
    """Skips damaged lines, which the database's copy then restores."""
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(ValueError, TypeError, KeyError):
            fields = orjson.loads(line)
            until = fields["until"] and datetime.fromisoformat(fields["until"]).astimezone(UTC)
            if fields["kind"] in ("session", "project"):
                yield Tombstone(fields["kind"], str(fields["digest"]), until)
