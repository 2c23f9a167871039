"""Keep large values, such as screenshots, in files beside the database.

DuckDB reads and writes a column 2,048 values at a time, so one run of screenshots would slow
down every row near it. In the tables, a long JSON string is replaced by a reference:

    {"type": "image", "base64": "iVBORw0KGgo…[large value 9f86d081884c7d65…, 484012 bytes]"}

A reference starts like its string, which is enough for a summary. The file is named after the
hash of its content, so a value that several rows share is stored once.
"""

from __future__ import annotations

import gzip
import hashlib
import logging
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from hookwatch.home.atomic import sync_to_disk, write_atomically
from hookwatch.home.paths import make_private_folder

log = logging.getLogger(__name__)

# The columns that may hold references, with the format of each.
COLUMNS = {
    "events": {"payload": "JSON"},
    "tool_calls": {"input": "JSON"},
    "permissions": {"input": "JSON"},
    "turns": {"prompt": "VARCHAR"},
    "messages": {"text": "VARCHAR"},
    "file_changes": {"patch": "VARCHAR"},
    "internal.signals": {"data": "JSONL"},
}
LARGE = 32 << 10
MARK = "[large value "
# The end of a reference. It is also used in SQL.
REFERENCE = r"\[large value ([0-9a-f]{32}), (\d{1,10}) bytes\]"
KEPT_CHARACTERS = 500

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_REFERENCE_END = re.compile(REFERENCE + '"$')
# The keys under which tools return an image or a PDF, as base64.
_MEDIA_KEYS = ('"base64":', '"data":')


class LargeValues:
    """Any thread may use it. A value's file is on disk before its reference is returned."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cleanup_mark = folder / "cleanup-due"

    def in_use(self) -> bool:
        return self._folder.exists()

    def shrink(self, json: str) -> str:
        """Move the long strings of a JSON text to files."""
        if len(json) <= LARGE:
            return json
        shrunk = _JSON_STRING.sub(lambda match: self._shrink_string(match[0]), json)
        # If it is large because of many small parts, as a long patch is, move all of it.
        return shrunk if len(shrunk) <= 2 * LARGE else self._save(self.expand(json), start="")

    def shrink_text(self, text: str) -> str:
        if len(text) <= LARGE:
            return text
        return str(orjson.loads(self._save(orjson.dumps(text).decode(), text[:KEPT_CHARACTERS])))

    def shrink_value(self, value: Any, *, save: bool) -> Any:
        """Like `shrink`, but for parsed JSON, whose shape stays the same.

        Without `save`, it writes nothing, and replaces only strings that already have a file.
        """
        json = orjson.dumps(value)
        if len(json) <= LARGE:
            return value
        with suppress(OSError):
            shrunk = _JSON_STRING.sub(lambda m: self._shrink_string(m[0], save), json.decode())
            return orjson.loads(shrunk)
        return value

    def expand(self, json: str, *, media: bool = True) -> str:
        """Undo `shrink`. With `media=False`, references to images and PDFs stay."""

        def load(match: re.Match[str]) -> str:
            skip = not media and json.endswith(_MEDIA_KEYS, 0, match.start())
            return match[0] if skip else self._load(match[0])

        return _JSON_STRING.sub(load, json) if MARK in json else json

    def expand_text(self, text: str) -> str:
        return str(self.expand_value(text))

    def expand_value(self, value: Any, *, media: bool = True) -> Any:
        json = orjson.dumps(value).decode()
        return orjson.loads(self.expand(json, media=media)) if MARK in json else value

    def plan_cleanup(self) -> None:
        """Note on disk that `keep_only` is due, in case the daemon is killed before it."""
        if self.in_use():
            self._cleanup_mark.touch()

    def needs_cleanup(self) -> bool:
        return self._cleanup_mark.exists()

    def keep_only(self, digests: Collection[str]) -> None:
        for file in self._folder.glob("*"):
            if file.stem not in digests and file != self._cleanup_mark:
                file.unlink()
        self._cleanup_mark.unlink(missing_ok=True)

    def _shrink_string(self, string: str, save: bool = True) -> str:
        if len(string) <= LARGE:
            return string
        return self._save(string, orjson.loads(string)[:KEPT_CHARACTERS], save)

    def _save(self, json: str, start: str, save: bool = True) -> str:
        """Return the reference, as a JSON string. It is also the file's first line."""
        content = json.encode()
        digest = hashlib.sha256(content).hexdigest()[:32]
        reference = orjson.dumps(f"{start}…{MARK}{digest}, {len(content)} bytes]")
        if not (file := self._folder / f"{digest}.gz").exists():
            if not save:
                return json
            make_private_folder(self._folder)
            write_atomically(file, gzip.compress(reference + b"\n" + content, compresslevel=1))
            sync_to_disk(self._folder)
        return reference.decode()

    def _load(self, string: str) -> str:
        if not (end := _REFERENCE_END.search(string)):
            return string
        try:
            stored = gzip.decompress((self._folder / f"{end[1]}.gz").read_bytes()).decode()
        except (OSError, EOFError, zlib.error) as error:
            log.warning("can't read the large value %s: %s", end[1], error)
            return string
        reference, _, json = stored.partition("\n")
        # Recorded text that merely ends like a reference stays as it is.
        return json if string == reference else string
