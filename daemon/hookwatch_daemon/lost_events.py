"""Count the events that are lost when the disk takes no more, across restarts and kills.

The count is the size of a sparse file, which can grow on a full disk. It includes the events
that are only in this daemon's memory, since a killed daemon couldn't add them afterwards.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path


class LostEvents:
    def __init__(self, file: Path) -> None:
        self._file = file
        # The part of the file's size that this daemon has added.
        self._own = 0

    def by_earlier_daemons(self) -> int:
        with suppress(OSError):
            return max(0, self._file.stat().st_size - self._own)
        return 0

    def set_own(self, number: int) -> None:
        """Record how many events would be lost if this daemon were killed now."""
        if number != self._own:
            with suppress(OSError):
                total = self.by_earlier_daemons() + number
                self._file.touch(0o600)
                os.truncate(self._file, total)
                self._own = number
