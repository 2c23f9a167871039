"""The log of what one backend has accepted. It has only hashes, so `forget` can leave it."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home, make_private_folder
from hookwatch_cli.export.lock import locked
from hookwatch_cli.export.otlp.spans import SPAN_ID_BYTES

SCHEMA = """
    -- A row per request and session, with its spans' ids concatenated.
    CREATE TABLE IF NOT EXISTS sent (session BLOB, spans BLOB);
    CREATE INDEX IF NOT EXISTS sent_by_session ON sent (session);
    -- Sessions with nothing left to send, as long as they keep this fingerprint.
    CREATE TABLE IF NOT EXISTS settled (session BLOB PRIMARY KEY, fingerprint TEXT);
    -- Traces that were in a request which the backend rejected.
    CREATE TABLE IF NOT EXISTS suspects (trace BLOB PRIMARY KEY);
"""


class SentLog:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def is_complete(self, session_id: str, fingerprint: str) -> bool:
        query = "SELECT 1 FROM settled WHERE session = ? AND fingerprint = ?"
        return bool(self._database.execute(query, (_hash(session_id), fingerprint)).fetchone())

    def sent(self, session_id: str) -> set[bytes]:
        query = "SELECT spans FROM sent WHERE session = ?"
        return {
            spans[start : start + SPAN_ID_BYTES]
            for (spans,) in self._database.execute(query, (_hash(session_id),))
            for start in range(0, len(spans), SPAN_ID_BYTES)
        }

    def record(self, sent: Mapping[str, list[bytes]], settled: Mapping[str, str]) -> None:
        with self._database:
            self._database.executemany(
                "INSERT INTO sent VALUES (?, ?)",
                ((_hash(session), b"".join(spans)) for session, spans in sent.items()),
            )
            self._database.executemany(
                "REPLACE INTO settled VALUES (?, ?)",
                ((_hash(session), fingerprint) for session, fingerprint in settled.items()),
            )

    def suspects(self) -> set[bytes]:
        return {trace for (trace,) in self._database.execute("SELECT trace FROM suspects")}

    def suspect(self, traces: Iterable[bytes]) -> None:
        with self._database:
            self._database.executemany("REPLACE INTO suspects VALUES (?)", zip(traces))

    def clear(self) -> None:
        with self._database:
            for table in ("sent", "settled", "suspects"):
                self._database.execute(f"DELETE FROM {table}")


@contextmanager
def open_sent_log(home: Home, url: str) -> Iterator[SentLog]:
    folder = home.root / "exports"
    make_private_folder(home.root)
    make_private_folder(folder)
    path = folder / f"otlp-{_hash(url).hex()}.sqlite"
    with locked(path.with_suffix(".lock")):
        path.touch(0o600)
        try:
            with closing(sqlite3.connect(path)) as database:
                database.executescript(SCHEMA)
                yield SentLog(database)
        except sqlite3.Error as error:
            raise HookwatchError(
                f"can't use {path}, the record of what was sent: {error}. "
                "Without that file, everything is sent again."
            ) from None


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:12]
