"""Rebuild the typed rows that the daemon sent as JSON."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")
Converter = Callable[[Any], Any]


def decode(kind: type[T], data: dict[str, Any]) -> T:
    """Unknown keys are dropped, so that a newer daemon can add fields."""
    return kind(
        **{
            name: value if convert is None or value is None else convert(value)
            for name, convert in _converters(kind)  # type: ignore[arg-type]
            if (value := data.get(name, ...)) is not ...
        }
    )


@cache
def _converters(kind: type) -> list[tuple[str, Converter | None]]:
    hints = get_type_hints(kind)
    return [(field.name, _converter(hints[field.name])) for field in fields(kind)]


def _converter(hint: Any) -> Converter | None:
    if hint is datetime:
        return datetime.fromisoformat
    if isinstance(hint, type) and is_dataclass(hint):
        return lambda value: decode(hint, value)
    if get_origin(hint) is UnionType:
        return _converter(get_args(hint)[0])
    if get_origin(hint) is list and (item := _converter(get_args(hint)[0])):
        return lambda values: [item(value) for value in values]
    return None
