"""Feed transcripts to the ledger. Following and importing share these positions."""

from __future__ import annotations

import os
from collections.abc import Iterable

from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.recording.session_cache import SessionCache
from hookwatch_daemon.sources.transcripts import Position, Slice, read_slice, store_position
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.database import Database


class TranscriptReader:
    def __init__(self, database: Database, ledger: SessionCache, policy: Policy) -> None:
        self._database = database
        self._ledger = ledger
        self._policy = policy
        self._positions: dict[str, Position] = {}

    def recall(self, paths: Iterable[str]) -> None:
        """Fetch many files' positions in one query."""
        if missing := [path for path in paths if path not in self._positions]:
            with self._database.cursor() as cursor:
                saved = lookups.positions(cursor, missing)
            self._positions |= {path: Position.load(saved.get(path)) for path in missing}

    def is_new(self, path: str) -> bool:
        """Whether a file whose position was recalled has never been read."""
        return self._positions[path] == Position()

    def drop(self, paths: Iterable[str]) -> None:
        """At worst, lines whose position wasn't committed yet are read twice, which is harmless."""
        for path in paths:
            self._positions.pop(path, None)

    def advance(self, path: str, *, finished: bool = False) -> Slice | None:
        """Take in the next slice of a file. None if it is unchanged; OSError if unreadable."""
        found = os.stat(path)
        if path not in self._positions:
            self.recall([path])
        if self._positions[path].is_at_end(found):
            return None
        read = read_slice(path, self._positions[path], self._policy, finished=finished)
        self._ledger.add_signals(read.signals)
        self._positions[path] = read.position
        store_position(self._ledger.batch, path, read)
        return read
