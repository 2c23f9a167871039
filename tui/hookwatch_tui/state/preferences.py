"""What the dashboard remembers between runs."""

from __future__ import annotations

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

MAX_QUERIES = 200


class Preferences:
    """All of it is a convenience, so a file that can't be read or written is no error."""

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
            with tempfile.NamedTemporaryFile("w", dir=self._file.parent, delete=False) as draft:
                json.dump(content, draft, indent=2)
            os.replace(draft.name, self._file)
