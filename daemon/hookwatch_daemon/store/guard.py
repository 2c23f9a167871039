"""Decide from its parse tree whether a query only reads the database.

A read-only transaction is not enough: it lets `COPY … TO` through, and a query that merely
opens the database's own file makes the daemon lose its lock on it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import duckdb
import orjson

from hookwatch.errors import QueryError

TABLE_FUNCTIONS = frozenset(
    {
        *("range", "generate_series", "unnest", "repeat", "repeat_row", "summary"),
        *("json_each", "json_tree", "pg_timezone_names", "icu_calendar_names"),
        *("duckdb_columns", "duckdb_constraints", "duckdb_databases", "duckdb_functions"),
        *("duckdb_indexes", "duckdb_keywords", "duckdb_memory", "duckdb_schemas"),
        *("duckdb_settings", "duckdb_tables", "duckdb_types", "duckdb_views"),
        *("pragma_database_size", "pragma_storage_info", "pragma_table_info", "pragma_version"),
        *("duckdb_connection_count", "test_all_types"),
    }
)
# json_serialize_plan binds the SQL in its argument, and binding opens files.
REFUSED_FUNCTIONS = frozenset({"json_serialize_plan", "write_log", "nextval", "setval"})
READING_NODES = frozenset({"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"})

_READING_PRAGMA = re.compile(
    r"\s*pragma\s+(table_info|storage_info|show_tables|show_tables_expanded|database_size|version)"
    r"""\s*(\(\s*(\w+|'\w+'|"\w+")\s*\))?[\s;]*""",
    re.IGNORECASE | re.ASCII,
)
_EXPLAIN = re.compile(
    rb"explain\b\s*(analy[sz]e\b|\(\s*(analy[sz]e|format)\b[\w\s,]*\))?", re.IGNORECASE
)
_WORD = re.compile(rb"\w+|.", re.DOTALL)
_ONLY_READING = "hookwatch runs read-only queries"


def check(cursor: duckdb.DuckDBPyConnection, query: str) -> set[str]:
    """Return the tables that it reads. Raises `QueryError`, or DuckDB's error for bad syntax."""
    if "\0" in query:
        raise QueryError("the query holds a NUL character")
    statements = cursor.extract_statements(query)
    if not statements:
        raise QueryError("the query is empty")
    if len(statements) > 1:
        raise QueryError(f"{_ONLY_READING}, one at a time; this is {len(statements)} statements")
    if _READING_PRAGMA.fullmatch(query):
        return set()
    reading = _without_explain(query)
    tree = _parse(cursor, reading) or _parse(cursor, _with_plain_pivots(reading))
    if tree is None:
        verb = next(_words(reading))[1].decode(errors="replace").upper()
        what = "this statement" if verb in ("WITH", "(") else verb
        raise QueryError(f"{_ONLY_READING}; {what} is not allowed")
    tables = set()
    for node in _nodes(tree):
        _check_node(cursor, node)
        if node.get("type") == "BASE_TABLE":
            tables.add(node["qualified_name"]["path"][-1].lower())
    return tables


def _check_node(cursor: duckdb.DuckDBPyConnection, node: dict[str, Any]) -> None:
    kind = node.get("type")
    if not isinstance(kind, str):
        return
    if kind.endswith("_NODE") and kind not in READING_NODES:
        raise QueryError(f"{_ONLY_READING}; {kind.partition('_')[0]} is not allowed")
    if (name := node.get("function_name", "").lower()) in REFUSED_FUNCTIONS:
        raise QueryError(f"{_ONLY_READING}; {name}() is not allowed")
    if kind == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "").lower()
        if name not in TABLE_FUNCTIONS:
            raise QueryError(
                f"{_ONLY_READING} on its own tables; the table function {name}() is not allowed"
            )
    if kind == "BASE_TABLE" or node.get("show_type") == "SHOW":
        _check_table(cursor, node["qualified_name"]["path"])


def _check_table(cursor: duckdb.DuckDBPyConnection, path: list[str]) -> None:
    """DuckDB reads an unknown table name with a dot, like `data.csv`, as a file."""
    name = ".".join(path)
    # `recurring.t` is the table so far in `WITH RECURSIVE t USING KEY`.
    if "." not in name or (len(path) == 2 and path[0] == "recurring" and path[1].isidentifier()):
        return
    known = cursor.execute(
        """
        SELECT 1 FROM (
            SELECT schema_name, table_name FROM duckdb_tables()
            UNION ALL SELECT schema_name, view_name FROM duckdb_views()
        ) WHERE lower(table_name) = lower(?)
        """,
        [path[-1]],
    ).fetchall()
    if not known or not all(part.isidentifier() for part in path):
        raise QueryError(f"there is no table {name}, and a query may not read files")


def _parse(cursor: duckdb.DuckDBPyConnection, query: str) -> Any:
    """The tree of a single SELECT, or None for anything else."""
    [(text,)] = cursor.execute(
        "SELECT json_serialize_sql(?, skip_null := true, skip_default := true)", [query]
    ).fetchall()
    try:
        parsed = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise QueryError("the query is nested too deeply") from None
    return None if parsed["error"] or len(parsed["statements"]) != 1 else parsed["statements"]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    stack = [tree]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            yield item
            stack.extend(item.values())
        elif isinstance(item, list):
            stack.extend(item)


def _words(query: str) -> Iterator[tuple[int, bytes]]:
    """Each token's byte offset and its first word or character, in lower case."""
    text = query.encode()
    for offset, kind in duckdb.tokenize(query):
        if kind != duckdb.token_type.comment and (word := _WORD.match(text, offset)):
            yield offset, word[0].lower()
    yield len(text), b""


def _without_explain(query: str) -> str:
    text = query.encode()
    explain = _EXPLAIN.match(text, next(_words(query))[0])
    return text[explain.end() :].decode() if explain else query


def _with_plain_pivots(query: str) -> str:
    """Turn `PIVOT t ON a USING b` into `PIVOT t USING a, b`, for checking only.

    DuckDB has no tree for a PIVOT whose columns depend on the data. This form has one, with
    every table and expression of the original.
    """
    edits: dict[int, tuple[bytes, bytes]] = {}
    # For each open bracket: the next keyword expected by a PIVOT inside it, if any.
    waiting = [b""]
    for offset, word in _words(query):
        if word == b"(":
            waiting.append(b"")
        elif word == b")" and len(waiting) > 1:
            waiting.pop()
        elif word in (b"pivot", b"pivot_wider"):
            waiting[-1] = b"on"
        elif word == b"join" and waiting[-1] == b"on":
            waiting[-1] = b"condition"
        elif word in (b"on", b"using") and waiting[-1] == b"condition":
            waiting[-1] = b"on"
        elif word and word == waiting[-1]:
            edits[offset] = (word, b"using" if word == b"on" else b",")
            waiting[-1] = b"using" if word == b"on" else b""
    text = bytearray(query.encode())
    for offset, (old, new) in reversed(edits.items()):
        text[offset : offset + len(old)] = new
    return text.decode()
