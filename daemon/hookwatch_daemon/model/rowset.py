"""A session's current rows, and how they differ from those last handed out."""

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
        self._handed_out: dict[tuple[type[Row], str], Row | None] = {}

    def put(self, key: str, row: Row) -> None:
        place = type(row), key
        self._handed_out.setdefault(place, self._rows.get(place))
        self._rows[place] = row

    def drop(self, table: type[Row], key: str) -> None:
        if row := self._rows.pop((table, key), None):
            self._handed_out.setdefault((table, key), row)

    def clear(self) -> None:
        for table, key in list(self._rows):
            self.drop(table, key)

    def drain_into(self, changes: Changes) -> None:
        for place, old in self._handed_out.items():
            new = self._rows.get(place)
            if old is None or old != new:
                if old:
                    changes.removed.append(old)
                if new:
                    changes.added.append(new)
            else:
                self._rows[place] = old
        self._handed_out = {}
