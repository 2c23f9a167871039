"""Numbered migrations. Once released, a file in `migrations/` never changes; add the next one."""

from __future__ import annotations

from pathlib import Path

from duckdb import DuckDBPyConnection

MIGRATIONS = {
    int(file.name[:3]): file
    for file in sorted((Path(__file__).parent / "migrations").glob("*.sql"))
}
LATEST = max(MIGRATIONS)


def schema_version(cursor: DuckDBPyConnection) -> int:
    if not cursor.execute(
        "FROM duckdb_tables() WHERE schema_name = 'internal' AND table_name = 'migrations' "
        "AND database_name = current_database()"
    ).fetchall():
        return 0
    ((version,),) = cursor.execute("SELECT max(version) FROM internal.migrations").fetchall()
    return version or 0


def migrate(cursor: DuckDBPyConnection, up_to: int = LATEST) -> None:
    """Apply the missing migrations in one transaction, so that a kill changes nothing."""
    current = schema_version(cursor)
    if current == up_to:
        return
    cursor.begin()
    if not current:
        cursor.execute("CREATE SCHEMA internal")
        cursor.execute("CREATE TABLE internal.migrations (version INTEGER, applied_at TIMESTAMPTZ)")
    for version, file in MIGRATIONS.items():
        if current < version <= up_to:
            cursor.execute(file.read_text("utf-8"))
            cursor.execute("INSERT INTO internal.migrations VALUES (?, now())", [version])
    cursor.commit()
