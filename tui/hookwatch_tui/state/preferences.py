"""What the dashboard remembers between runs."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from hookwatch.home.atomic import write_atomically

MAX_QUERIES = 200


class Preferences:
    """Nothing here is essential, so a file that can't be read or written is ignored."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.theme: str | None = None
        # The first-run offers that the user has answered.
        self.offered: list[str] = []
        # Newest first.
        self.queries: list[str] = []
        with suppress(OSError, ValueError):
            match json.loads(file.read_bytes()):
                case {"theme": str() | None as theme, "offered": [*offered], "queries": [*queries]}:
                    self.theme = theme
                    self.offered = list(map(str, offered))
                    self.queries = list(map(str, queries))

    def add_query(self, query: str) -> None:
        self.queries = [query, *(old for old in self.queries if old != query)][:MAX_QUERIES]
        self.save()

    def save(self) -> None:
        content = {"theme": self.theme, "offered": self.offered, "queries": self.queries}
        with suppress(OSError):
            write_atomically(self._file, json.dumps(content, indent=2).encode())
