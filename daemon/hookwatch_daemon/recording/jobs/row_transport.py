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
        names = [field.name for field in fields(kind)]
        for index, field in enumerate(fields(kind)):
            if str(field.type).startswith("datetime"):
                columns[index] = [ts and datetime.fromisoformat(ts) for ts in columns[index]]
        rows += (kind(**dict(zip(names, row, strict=True))) for row in zip(*columns, strict=True))
    return rows
