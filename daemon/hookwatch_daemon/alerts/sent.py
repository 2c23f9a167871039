"""Which alerts have gone out, so that none repeats after a restart."""

from __future__ import annotations

import hashlib
import logging
from pathlib import Path

from hookwatch.home.atomic import write_atomically

log = logging.getLogger(__name__)

REMEMBERED = 10_000


class SentAlerts:
    """The file holds digests, so it keeps no trace of a session that is later forgotten."""

    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            self._digests = dict.fromkeys(file.read_bytes().split())
        except OSError:
            self._digests = {}

    def __contains__(self, key: str) -> bool:
        return _digest(key) in self._digests

    def add(self, key: str) -> None:
        self._digests[_digest(key)] = None
        try:
            if len(self._digests) > 2 * REMEMBERED:
                self._digests = dict.fromkeys(list(self._digests)[-REMEMBERED:])
                write_atomically(self._file, b"\n".join(self._digests))
            else:
                # The newline goes first, so that a partial write can't corrupt the next entry.
                with self._file.open("ab") as file:
                    file.write(b"\n" + _digest(key))
        except OSError as error:
            log.warning("an alert may repeat after a restart: %s", error)


def _digest(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=12).hexdigest().encode()
