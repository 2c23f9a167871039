"""Replace a file so that a reader, or a crash, finds either the old one or the new one."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_DRAFT = ".draft"


def write_atomically(path: Path, content: bytes, *, mode: int | None = None) -> None:
    """The file keeps its owner and, unless one is given, its mode. A new one is private."""
    fd, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=_DRAFT)
    try:
        with open(fd, "wb") as file:
            file.write(content)
            file.flush()
            with suppress(FileNotFoundError):
                old = path.stat()
                with suppress(PermissionError):
                    os.fchown(fd, old.st_uid, old.st_gid)
                shutil.copymode(path, draft)
            if mode is not None:
                os.fchmod(fd, mode)
            os.fsync(fd)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def drafts_of(pattern: str) -> str:
    """A glob for what a killed `write_atomically` leaves beside the files that match `pattern`."""
    return str(Path(pattern).with_name(f".{Path(pattern).name}.*{_DRAFT}"))
