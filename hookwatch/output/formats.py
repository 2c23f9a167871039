"""Write a query's rows as a table, JSON, JSON Lines, CSV or Markdown, as they stream."""

from __future__ import annotations

import csv
import io
import re
from binascii import a2b_base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias

import orjson

from hookwatch.output.tables import Layout, records
from hookwatch.output.text import printable, printable_json
from hookwatch.protocol.columns import (
    BINARY,
    NUMBERS,
    TIMESTAMPS,
    WIDE_INTEGERS,
    Codec,
    Column,
    Convert,
)

Batches: TypeAlias = Iterable[Sequence[Sequence[Any]]]

FORMATS = ("table", "json", "jsonl", "csv", "markdown")
# A table's column widths are computed from this much of a result; the rest is streamed.
MEASURED_ROWS = 2000
MEASURED_CHARACTERS = 4_000_000

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
# An underscore inside a word is plain text, which keeps names like tool_calls readable.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


def render(
    name: str,
    columns: Sequence[Column],
    batches: Batches,
    *,
    width: int | None = None,
    terminal: bool = False,
) -> Iterator[str]:
    """Text for `Result.schema` and `Result.batches()`. A table is cut to `width`, if given."""
    match name:
        case "json":
            return _json(columns, batches)
        case "jsonl":
            return ("\n".join(lines) + "\n" for lines in _objects(columns, batches))
        case "csv":
            return _csv(columns, batches, terminal)
        case "markdown":
            return _markdown(columns, batches)
    return _table(columns, batches, width)


def text_rows(
    columns: Sequence[Column], batch: Sequence[Sequence[Any]], null: str = "NULL"
) -> list[list[str]]:
    """Each value as text, not yet made printable."""
    writers = [_text_writer(column) for column in columns]
    return [
        [null if value is None else write(value) for write, value in zip(writers, row, strict=True)]
        for row in batch
    ]


class _ToJson(Codec):
    """From the daemon's encoding to plain JSON: a DECIMAL, sent as a string, becomes a number."""

    def scalar(self, kind: str) -> Convert | None:
        if kind in WIDE_INTEGERS or kind == "decimal":
            return lambda number: orjson.Fragment(_digits(number))
        if kind in BINARY:
            return _blob
        if kind in ("float", "double"):
            # JSON has no NaN or infinity.
            return lambda number: None if isinstance(number, str) else number
        return _nested_json if kind == "json" else None

    def map(self, column: Column, pairs: list[tuple[Any, Any]]) -> Any:
        return {key if isinstance(key, str) else _dump(key): value for key, value in pairs}


def _nested_json(text: str) -> orjson.Fragment | str:
    """The text itself is kept, because parsing would round large numbers."""
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        # DuckDB's JSON allows NaN, trailing commas and any depth.
        return text
    return orjson.Fragment(text.strip().replace("\n", " ").replace("\r", " "))


def _digits(number: int | str) -> str:
    """Plain digits for a decimal that Python wrote with an exponent: 1E-7 is 0.0000001."""
    if isinstance(number, str) and "E" in number:
        from decimal import Decimal

        return f"{Decimal(number):f}"
    return str(number)


def _blob(encoded: str) -> str:
    """A blob as DuckDB's own cast to VARCHAR writes it, so that it can be cast back."""
    return "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b"\\'\"" else f"\\x{byte:02X}"
        for byte in a2b_base64(encoded)
    )


def _interval(seconds: float) -> str:
    whole, micros = divmod(round(abs(seconds) * 1e6), 1_000_000)
    clock = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
    return ("-" if seconds < 0 else "") + clock + f".{micros:06}".rstrip("0").rstrip(".")


def _dump(value: Any) -> str:
    return orjson.dumps(value).decode()


def _text_writer(column: Column) -> Callable[[Any], str]:
    if column.children:
        convert = _ToJson().converter(column)
        return lambda value: _dump(convert(value) if convert else value)
    if column.kind in TIMESTAMPS:
        return lambda value: str(value).replace("T", " ", 1)
    if column.kind in BINARY:
        return _blob
    writers: dict[str, Callable[[Any], str]] = {
        "varchar": str,
        "decimal": _digits,
        "interval": _interval,
    }
    return writers.get(column.kind, lambda value: value if isinstance(value, str) else _dump(value))


def unique_names(columns: Sequence[Column]) -> list[str]:
    """Number repeated names (`id`, `id_1`), or a JSON object would lose one of the values."""
    taken = {column.name for column in columns}
    names: list[str] = []
    for column in columns:
        name, number = column.name, 0
        while name in names or (number and name in taken):
            number += 1
            name = f"{column.name}_{number}"
        names.append(name)
    return names


def _objects(columns: Sequence[Column], batches: Batches) -> Iterator[list[str]]:
    names = unique_names(columns)
    for batch in filter(None, batches):
        rows = _ToJson().rows(columns, batch)
        yield [printable_json(_dump(dict(zip(names, row, strict=True)))) for row in rows]


def _json(columns: Sequence[Column], batches: Batches) -> Iterator[str]:
    started = False
    for objects in _objects(columns, batches):
        yield (",\n" if started else "[\n") + ",\n".join(objects)
        started = True
    yield "\n]\n" if started else "[]\n"


def _csv(columns: Sequence[Column], batches: Batches, terminal: bool) -> Iterator[str]:
    def lines(rows: Iterable[Iterable[str]]) -> str:
        out = io.StringIO()
        # csv only quotes a field with CR or LF if the line ending has them. So write CRLF,
        # and then replace it with LF.
        writer = csv.writer(out, lineterminator="\r\n")
        for row in rows:
            writer.writerow(row)
            out.seek(out.tell() - 2)
            out.write("\n")
            out.truncate()
        return printable(out.getvalue()) if terminal else out.getvalue()

    guards = [
        str if column.kind in NUMBERS or column.kind == "interval" else _not_a_formula
        for column in columns
    ]
    yield lines([[_not_a_formula(column.name) for column in columns]])
    for batch in batches:
        yield lines(
            [guard(cell) for guard, cell in zip(guards, row, strict=True)]
            for row in text_rows(columns, batch, null="")
        )


def _not_a_formula(text: str) -> str:
    """Prefix an apostrophe, so that a spreadsheet shows `=1+1` as text and doesn't run it."""
    return f"'{text}" if _FORMULA.match(text) else text


def _markdown(columns: Sequence[Column], batches: Batches) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        escaped = (
            _MARKDOWN.sub(r"\\\g<0>", printable(cell.replace("\r\n", "\n"))).replace("\n", "<br>")
            for cell in cells
        )
        return f"| {' | '.join(escaped)} |\n"

    yield line(column.name for column in columns)
    yield line("---:" if column.kind in NUMBERS else "---" for column in columns)
    for batch in batches:
        yield "".join(map(line, text_rows(columns, batch)))


def _table(columns: Sequence[Column], batches: Batches, width: int | None) -> Iterator[str]:
    remaining = iter(batches)
    measured: list[list[str]] = []
    size = 0
    for batch in remaining:
        rows = text_rows(columns, batch)
        measured += rows
        size += sum(len(cell) for row in rows for cell in row)
        if len(measured) >= MEASURED_ROWS or size >= MEASURED_CHARACTERS:
            break
    names = [column.name for column in columns]
    layout = Layout(names, measured, [column.kind in NUMBERS for column in columns], width)
    rest = (text_rows(columns, batch) for batch in remaining)
    if width is not None and layout.width > width and measured:
        yield from (records(names, rows, width) for rows in chain([measured], rest))
    else:
        yield layout.heading() + layout.lines(measured)
        yield from map(layout.lines, rest)
