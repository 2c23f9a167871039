"""A mapping that keeps each name's latest value by timestamp, whatever the order of arrival."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from hookwatch_daemon.model.timeline import MIN_TIME

_UNSET = (MIN_TIME, None)


class LatestValues:
    __slots__ = ("_values",)

    def __init__(self) -> None:
        self._values: dict[str, tuple[datetime, Any]] = {}

    def set(self, name: str, ts: datetime, value: Any) -> None:
        if value is not None:
            since, known = self._values.get(name, _UNSET)
            if ts > since or (ts == since and repr(value) > repr(known)):
                self._values[name] = ts, value

    def get(self, name: str) -> Any:
        return self._values.get(name, _UNSET)[1]

    def since(self, name: str) -> datetime:
        return self._values.get(name, _UNSET)[0]
