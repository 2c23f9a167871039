"""A session's current rows, and which of them changed since the last `drain_into`."""

from __future__ import annotations

from dataclasses import dataclass, field

from hookwatch.rows import Row


@dataclass(slots=True)
class Changes:
    added: list[Row] = field(default_factory=list)
    removed: list[Row] = field(default_factory=list)


class RowSet:
    def __init__(self) -> None:
        self._rows: dict[tuple[type[Row], str], Row] = {}
        # For each row touched since the last drain, what it was then.
        self._previous: dict[tuple[type[Row], str], Row | None] = {}

    def put(self, key: str, row: Row) -> None:
        place = type(row), key
        self._previous.setdefault(place, self._rows.get(place))
        self._rows[place] = row

    def drop(self, table: type[Row], key: str) -> None:
        if row := self._rows.pop((table, key), None):
            self._previous.setdefault((table, key), row)

    def clear(self) -> None:
        for table, key in list(self._rows):
            self.drop(table, key)

    def drain_into(self, changes: Changes) -> None:
        for place, old in self._previous.items():
            new = self._rows.get(place)
            if old is None or old != new:
                if old:
                    changes.removed.append(old)
                if new:
                    changes.added.append(new)
            else:
                self._rows[place] = old
        self._previous = {}
