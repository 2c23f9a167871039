"""A settings file, parsed as strictly as Claude Code does and replaced atomically."""

from __future__ import annotations

import codecs
import difflib
import json
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch.home.atomic import write_atomically
from hookwatch_shims.installer.document import Document
from hookwatch_shims.json_syntax import syntax_fault

MAX_SETTINGS_BYTES = 16 << 20
# Python's parser takes these words and JavaScript's doesn't.
_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*"|(NaN|Infinity)')
_LINES = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, slots=True)
class SettingsFile:
    path: Path
    # None if the file does not exist.
    content: bytes | None

    @classmethod
    def read(cls, path: Path) -> SettingsFile:
        unread = cls(path, None)
        try:
            found = path.stat()
            if not stat.S_ISREG(found.st_mode):
                raise unread.fault("it is not a regular file")
            if found.st_size > MAX_SETTINGS_BYTES:
                raise unread.fault(f"it is larger than {MAX_SETTINGS_BYTES >> 20} MiB")
            return cls(path, path.read_bytes())
        except FileNotFoundError:
            return unread
        except OSError as error:
            raise unread.fault(f"it can't be read ({error.strerror})") from None

    @property
    def target(self) -> Path:
        """The file behind any symlinks, which must stay links."""
        return Path(os.path.realpath(self.path))

    def fault(self, what: str, line: int | None = None) -> HookwatchError:
        where = f"{self.path}, line {line}" if line else self.path
        return HookwatchError(f"{where}: {what}. The file was left alone.")

    def document(self) -> Document:
        try:
            text = (self.content or b"").decode("utf-8-sig")
            # Claude Code reads an empty file as empty settings.
            text = text if text.strip() else "{}\n"
            value = json.loads(text)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self.fault("this is not UTF-8 text; save the file as UTF-8", line) from None
        except json.JSONDecodeError as error:
            what, line = syntax_fault(error)
            raise self.fault(f"invalid JSON: {what}", line) from None
        except (RecursionError, ValueError):
            raise self.fault("its JSON is nested too deeply, or has too long a number") from None
        for match in _CONSTANT.finditer(text):
            if match[1]:
                raise self.fault(
                    f"invalid JSON: {match[1]} is no number", _line(text, match.start())
                )
        if not isinstance(value, dict):
            found = "a list" if isinstance(value, list) else "a single value"
            line = _line(text, len(text) - len(text.lstrip()))
            raise self.fault(f"settings must be a JSON object, but this is {found}", line)
        return Document(text)

    def encode(self, document: Document) -> bytes:
        has_bom = (self.content or b"").startswith(codecs.BOM_UTF8)
        return document.text.encode("utf-8-sig" if has_bom else "utf-8")

    def diff(self, content: bytes | None) -> str:
        old, new = (_LINES.findall((data or b"").decode()) for data in (self.content, content))
        old_name, new_name = (
            "/dev/null" if data is None else str(self.path) for data in (self.content, content)
        )
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in difflib.unified_diff(old, new, old_name, new_name)
        )

    def check_writable(self) -> None:
        """Refuse a read-only file, although an atomic rename could replace it."""
        target = self.target
        if self.content is not None and not _is_writable(target):
            raise self.fault("it is read-only, so it can't be written")
        folder = next(parent for parent in target.parents if parent.exists())
        if not _is_writable(folder):
            raise self.fault(f"it can't be written, because {folder} is read-only")

    def replace(self, content: bytes | None) -> None:
        """Write `content`, or delete the file for None."""
        if SettingsFile.read(self.path) != self:
            raise self.fault("another program changed it just now; try again")
        try:
            if content is None:
                self.target.unlink()
            else:
                self.target.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.target, content)
        except OSError as error:
            raise self.fault(f"it can't be written ({error.strerror})") from None


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _is_writable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o222) and os.access(path, os.W_OK)
