"""A result's columns, and the JSON encoding of types that JSON lacks, such as DECIMAL."""

from __future__ import annotations

import math
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple, TypeAlias

import orjson

Convert: TypeAlias = Callable[[Any], Any]

_SIZES = ("tinyint", "smallint", "integer", "bigint")
WIDE_INTEGERS = frozenset({"hugeint", "uhugeint", "bignum"})
INTEGERS = frozenset({*_SIZES, *(f"u{size}" for size in _SIZES), *WIDE_INTEGERS})
FLOATS = frozenset({"float", "double"})
NUMBERS = INTEGERS | FLOATS | {"decimal"}
INSTANTS = frozenset({"timestamp with time zone", "timestamptz_ns"})
TIMESTAMPS = INSTANTS | {"timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"}
TIMES = frozenset({"time", "time_ns", "time with time zone"})
BINARY = frozenset({"blob", "geometry"})
LISTS = frozenset({"list", "array"})


class Column(NamedTuple):
    """`type` is DuckDB's, such as `DECIMAL(9,2)[]`, and `kind` its family, such as `list`."""

    name: str
    type: str
    kind: str
    # A list's item, a map's key and value, or a struct's fields.
    children: tuple[Column, ...] = ()

    def to_wire(self) -> dict[str, Any]:
        nested = {"children": [child.to_wire() for child in self.children]} if self.children else {}
        return {"name": self.name, "type": self.type, "kind": self.kind, **nested}

    @classmethod
    def from_wire(cls, data: dict[str, Any]) -> Column:
        children = tuple(map(cls.from_wire, data.get("children", ())))
        return cls(data["name"], data["type"], data["kind"], children)


class Codec:
    """Converts the values in rows, nested ones too. A subclass picks a converter for each kind."""

    def scalar(self, kind: str) -> Convert | None:
        """The converter for this kind of value, or None if it needs no conversion."""
        raise NotImplementedError

    def pairs(self, column: Column, value: Any) -> Iterable[Any]:
        """The entries of a map. On the wire they are pairs, because keys need not be text."""
        return list(value)

    def map(self, column: Column, pairs: list[tuple[Any, Any]]) -> Any:
        return pairs

    def rows(self, columns: Sequence[Column], rows: Sequence[Sequence[Any]]) -> list[Any]:
        converters = [self.converter(column) for column in columns]
        if not rows or not any(converters):
            return list(rows)
        converted = (
            [None if value is None else convert(value) for value in values] if convert else values
            for convert, values in zip(converters, zip(*rows, strict=True), strict=True)
        )
        return list(zip(*converted, strict=True))

    def converter(self, column: Column) -> Convert | None:
        if not column.children:
            return self.scalar(column.kind)
        parts = [self.converter(child) for child in column.children]
        if column.kind == "map":
            return lambda value: self.map(
                column,
                [(_apply(parts[0], k), _apply(parts[1], v)) for k, v in self.pairs(column, value)],
            )
        if not any(parts):
            return None
        if column.kind in LISTS:
            return lambda value: [_apply(parts[0], item) for item in value]
        if column.kind == "tuple":
            return lambda value: list(map(_apply, parts, value))
        return lambda value: dict(zip(value, map(_apply, parts, value.values()), strict=True))


class ToWire(Codec):
    """From DuckDB's Python values to JSON values."""

    def scalar(self, kind: str) -> Convert | None:
        if kind in FLOATS:
            return lambda value: value if math.isfinite(value) else str(value)
        if kind in WIDE_INTEGERS:
            return lambda value: (
                value if isinstance(value, int) and abs(value) < 2**63 else str(value)
            )
        if kind in BINARY:
            return lambda value: b2a_base64(value, newline=False).decode()
        if kind in TIMES or kind == "decimal":
            return str
        return timedelta.total_seconds if kind == "interval" else None

    def pairs(self, column: Column, value: Any) -> Iterable[Any]:
        # For keys that Python can't hash, such as lists, DuckDB gives {"key": […], "value": […]}.
        if column.children[0].children and isinstance(value.get("key"), list):
            return zip(value["key"], value["value"], strict=True)
        return list(value.items())


class FromWire(Codec):
    """From the JSON values that the daemon sent to Python values."""

    def scalar(self, kind: str) -> Convert | None:
        if kind in FLOATS:
            return float
        if kind in WIDE_INTEGERS:
            return int
        if kind in BINARY:
            return a2b_base64
        if kind in TIMESTAMPS:
            return _or_text(datetime.fromisoformat)
        if kind in TIMES:
            return _or_text(time.fromisoformat)
        match kind:
            case "json":
                return _or_text(orjson.loads)
            case "date":
                return _or_text(date.fromisoformat)
            case "interval":
                return lambda seconds: timedelta(seconds=seconds)
            case "decimal":
                from decimal import Decimal

                return Decimal
            case "uuid":
                from uuid import UUID

                return UUID
        return None

    def map(self, column: Column, pairs: list[tuple[Any, Any]]) -> Any:
        key = column.children[0]
        return pairs if key.children or key.kind == "json" else dict(pairs)


def _apply(convert: Convert | None, value: Any) -> Any:
    return value if convert is None or value is None else convert(value)


def _or_text(parse: Convert) -> Convert:
    """DuckDB has values that Python lacks, such as the year 10000. They stay text."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError:
            return text

    return convert
