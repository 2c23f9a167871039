"""Read transcripts into the session cache, and track how far each file has been read."""

from __future__ import annotations

import os
from collections.abc import Iterable

from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.recording.session_cache import SessionCache
from hookwatch_daemon.sources.transcripts import Position, Slice, read_slice, store_position
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.database import Database


class TranscriptReader:
    def __init__(self, database: Database, sessions: SessionCache, policy: Policy) -> None:
        self._database = database
        self._sessions = sessions
        self.policy = policy
        self._positions: dict[str, Position] = {}

    def set_policy(self, policy: Policy) -> None:
        """All positions must be committed. Those of excluded files never are, and are dropped."""
        self.policy = policy
        self._positions.clear()

    def load_positions(self, paths: Iterable[str]) -> None:
        """Fetch many files' positions in one query."""
        if missing := [path for path in paths if path not in self._positions]:
            with self._database.cursor() as cursor:
                saved = lookups.positions(cursor, missing)
            self._positions |= {path: Position.load(saved.get(path)) for path in missing}

    def is_new(self, path: str) -> bool:
        """Whether the file has never been read."""
        self.load_positions([path])
        return self._positions[path] == Position()

    def session_in(self, path: str) -> str | None:
        """The session of the last line that was read from a file whose position is loaded."""
        return self._positions[path].session_id

    def drop(self, paths: Iterable[str]) -> None:
        """Evict positions. If one was not committed yet, some lines are harmlessly read twice."""
        for path in paths:
            self._positions.pop(path, None)

    def advance(self, path: str, *, finished: bool = False) -> Slice | None:
        """Read the next slice of a file. None if it is unchanged; OSError if unreadable."""
        found = os.stat(path)
        if path not in self._positions:
            self.load_positions([path])
        if self._positions[path].is_at_end(found):
            return None
        read = read_slice(path, self._positions[path], self.policy, finished=finished)
        self._sessions.add_signals(read.signals)
        self._positions[path] = read.position
        store_position(self._sessions.batch, path, read)
        return read
