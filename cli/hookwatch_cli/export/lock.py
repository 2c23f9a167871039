"""A lock that keeps two exports to one destination from running at once."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click


@contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """Open a private file, and wait until no other export holds it."""
    while True:
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                click.echo("Waiting for another export to the same place.", err=True)
                fcntl.flock(file, fcntl.LOCK_EX)
            # The export that held the lock may have renamed or removed the file. If so, retry.
            if path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno())):
                yield file
                return
