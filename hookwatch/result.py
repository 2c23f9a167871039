"""A query's result, streamed from the daemon."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self
from uuid import UUID

import orjson

from hookwatch.errors import DaemonUnavailable, HookwatchError, QueryError
from hookwatch.output.frames import arrow_table, data_frame
from hookwatch.protocol.columns import Column, FromWire, ToWire
from hookwatch.protocol.transport import Exchange, Requester

if TYPE_CHECKING:
    import pandas
    import pyarrow

Parameters = Sequence[Any] | Mapping[str, Any] | None


class Record(tuple[Any, ...]):
    """A row: `row[0]`, `row.tool_name`, `row["tool_name"]` and `dict(row)` all work."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]] = ()

    def keys(self) -> tuple[str, ...]:
        return self._fields

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._fields:
                raise KeyError(key)
            key = self._fields.index(key)
        return super().__getitem__(key)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no column {name!r}; there are {', '.join(self._fields)}")

    def __repr__(self) -> str:
        pairs = zip(self._fields, self, strict=True)
        return f"Record({', '.join(f'{name}={value!r}' for name, value in pairs)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _record, (self._fields, tuple(self))


@lru_cache(maxsize=64)
def _record_type(names: tuple[str, ...]) -> type[Record]:
    # Properties, so that a column named `count` or `index` wins over the tuple's method.
    columns = {
        name: property(itemgetter(names.index(name)))
        for name in names
        if name != "keys" and not name.startswith("_")
    }
    return type("Record", (Record,), {**columns, "_fields": names, "__slots__": ()})


def _record(names: tuple[str, ...], values: Sequence[Any]) -> Record:
    """Pickled rows refer to this function by name, so it must not be moved or renamed."""
    return _record_type(names)(values)


class Result:
    """Rows can be read once. `cancel()` stops the query, from any thread.

    The constructor raises `QueryError` for a query that is refused or fails at once. A slow query
    keeps running in the daemon, and a later failure is raised when its rows are read.
    With `wait=False` nothing is sent until the first read, so the caller never blocks here.
    """

    def __init__(
        self,
        client: Requester,
        query: str,
        parameters: Parameters = None,
        timeout: float | None = None,
        *,
        wait: bool = True,
    ) -> None:
        self._exchange: Exchange | None = None
        self._client = client
        self._request = _request(query, parameters, timeout)
        self._messages: Iterator[Any] | None = None
        self._columns: tuple[Column, ...] | None = None
        self._warning: str | None = None
        self.rows_read = 0
        self._cancelled = False
        self._finished = False
        self._failure: HookwatchError | None = None
        self._rows: Iterator[Record] = iter(())
        if wait:
            self._send()

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.schema]

    @property
    def types(self) -> list[str]:
        """The columns' DuckDB types, such as `VARCHAR`."""
        return [column.type for column in self.schema]

    @property
    def schema(self) -> tuple[Column, ...]:
        if self._columns is None:
            while "columns" not in (message := self._receive()):
                self._warning = message.get("warning")
            self._columns = tuple(map(Column.from_wire, message["columns"]))
        return self._columns

    @property
    def warning(self) -> str | None:
        """Why recent events are missing from the result, such as a full disk. Usually None."""
        _ = self.schema
        return self._warning

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Record:
        while (row := next(self._rows, None)) is None:
            self._rows = self.records(next(self.batches()))
        return row

    def fetchone(self) -> Record | None:
        return next(self, None)

    def fetchall(self) -> list[Record]:
        return list(self)

    def batches(self) -> Iterator[list[list[Any]]]:
        """Batches of rows as the daemon sends them: JSON values, not yet converted."""
        _ = self.schema
        while not self._finished:
            message = self._receive()
            if "rows" in message:
                self.rows_read += len(message["rows"])
                yield message["rows"]
            elif "row_count" in message:
                self._finished = True
                self._disconnect()

    def records(self, batch: Sequence[Sequence[Any]]) -> Iterator[Record]:
        """Convert a batch from `batches()` to typed rows."""
        return map(_record_type(tuple(self.columns)), FromWire().rows(self.schema, batch))

    def arrow(self) -> pyarrow.Table:
        """Needs pyarrow."""
        return arrow_table(self.schema, self._all_batches())

    def df(self) -> pandas.DataFrame:
        """Needs pandas."""
        return data_frame(self.schema, self._all_batches())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets Polars, DuckDB and other Arrow readers take a result as it is."""
        return self.arrow().__arrow_c_stream__(requested_schema)

    def cancel(self) -> None:
        """Stop the query. A reader gets a `QueryError`, unless every row has already arrived."""
        self._cancelled = True
        self._disconnect()

    close = cancel

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def __del__(self) -> None:
        self._disconnect()

    def _disconnect(self) -> None:
        if self._exchange is not None:
            self._exchange.close()

    def _all_batches(self) -> Iterator[list[list[Any]]]:
        if self.rows_read:
            raise QueryError("this result's rows were already read; run the query again")
        return self.batches()

    def _send(self) -> Iterator[Any]:
        if self._messages is None:
            self._exchange = self._client.request("POST", "/v1/sql", self._request)
            try:
                if self._cancelled:
                    raise QueryError("the query was cancelled")
                self._exchange.response()
            except BaseException:
                self._disconnect()
                raise
            self._messages = self._exchange.messages()
        return self._messages

    def _receive(self) -> dict[str, Any]:
        """After a failure every read raises it again, so it can't be taken for the end of rows."""
        if self._failure is None and not self._cancelled:
            try:
                message: dict[str, Any] | None = next(self._send(), None)
                if message is None:
                    raise DaemonUnavailable("the daemon stopped before the result was complete")
                if "error" in message:
                    raise QueryError(message["error"])
                return message
            except HookwatchError as error:
                self._failure = error
                self._disconnect()
        if self._cancelled or self._failure is None:
            raise QueryError("the query was cancelled")
        raise self._failure


def _request(query: str, parameters: Parameters, timeout: float | None) -> orjson.Fragment:
    if isinstance(parameters, str | bytes):
        raise TypeError("parameters must be a list or a dict")
    sent = (
        {name: _parameter(value) for name, value in parameters.items()}
        if isinstance(parameters, Mapping)
        else [_parameter(value) for value in parameters or ()]
    )
    request = {"query": query, "parameters": sent, "timeout": timeout, "timezone": _local_zone()}
    try:
        return orjson.Fragment(orjson.dumps(request))
    except orjson.JSONEncodeError as error:
        raise QueryError(f"can't send the query: {error}") from None


def _parameter(value: Any) -> Any:
    """A value that JSON lacks is sent as `{"$kind": …, "value": …}`, to keep its type."""
    if (
        value is None
        or isinstance(value, str | bool)
        or (type(value) is int and abs(value) < 2**63)
    ):
        return value
    if isinstance(value, Mapping):
        return {key: _parameter(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_parameter(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        return _parameter(value.tolist())
    kind = _kind(value)
    if isinstance(value, date):
        return {"$kind": kind, "value": value.isoformat()}
    convert = ToWire().scalar(kind) or str
    return {"$kind": kind, "value": convert(value)}


def _kind(value: Any) -> str:
    kinds = {
        int: "hugeint",
        float: "double",
        Decimal: "decimal",
        datetime: "timestamp",
        date: "date",
        time_of_day: "time",
        timedelta: "interval",
        bytes: "blob",
        UUID: "uuid",
    }
    for python_type, kind in kinds.items():
        if isinstance(value, python_type):
            return kind
    raise TypeError(f"a {type(value).__name__} can't be a query's parameter")


def _local_zone() -> list[str]:
    """The caller's time zone, for dates in the query: its name, and its offset as a fallback."""
    setting = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    path = os.path.realpath(setting) if os.path.isabs(setting) else setting
    hours = round(time.localtime().tm_gmtoff / 3600)
    return [path.rpartition("zoneinfo/")[2] or "UTC", f"Etc/GMT{-hours:+}"]
