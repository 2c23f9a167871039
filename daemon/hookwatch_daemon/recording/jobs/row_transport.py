"""Send rows between processes as JSON columns, which takes a third of the time of pickling them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime
from operator import attrgetter

import orjson

from hookwatch.rows import ROW_TYPES, Row

_TYPES = {kind.TABLE: kind for kind in ROW_TYPES}


def encode_rows(rows: Iterable[Row]) -> bytes:
    by_table: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_table[row.TABLE].append(row)
    return orjson.dumps(
        {
            table: [list(map(attrgetter(field.name), of_table)) for field in fields(_TYPES[table])]
            for table, of_table in by_table.items()
        }
    )


def decode_rows(encoded: bytes) -> list[Row]:
    rows: list[Row] = []
    for table, columns in orjson.loads(encoded).items():
        kind = _TYPES[table]
        # As pickle does, skip `__init__`. Passing every field by keyword is much slower.
        of_table = [object.__new__(kind) for _ in columns[0]]
        for field, column in zip(fields(kind), columns, strict=True):
            if str(field.type).startswith("datetime"):
                column = [ts and datetime.fromisoformat(ts) for ts in column]
            for row, value in zip(of_table, column, strict=True):
                setattr(row, field.name, value)
        rows += of_table
    return rows
