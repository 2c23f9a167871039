"""Backups of each settings file, and its original content, which uninstall restores."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from hookwatch.clients import CODEX
from hookwatch.home.atomic import write_atomically
from hookwatch.home.paths import Home, make_private_folder
from hookwatch_shims.installer.handlers import client_of_file, find_entries, set_groups
from hookwatch_shims.installer.settings_file import SettingsFile

KEPT_BACKUPS = 20
FOLDERS = "settings-*"
_RECORD = "installed.json"


@dataclass(frozen=True, slots=True)
class InstallRecord:
    path: str
    # The file without hookwatch, or None if install created it.
    original: str | None
    made_folder: bool
    written_sha256: str


class Backups:
    def __init__(self, home: Home, file: SettingsFile) -> None:
        self._file = file
        self._folder = home.backups / FOLDERS.replace("*", _sha256(os.fsencode(file.target))[:12])
        self.record = _load(self._folder / _RECORD)

    def original(self) -> SettingsFile:
        """The file as install found it; an empty one if that isn't known."""
        text = self.record.original if self.record else None
        return SettingsFile(self._file.path, None if text is None else text.encode())

    def without_hookwatch(self) -> bytes | None:
        """The content without hookwatch's entries: the original bytes, if nothing else changed."""
        file = self._file
        document = file.document()
        if file.content is None or not find_entries(document):
            return file.content
        if self.record and self.record.written_sha256 == _sha256(file.content):
            return self.original().content
        keep_places = client_of_file(file.path) == CODEX
        set_groups(document, {}, self.original().document(), keep_places=keep_places)
        if self.record and self.record.original is None and not document.get():
            return None
        return file.encode(document)

    def back_up(self) -> Path | None:
        if self._file.content is None:
            return None
        self._create()
        backup = self._folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{self._file.path.name}"
        write_atomically(backup, self._file.content)
        # Keep the oldest too: it is the file from before hookwatch was installed.
        for old in sorted(self._folder.glob("[0-9]*"))[1:-KEPT_BACKUPS]:
            old.unlink()
        return backup

    def save_record(self, written: bytes) -> None:
        original = self.without_hookwatch()
        made_before = self.record is not None and self.record.made_folder
        record = InstallRecord(
            str(self._file.path),
            None if original is None else original.decode(),
            made_before or not self._file.target.parent.exists(),
            _sha256(written),
        )
        if record != self.record:
            self._create()
            write_atomically(self._folder / _RECORD, json.dumps(asdict(record)).encode())

    def delete_record(self) -> None:
        (self._folder / _RECORD).unlink(missing_ok=True)

    def _create(self) -> None:
        for folder in reversed((self._folder, *self._folder.parents[:2])):
            make_private_folder(folder)


def recorded_files(home: Home) -> list[Path]:
    """Every settings file that this home was installed into, in any project."""
    records = map(_load, sorted(home.backups.glob(f"{FOLDERS}/{_RECORD}")))
    return [Path(record.path) for record in records if record]


def _load(path: Path) -> InstallRecord | None:
    try:
        return InstallRecord(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
