"""Merge the rows of an earlier export with fresh ones from the database.

An old row is dropped if a fresh row in any partition has its key. It is also dropped if the model
deleted it: the database still covers that time in its session, but no longer has the row. Any other
old row was pruned from the database, so it is kept: the export is now its only copy.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import duckdb

from hookwatch.errors import HookwatchError
from hookwatch.protocol.exports import PARQUET_OPTIONS, FileFormat, Table

MEMORY_LIMIT = "1GB"
# More than the largest event takes as a line of JSON.
MAX_LINE_BYTES = 160 << 20
COPY_OPTIONS: dict[FileFormat, str] = {
    "parquet": PARQUET_OPTIONS,
    # Lines pass through as they are.
    "jsonl": "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''",
}


@dataclass(frozen=True, slots=True)
class Slot:
    """The files of one host and day."""

    # The database's rows differ from those last exported. Then `fresh` has them, if any are left.
    changed: bool
    old: Path | None
    fresh: Path | None
    # Files from other homes. If two homes imported the same transcripts, they hold the same rows.
    foreign: Sequence[Path]


@dataclass(frozen=True, slots=True)
class MergeResult:
    # What belongs in the slot now: the old file, a new one, or None for no rows.
    file: Path | None
    has_history: bool
    # Some rows were left out because a foreign file has them.
    shared: bool


class Merge:
    def __init__(
        self, table: Table, file_format: FileFormat, work: Path, slots: Sequence[Slot]
    ) -> None:
        self._table = table
        self._format = file_format
        self._work = work
        self._slots = slots
        self._counts: dict[str, tuple[int, int]] = {}
        self._duckdb = duckdb.connect(
            config={
                "memory_limit": MEMORY_LIMIT,
                "threads": 1,
                "temp_directory": str(work / "spill"),
                "autoinstall_known_extensions": False,
            }
        )
        self._duckdb.execute("SET enable_progress_bar = false")

    def __enter__(self) -> Self:
        if old := [slot.old for slot in self._slots if slot.old]:
            self._mark_kept_rows(old)
        return self

    def __exit__(self, *_: object) -> None:
        self._duckdb.close()

    def combine(self, slot: Slot) -> MergeResult:
        total, kept = self._counts.get(str(slot.old), (0, 0))
        shared = slot.fresh is not None and bool(slot.foreign) and self._overlaps(slot)
        if slot.fresh is None and kept in (0, total):
            return MergeResult(slot.old if kept else None, has_history=True, shared=False)
        if not kept and not shared:
            return MergeResult(slot.fresh, has_history=False, shared=False)

        content = "try(COLUMNS(* EXCLUDE (_file, _key, _session, _time)))"
        selects = []
        if slot.fresh:
            others = f"ANTI JOIN {self._rows(slot.foreign)} USING (_key)" if shared else ""
            selects.append(f"FROM {self._rows([slot.fresh])} {others}")
        if slot.old and kept:
            selects.append(
                f"FROM {self._rows([slot.old])} SEMI JOIN"
                f" (FROM old_rows WHERE kept AND _file = {_literal(slot.old)}) USING (_key)"
            )
        merged = self._work / f"merged-{self._table.name}-{self._slots.index(slot)}"
        [(rows,)] = self._run(
            f"COPY (SELECT {content} FROM ({' UNION ALL BY NAME '.join(selects)}))"
            f" TO {_literal(merged)} ({COPY_OPTIONS[self._format]})"
        )
        return MergeResult(merged if rows else None, has_history=bool(kept), shared=shared)

    def _mark_kept_rows(self, old: Sequence[Path]) -> None:
        fresh = [slot.fresh for slot in self._slots if slot.fresh]
        replaced = f"_key IN (SELECT _key FROM {self._rows(fresh)})" if fresh else "false"
        deleted = "false"
        changed = [_literal(slot.old) for slot in self._slots if slot.old and slot.changed]
        if self._table.derived and changed:
            deleted = f"_file IN ({', '.join(changed)}) AND _time >= held_since"
        self._run(
            f"""
            CREATE TABLE old_rows AS
            SELECT _file, _key, (({replaced}) OR ({deleted})) IS NOT true AS kept
            FROM {self._rows(old)}
            LEFT JOIN read_parquet({_literal(self._work / "extents")}) held
                ON held.session_id = _session
            """
        )
        counts = self._run("SELECT _file, count(*), count_if(kept) FROM old_rows GROUP BY _file")
        self._counts = {file: (total, kept) for file, total, kept in counts}

    def _overlaps(self, slot: Slot) -> bool:
        assert slot.fresh
        both = f"{self._rows([slot.fresh])} SEMI JOIN {self._rows(slot.foreign)} USING (_key)"
        return bool(self._run(f"SELECT 1 FROM {both} LIMIT 1"))

    def _rows(self, files: Sequence[Path]) -> str:
        """The files' rows, with `_file`, `_key`, `_session` and `_time` alike in either format."""
        options = f"[{', '.join(map(_literal, files))}], filename = '_file', hive_partitioning = 0"
        if self._format == "parquet":
            reader, field = f"read_parquet({options}, union_by_name = true)", '"{}"'
        else:
            # The reader's buffers are as large as the longest line that it must allow for.
            longest = min(MAX_LINE_BYTES, max(file.stat().st_size for file in files) + 1)
            reader = f"read_ndjson_objects({options}, maximum_object_size = {longest})"
            field = "(json ->> '{}')"
        key = ", ".join(f"{field.format(name)}::VARCHAR" for name in self._table.key)
        return (
            f"(SELECT *, to_json([{key}])::VARCHAR AS _key,"
            f" {field.format('session_id')} AS _session,"
            f" {field.format(self._table.time)}::TIMESTAMPTZ AS _time FROM {reader})"
        )

    def _run(self, query: str) -> list[tuple[Any, ...]]:
        try:
            return self._duckdb.execute(query).fetchall()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            raise HookwatchError(
                f"can't update {self._table.name}, which is left as it was: {cause}\n"
                "If a file there is damaged, move it away and export again."
            ) from None


def _literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
