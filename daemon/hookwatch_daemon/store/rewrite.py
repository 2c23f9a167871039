"""Erase rows by copying all the others into a new database file, then renaming it.

A DELETE neither shrinks the file nor erases the text. The old file is untouched until the rename,
so after a kill either all of the rows are erased or none is.
"""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb
import orjson
from duckdb import DuckDBPyConnection

from hookwatch.errors import HookwatchError
from hookwatch.home.atomic import sync_to_disk
from hookwatch.home.paths import Home, make_private_folder
from hookwatch_daemon.store.database import NEW_FILE, ROW_GROUP_SIZE
from hookwatch_daemon.store.large_values import COLUMNS, LARGE, MARK, REFERENCE, LargeValues
from hookwatch_daemon.store.migrate import migrate, schema_version
from hookwatch_daemon.store.tombstones import Tombstone

# Tried in turn. Only a file from 0.1.0 needs the later limits: it has large values in its tables,
# and DuckDB unpacks 2,048 values at a time.
MEMORY_LIMITS_MB = (256, 512, 768, 1280, 2560, 8192)
# The agent must still be able to write while both files exist.
SPARE_DISK_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Removal:
    sessions: Sequence[str]
    tombstones: Sequence[Tombstone]
    # Rows without a known session are removed if they are older than this, or in these folders.
    orphans_before: datetime | None = None
    orphan_folders: Sequence[str] = ()


def draft_folder(database: Path) -> Path:
    return database.with_name("rewrite")


def discard_draft(database: Path) -> None:
    shutil.rmtree(draft_folder(database), ignore_errors=True)


def connect(database: Path, memory_mb: int = MEMORY_LIMITS_MB[0]) -> DuckDBPyConnection:
    """Use one thread: that keeps rows in time order for look-ups, and leaves CPU for the agent."""
    make_private_folder(draft_folder(database))
    return duckdb.connect(
        config={
            "memory_limit": f"{memory_mb}MiB",
            "threads": 1,
            "temp_directory": str(draft_folder(database) / "tmp"),
            "write_buffer_row_group_count": 1,
            "disabled_optimizers": "join_order,build_side_probe_side",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )


def attach(connection: DuckDBPyConnection, path: Path, name: str, option: str) -> None:
    quoted = str(path).replace("'", "''")
    connection.execute(f"ATTACH '{quoted}' AS {name} (TYPE duckdb, {option}); USE {name}")


def count_events(cursor: DuckDBPyConnection, removal: Removal) -> int:
    query = f"SELECT count(*) FROM events WHERE {_is_removed('events', removal, 'sessions')}"
    return int(cursor.execute(query).fetchall()[0][0])


def check_room(home: Home, share_kept: float) -> None:
    database = home.database.resolve()
    needed = int(database.stat().st_size * share_kept) + SPARE_DISK_BYTES
    if (free := shutil.disk_usage(database.parent).free) < needed:
        raise HookwatchError(
            f"rewriting {database} needs about {needed >> 20:,} MB of free disk, "
            f"and there are {free >> 20:,} MB; nothing was removed. The rows that stay are copied "
            "to a new file first, so free that much elsewhere on this disk and run it again"
        )


def rewrite(home: Home, removal: Removal, *, share_kept: float = 1.0) -> None:
    """The database must be closed."""
    # If the database is a symlink, rewrite its target and keep the link.
    database, large = home.database.resolve(), LargeValues(home.large_values)
    check_room(home, share_kept)
    try:
        with connect(database) as connection:
            # Empty the write-ahead log, or DuckDB would replay it into the new file.
            attach(connection, database, "old", f"ROW_GROUP_SIZE {ROW_GROUP_SIZE}")
            connection.execute("CHECKPOINT old")
        draft, digests = _write_draft(database, removal, large, MEMORY_LIMITS_MB)
        draft.chmod(0o600)
        sync_to_disk(draft)
        large.plan_cleanup()
        draft.replace(database)
    except (duckdb.Error, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise HookwatchError(f"can't rewrite {database}: {cause}; nothing was removed") from None
    finally:
        discard_draft(database)
    sync_to_disk(database.parent)
    large.keep_only(digests)


def has_large_values(connection: DuckDBPyConnection) -> bool:
    """Whether the tables still hold values that belong in files, going by DuckDB's statistics."""
    return any(
        connection.execute(
            f"FROM pragma_storage_info('{table}') WHERE column_name IN ? "
            "AND try_cast(stats.max_string_length AS BIGINT) > ? LIMIT 1",
            # A rewrite takes time, which values just over the limit are not worth.
            [list(columns), 2 * LARGE],
        ).fetchall()
        for table, columns in _large_columns(connection).items()
    )


def _write_draft(
    database: Path, removal: Removal, large: LargeValues, limits_mb: Sequence[int]
) -> tuple[Path, set[str]]:
    """The new file, and the digests of the large values that it refers to."""
    draft = draft_folder(database) / database.name
    discard_draft(database)
    memory_mb, *higher = limits_mb
    try:
        with connect(database, memory_mb) as connection:
            attach(connection, database, "old", "READ_ONLY")
            version = schema_version(connection)
            # The migrations give the new file its comments and its columns' compression.
            attach(connection, draft, "new", f"ROW_GROUP_SIZE {ROW_GROUP_SIZE}, {NEW_FILE}")
            migrate(connection, up_to=version)
            _copy(connection, removal, large)
            connection.execute("CHECKPOINT new")
            return draft, referenced_values(connection)
    except duckdb.Error as error:
        # During a commit or checkpoint, running out of memory has another error type.
        if not (higher and ("allocate" in str(error) or "pin block" in str(error))):
            raise
    return _write_draft(database, removal, large, higher)


def _copy(connection: DuckDBPyConnection, removal: Removal, large: LargeValues) -> None:
    """Large values that an older version left in the tables are moved to files on the way."""
    text = duckdb.sqltype("VARCHAR")
    for name, shrink in {
        "shrink_json": large.shrink,
        "shrink_varchar": large.shrink_text,
        "shrink_jsonl": lambda lines: "\n".join(map(large.shrink, lines.split("\n"))),
    }.items():
        connection.create_function(name, shrink, [text], text)
    tables = connection.execute(
        "SELECT schema_name || '.' || table_name, bool_or(column_name = 'session_id') "
        "FROM duckdb_columns() WHERE database_name = 'new' AND table_oid IN "
        "(SELECT table_oid FROM duckdb_tables() WHERE database_name = 'new') GROUP BY ALL"
    ).fetchall()
    connection.execute("DELETE FROM new.internal.migrations")
    for table, has_session in tables:
        name = table.removeprefix("main.")
        removed = _is_removed(name, removal, "old.main.sessions") if has_session else "false"
        shrunk = ", ".join(
            f"if(strlen({column}) > {LARGE}, shrink_{kind}({column}), {column}) AS {column}"
            for column, kind in COLUMNS.get(name, {}).items()
        )
        connection.execute(
            f"INSERT INTO new.{table} BY NAME SELECT * {shrunk and f'REPLACE ({shrunk})'} "
            f"FROM old.{table} WHERE NOT ({removed})"
        )
    connection.execute("USE new")
    with connection.appender("internal.forgotten") as appender:
        appender.append_rows(removal.tombstones)


def referenced_values(connection: DuckDBPyConnection) -> set[str]:
    query = " UNION ".join(
        f"SELECT unnest(regexp_extract_all({column}, '{REFERENCE}', 1)) FROM {table} "
        f"WHERE contains({column}, '{MARK}')"
        for table, columns in _large_columns(connection).items()
        for column in columns
    )
    return {digest for (digest,) in connection.execute(query).fetchall()}


def _large_columns(connection: DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """`COLUMNS`, without the tables that an older schema lacks."""
    found = connection.execute(
        "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"
    ).fetchall()
    return {name: of for name, of in COLUMNS.items() if (name.rpartition(".")[2],) in found}


def _is_removed(table: str, removal: Removal, sessions: str) -> str:
    """An SQL condition, never NULL, that is true for the rows to remove."""
    tests = [_is_among("session_id", removal.sessions)]
    if removal.orphans_before and table in ("events", "damaged_lines"):
        tests.append(
            f"ts < TIMESTAMPTZ '{removal.orphans_before.isoformat()}' AND "
            f"(session_id IS NULL OR session_id NOT IN (SELECT session_id FROM {sessions}))"
        )
    if removal.orphan_folders and table == "events":
        tests.append(_is_among("cwd", removal.orphan_folders))
    return " OR ".join(f"coalesce({test}, false)" for test in tests)


def _is_among(column: str, values: Sequence[str]) -> str:
    literal = orjson.dumps(values).decode().replace("'", "''")
    return f"{column} IN (SELECT unnest('{literal}'::JSON::VARCHAR[]))"
