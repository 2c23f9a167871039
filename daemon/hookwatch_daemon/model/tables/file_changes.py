"""The `file_changes` table: a row for each edit of a file."""

from __future__ import annotations

from datetime import datetime

from hookwatch.rows import FileChange
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.rowset import RowSet


class FileChanges:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._ranks: dict[str, tuple[bool, datetime]] = {}

    def add(self, signal: s.FilePatched) -> None:
        # A hook and the transcript both report an edit. Keep the transcript's, as an import would.
        key, rank = f"{signal.id}:{signal.file_index}", (signal.from_hook, signal.ts)
        if self._ranks.setdefault(key, rank) < rank:
            return
        self._ranks[key] = rank
        row = FileChange(
            session_id=signal.session_id,
            tool_use_id=signal.id,
            ts=signal.ts,
            path=signal.path,
            added=signal.added,
            removed=signal.removed,
            agent_id=signal.agent_id,
            patch=signal.patch,
            file_index=signal.file_index,
        )
        self._rows.put(key, row)
