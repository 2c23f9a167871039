"""Read untrusted JSON. A value of the wrong type, or too large for its column, reads as None."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

import orjson

from hookwatch.events import EPOCH
from hookwatch_daemon.model.signals import Signal

EXCERPT = 2000
_LAST_TIME = datetime(2250, 1, 1, tzinfo=UTC)

Json = dict[str, Any]
Signals = Iterator[Signal]


class Scrub(Protocol):
    def text(self, text: str) -> str | None: ...

    def data(self, value: Any) -> Any: ...


def string(value: Any) -> str | None:
    return value if value and type(value) is str else None


def mapping(value: Any) -> Json:
    return value if type(value) is dict else {}


def items(value: Any) -> list[Any]:
    return value if type(value) is list else []


def number(value: Any, limit: int = 1 << 40) -> int | None:
    if type(value) is int:
        return value if 0 <= value < limit else None
    return int(value) if type(value) is float and 0 <= value < limit else None


def small_number(value: Any) -> int | None:
    return value if type(value) is int and abs(value) < 1 << 31 else None


def iso_time(value: Any) -> datetime | None:
    try:
        time = datetime.fromisoformat(value)
        if time.tzinfo is not UTC:
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None
    return time if EPOCH <= time < _LAST_TIME else None


def unix_time(value: Any) -> datetime | None:
    milliseconds = number(value, int(_LAST_TIME.timestamp()) * 1000)
    return None if milliseconds is None else EPOCH + timedelta(milliseconds=milliseconds)


def content_text(content: Any) -> str:
    """The text of a message's or a result's content, which is a string or a list of blocks."""
    if type(content) is str:
        return content
    return "\n".join(filter(None, (string(mapping(block).get("text")) for block in items(content))))


def scrubbed(value: Any, scrub: Scrub) -> str | None:
    return scrub.text(value) if value and type(value) is str else None


def with_json_masked(output: str, scrub: Scrub) -> str:
    """Mask the values in a hook's JSON, since in its text an escaped quote can hide a secret."""
    try:
        value = orjson.loads(output)
        masked = scrub.data(value)
        return output if masked is value else orjson.dumps(masked).decode()
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return output


def excerpt(value: Any, scrub: Scrub | None = None) -> str | None:
    """The start of a text. It is masked before it is cut, since half a secret isn't recognised."""
    text = scrubbed(value, scrub) if scrub else string(value)
    return text and (text.strip()[:EXCERPT] or None)


def transcript_path(value: Any) -> str | None:
    path = string(value)
    return (
        path if path and path[0] == "/" and path.endswith(".jsonl") and "\0" not in path else None
    )
