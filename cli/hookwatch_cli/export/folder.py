"""Bring a folder of Parquet or JSON Lines files up to date with the daemon's tables.

    TARGET/<table>/host=<host>/day=<day>/hookwatch-<source>-<slot>.<format>
    TARGET/.hookwatch/<source>/    the lock, a manifest per format, and unfinished files

`source` is the exporting home's id; `slot` hashes host and day. Other files are never changed.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import orjson

from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch.protocol.exports import TABLES, FileFormat, Partition, Table
from hookwatch_cli.export.download import Download
from hookwatch_cli.export.lock import locked
from hookwatch_cli.export.merge import Merge, Slot

# How Hive-style readers spell NULL.
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
MAX_HOST_CHARACTERS = 240


@dataclass(frozen=True, slots=True)
class TableReport:
    table: str
    rows: int
    files_written: int


@dataclass(frozen=True, slots=True)
class ManifestEntry:
    """The manifest's record of one file. The manifest is a cache: losing it only costs time."""

    # The digest of the partition in the file. None if the database no longer has any of its rows.
    digest: str | None
    # The file has rows that were since pruned from the database.
    has_history: bool
    stamp: str


def export_folder(
    client: Client,
    target: Path,
    file_format: FileFormat,
    names: Sequence[str],
    on_progress: Callable[[str], None],
) -> list[TableReport]:
    if target.exists() and not target.is_dir():
        raise HookwatchError(f"{target} is not a folder")
    source = client.request("GET", "/v1/export").json()["source"]
    if not re.fullmatch(r"[0-9a-f]{8}", source):
        raise HookwatchError("export.id in the daemon's home is damaged; remove it")
    folder = _Folder(target, source, file_format)
    tables = [table for table in TABLES.values() if not names or table.name in names]
    _make_folders(target / folder.state)
    with locked(target / folder.state / "lock"):
        shutil.rmtree(target / folder.work, ignore_errors=True)
        _make_folders(target / folder.work)
        try:
            partitions = folder.fetch(client, tables, on_progress)
            reports = []
            # DuckDB treats * and [ in a path as a glob. Paths relative to the target have none.
            with chdir(target):
                for table in tables:
                    on_progress(f"Writing {table.name}")
                    own = [found for found in partitions if found.table == table.name]
                    written = folder.update(table, own)
                    reports.append(TableReport(table.name, sum(p.rows for p in own), written))
            return reports
        finally:
            shutil.rmtree(target / folder.work, ignore_errors=True)


class _Folder:
    """Paths are relative to the target."""

    def __init__(self, target: Path, source: str, file_format: FileFormat) -> None:
        self._target = target.absolute()
        self._source = source
        self._format = file_format
        self._name = re.compile(rf"hookwatch-([0-9a-f]{{8}})-([0-9a-f]{{16}})\.{file_format}")
        self.state = Path(".hookwatch", source)
        self.work = self.state / "work"
        self._manifest_file = self._target / self.state / f"{file_format}-manifest"
        self._manifest: dict[str, dict[str, ManifestEntry]] = {}
        self._files: dict[str, dict[str, dict[str, Path]]] = {}

    def fetch(
        self, client: Client, tables: Sequence[Table], on_progress: Callable[[str], None]
    ) -> list[Partition]:
        """List the daemon's partitions, and put the changed ones into the work folder."""
        self._manifest = self._read_manifest()
        known: list[str] = []
        for table in tables:
            self._files[table.name] = files = self._list(table)
            self._manifest[table.name] = entries = {
                slot: entry
                for slot, entry in self._manifest.get(table.name, {}).items()
                if (own := files.get(slot, {}).get(self._source))
                and entry.stamp == _stamp(self._target / own)
            }
            known += (entry.digest for entry in entries.values() if entry.digest)
        request = {"format": self._format, "tables": [t.name for t in tables], "known": known}
        partitions = []
        with Download(client, dict(request)) as download:
            for part in download:
                if found := part.partition:
                    partitions.append(found)
                    on_progress(f"Reading {found.table} of {found.day}")
                if part.size is not None:
                    file = self._fresh(found) if found else self.work / "extents"
                    with (self._target / file).open("wb") as content:
                        download.save(part, content)
        return partitions

    def update(self, table: Table, partitions: Sequence[Partition]) -> int:
        """Put one table's changed files in path. Returns how many were written."""
        files, entries = self._files[table.name], self._manifest[table.name]
        current = {_slot_name(partition): partition for partition in partitions}
        slots = {}
        for name in current.keys() | {name for name in files if self._source in files[name]}:
            partition, entry, found = current.get(name), entries.get(name), files.get(name, {})
            digest = partition.digest if partition else None
            changed = entry is None or entry.digest != digest
            # If a pruned session is resumed, its keys come back under another day, so an
            # unchanged file with pruned rows must be checked for duplicates too.
            if changed or (entry and entry.has_history and table.derived):
                slots[name] = Slot(
                    changed=changed,
                    old=found.get(self._source),
                    fresh=self._fresh(partition) if partition and changed else None,
                    foreign=[file for source, file in found.items() if source != self._source],
                )
        if not any(slot.changed for slot in slots.values()):
            return 0

        with Merge(table, self._format, self.work, list(slots.values())) as merge:
            outcomes = {name: merge.combine(slot) for name, slot in slots.items()}
        # No file is replaced until all are merged. The manifest is written last, so that if this
        # export is interrupted, the next one redoes the rest.
        written = 0
        for name, outcome in outcomes.items():
            path = slots[name].old or self._new_path(current[name])
            if outcome.file is None:
                entries.pop(name, None)
                if slots[name].old:
                    _remove(path)
                continue
            if outcome.file != path:
                _install(outcome.file, path)
                written += 1
            # If rows were skipped because another home's file has them, store no digest. That
            # file may be deleted, so the next export must check again.
            digest = current[name].digest if name in current and not outcome.shared else None
            entries[name] = ManifestEntry(digest, outcome.has_history, _stamp(path))
        draft = self.work / "manifest"
        draft.write_bytes(orjson.dumps(self._manifest))
        _install(draft, self._manifest_file)
        return written

    def _read_manifest(self) -> dict[str, dict[str, ManifestEntry]]:
        try:
            return {
                table: {slot: ManifestEntry(**entry) for slot, entry in entries.items()}
                for table, entries in orjson.loads(self._manifest_file.read_bytes()).items()
            }
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return {}

    def _list(self, table: Table) -> dict[str, dict[str, Path]]:
        """Exported files, by slot and source. A folder's case may differ from its host's."""
        files: dict[str, dict[str, Path]] = {}
        for file in (self._target / table.name).glob("host=*/day=*/hookwatch-*"):
            if named := self._name.fullmatch(file.name):
                files.setdefault(named[2], {})[named[1]] = file.relative_to(self._target)
        return files

    def _fresh(self, partition: Partition) -> Path:
        return self.work / f"{TABLES[partition.table].name}-{_slot_name(partition)}"

    def _new_path(self, partition: Partition) -> Path:
        return Path(
            TABLES[partition.table].name,
            f"host={_folder_value(partition.host)}",
            f"day={_folder_value(partition.day)}",
            f"hookwatch-{self._source}-{_slot_name(partition)}.{self._format}",
        )


def _slot_name(partition: Partition) -> str:
    return _short_hash(f"{partition.day}/{partition.host}")


def _folder_value(value: str | None) -> str:
    """Percent-encoded, as readers expect, so that no recorded text can name another folder."""
    if value is None:
        return NO_VALUE
    encoded = quote(value, safe="")
    if len(encoded) <= MAX_HOST_CHARACTERS:
        return encoded
    return f"{quote(value[:16], safe='')}-{_short_hash(value)}"


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _stamp(file: Path) -> str:
    found = file.stat()
    return f"{found.st_size}:{found.st_mtime_ns}"


def _make_folders(folder: Path) -> None:
    """Create each missing folder as 0700. `parents=True` would leave the parents readable."""
    for step in (*reversed(folder.parents), folder):
        if not step.is_dir():
            step.mkdir(mode=0o700, exist_ok=True)


def _install(draft: Path, path: Path) -> None:
    draft.chmod(0o600)
    # The file that it replaces may be the only copy of pruned history.
    with draft.open("rb") as content:
        os.fsync(content.fileno())
    _make_folders(path.parent)
    draft.replace(path)


def _remove(file: Path) -> None:
    file.unlink()
    with suppress(OSError):
        file.parent.rmdir()
        file.parent.parent.rmdir()
