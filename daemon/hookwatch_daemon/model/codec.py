"""The stored form of a signal: a JSON array of its type's name and its fields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any

import orjson

from hookwatch_daemon.model import signals
from hookwatch_daemon.model.signals import Origin, Signal, Tokens

_TYPES = {
    name: kind
    for name, kind in vars(signals).items()
    if isinstance(kind, type) and issubclass(kind, Signal)
}
_VALUES = {kind: attrgetter(*(field.name for field in fields(kind))) for kind in _TYPES.values()}

# The fields that JSON does not bring back as they were.
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "ts": datetime.fromisoformat,
    "counted_from": datetime.fromisoformat,
    "times": lambda times: [datetime.fromisoformat(time) for time in times],
    "tokens": lambda tokens: Tokens(*tokens) if isinstance(tokens, list) else tokens,
    "totals": lambda totals: {model: Tokens(*tokens) for model, tokens in totals.items()},
    "origin": lambda origin: Origin(**origin) if isinstance(origin, dict) else origin,
}
_CONVERTED = {
    kind: [(i, _CONVERTERS[f.name]) for i, f in enumerate(fields(kind)) if f.name in _CONVERTERS]
    for kind in _TYPES.values()
}


def encode_signal(signal: Signal) -> bytes:
    kind = type(signal)
    encoded = orjson.dumps((kind.__name__, *_VALUES[kind](signal)), list, orjson.OPT_UTC_Z)
    # orjson's result keeps its whole 4 KB buffer, and a batch holds thousands of these.
    return bytes(memoryview(encoded))


def decode_signal(data: bytes | str) -> Signal:
    name, *values = orjson.loads(data)
    kind = _TYPES[name]
    for index, convert in _CONVERTED[kind]:
        if values[index] is not None:
            values[index] = convert(values[index])
    return kind(*values)
