"""Build an Arrow table or a data frame from a result, using the result's column types."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

from hookwatch.errors import HookwatchError
from hookwatch.extras import install_hint
from hookwatch.output.formats import Batches, text_rows, unique_names
from hookwatch.protocol.columns import (
    BINARY,
    FLOATS,
    INSTANTS,
    LISTS,
    TIMESTAMPS,
    WIDE_INTEGERS,
    Column,
    Convert,
    FromWire,
)

_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}
# As Arrow names them. pandas' nullable types have the same names in capitals.
_INTEGERS = {f"{u}{kind}": f"{u}int{bits}" for kind, bits in _BITS.items() for u in ("", "u")}
_ARROW_NAMES = _INTEGERS | {
    "boolean": "bool",
    "float": "float32",
    "double": "float64",
    "date": "date32",
    "time": "time64[us]",
    "time_ns": "time64[us]",
    "interval": "duration[us]",
    "null": "null",
}


class _ForArrow(FromWire):
    def scalar(self, kind: str) -> Convert | None:
        if kind in ("json", "uuid", "bignum", "time with time zone"):
            return str
        if kind in ("union", "variant"):
            return lambda value: text_rows([Column("", "", kind)], [[value]])[0][0]
        return super().scalar(kind)

    def converter(self, column: Column) -> Convert | None:
        convert = super().converter(column)
        if column.kind == "tuple":
            return lambda value: tuple(convert(value) if convert else value)
        return convert

    def map(self, column: Column, pairs: list[tuple[Any, Any]]) -> Any:
        return pairs


def arrow_table(columns: Sequence[Column], batches: Batches) -> Any:
    pa = _import_optional("pyarrow", "an Arrow table")
    types = [_arrow_type(pa, column) for column in columns]
    chunks: list[list[Any]] = [[] for _ in columns]
    for batch in batches:
        by_column = zip(*_ForArrow().rows(columns, batch), strict=True)
        for column, kind, done, values in zip(columns, types, chunks, by_column, strict=True):
            try:
                done.append(pa.array(values, kind))
            except (pa.ArrowException, OverflowError) as error:
                raise _conversion_error(column, error) from None
    arrays = list(map(pa.chunked_array, chunks, types))
    return pa.table(arrays, names=unique_names(columns))


def data_frame(columns: Sequence[Column], batches: Batches) -> Any:
    """Integers and booleans get pandas' nullable types, so a NULL doesn't turn them into floats."""
    pd = _import_optional("pandas", "a data frame")
    rows = [row for batch in batches for row in FromWire().rows(columns, batch)]
    series = {}
    for index, (name, column) in enumerate(zip(unique_names(columns), columns, strict=True)):
        values = [row[index] for row in rows]
        try:
            series[name] = pd.Series(values, dtype=_pandas_type(column, values))
        except (ValueError, TypeError, OverflowError) as error:
            raise _conversion_error(column, error) from None
    return pd.DataFrame(series)


def _arrow_type(pa: Any, column: Column) -> Any:
    kind = column.kind
    parts = [_arrow_type(pa, child) for child in column.children]
    if kind in _ARROW_NAMES:
        return pa.type_for_alias(_ARROW_NAMES[kind])
    if kind in TIMESTAMPS:
        return pa.timestamp("us", "UTC" if kind in INSTANTS else None)
    if kind in ("hugeint", "uhugeint"):
        return pa.decimal128(38, 0)
    if kind == "decimal":
        return pa.decimal128(*map(int, column.type.partition("(")[2].rstrip(")").split(",")))
    if kind in BINARY:
        return pa.binary()
    if kind in LISTS:
        return pa.list_(parts[0])
    if kind == "map":
        return pa.map_(*parts)
    if kind in ("struct", "tuple"):
        names = [child.name or f"element{n}" for n, child in enumerate(column.children, 1)]
        return pa.struct(list(zip(names, parts, strict=True)))
    return pa.string()


def _pandas_type(column: Column, values: Iterable[Any]) -> str:
    kind = column.kind
    if kind in _INTEGERS:
        return _INTEGERS[kind].replace("int", "Int").replace("u", "U")
    if kind in WIDE_INTEGERS:
        # sum() gives a HUGEINT, whose values nearly always fit in 64 bits.
        return "Int64" if all(abs(value or 0) < 2**63 for value in values) else "object"
    if kind in TIMESTAMPS:
        return "datetime64[us, UTC]" if kind in INSTANTS else "datetime64[us]"
    if kind in FLOATS:
        return _ARROW_NAMES[kind]
    others = {
        "boolean": "boolean",
        "varchar": "string",
        "enum": "category",
        "date": "datetime64[us]",
        "interval": "timedelta64[us]",
    }
    return others.get(kind, "object")


def _import_optional(name: str, purpose: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        message = f"{purpose} needs {name}: {install_hint(name)}"
        raise ModuleNotFoundError(message, name=name) from None


def _conversion_error(column: Column, error: Exception) -> HookwatchError:
    return HookwatchError(f"can't convert the column {column.name} ({error}); cast it to VARCHAR")
