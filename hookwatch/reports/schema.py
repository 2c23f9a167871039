"""List the public tables and their columns, from the comments in the database."""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

from hookwatch.client import Client

SCHEMA_QUERY = """
SELECT table_name AS "table", column_name AS "column", data_type AS type,
       columns.comment AS description, tables.comment AS table_description
FROM duckdb_columns() AS columns
JOIN (
    SELECT table_oid, comment FROM duckdb_tables()
    UNION ALL SELECT view_oid, comment FROM duckdb_views()
) AS tables USING (table_oid)
WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal
ORDER BY table_name, column_index
"""


class ColumnInfo(NamedTuple):
    name: str
    type: str
    description: str


class TableInfo(NamedTuple):
    name: str
    description: str
    columns: list[ColumnInfo]


def tables(client: Client) -> list[TableInfo]:
    grouped = groupby(client.sql(SCHEMA_QUERY), lambda row: (row.table, row.table_description))
    return [
        TableInfo(
            name,
            description or "",
            [ColumnInfo(row.column, row.type, row.description or "") for row in rows],
        )
        for (name, description), rows in grouped
    ]
