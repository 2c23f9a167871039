"""The stored form of a signal: a JSON array of its tag and its fields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any

import orjson

from hookwatch_daemon.model.signals import SIGNAL_TYPES, HookContext, Signal, Tokens

_TAGS = {kind: tag for tag, kind in SIGNAL_TYPES.items()}
_VALUES = {kind: attrgetter(*(field.name for field in fields(kind))) for kind in _TAGS}

# How to restore the types that JSON doesn't have, by the field's annotation.
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "datetime": datetime.fromisoformat,
    "list[datetime]": lambda times: [datetime.fromisoformat(time) for time in times],
    "Tokens": lambda tokens: Tokens(*tokens),
    "dict[str, Tokens]": lambda totals: {model: Tokens(*of) for model, of in totals.items()},
    "HookContext": lambda context: HookContext(**context),
}
_CONVERTED = {
    kind: {
        index: convert
        for index, field in enumerate(fields(kind))
        if (convert := _CONVERTERS.get(str(field.type).removesuffix(" | None")))
    }
    for kind in _TAGS
}


class UnreadableSignal(ValueError):
    """The stored text is damaged, or has a tag or fields that this version doesn't know."""


def encode_signal(signal: Signal) -> bytes:
    kind = type(signal)
    encoded = orjson.dumps((_TAGS[kind], *_VALUES[kind](signal)), list, orjson.OPT_UTC_Z)
    # orjson's result keeps its whole 4 KB buffer, and a batch holds thousands of these.
    return bytes(memoryview(encoded))


def decode_signal(data: bytes | str) -> Signal:
    try:
        tag, *values = orjson.loads(data)
        kind = SIGNAL_TYPES[tag]
        for index, convert in _CONVERTED[kind].items():
            if index < len(values) and values[index] is not None:
                values[index] = convert(values[index])
        signal = kind(*values)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UnreadableSignal(repr(error)) from None
    if not isinstance(signal.session_id, str) or signal.ts is None:
        raise UnreadableSignal("it has no session or no time")
    return signal
