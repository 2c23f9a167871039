"""Replace a file so that a reader, or a crash, finds either the old one or the new one."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_SUFFIX = ".draft"


def write_atomically(path: Path, content: bytes, *, mode: int | None = None) -> None:
    """The file keeps its owner and, unless one is given, its mode. A new one is private."""
    fd, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=_SUFFIX)
    try:
        with open(fd, "wb") as file:
            file.write(content)
            file.flush()
            with suppress(FileNotFoundError):
                old = path.stat()
                with suppress(PermissionError):
                    os.fchown(fd, old.st_uid, old.st_gid)
                shutil.copymode(path, temporary)
            if mode is not None:
                os.fchmod(fd, mode)
            os.fsync(fd)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def sync_to_disk(path: Path) -> None:
    """Flush a file, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def temporary_files_of(pattern: str) -> str:
    """A glob for the temporary files left if `write_atomically` is killed writing `pattern`."""
    return str(Path(pattern).with_name(f".{Path(pattern).name}.*{_SUFFIX}"))
