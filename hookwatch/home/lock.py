"""The lock that allows one daemon per home. The kernel frees it when the process dies.

It is a POSIX lock, so the kernel can report the holder's pid. A pid file would be empty on a full
disk, and could name an unrelated process after a crash.
"""

from __future__ import annotations

import fcntl
import os
import struct
import sys

from hookwatch.home.paths import Home

# `struct flock`: its layout, and the places of l_type and l_pid in it.
_FLOCK, _TYPE, _PID = ("hhqqi0q", 0, 4) if sys.platform == "linux" else ("qqihhi", 3, 2)


def take_lock(home: Home) -> int | None:
    """The open lock file, or None if another daemon holds it."""
    descriptor = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return None
    return descriptor


def is_in_place(home: Home, descriptor: int) -> bool:
    """False if the lock file was deleted or replaced, so that another daemon may be running."""
    try:
        return os.path.samestat(os.fstat(descriptor), home.lock.stat())
    except OSError:
        return False


def daemon_pid(home: Home) -> int | None:
    """The process that holds the lock, whether or not it answers.

    The daemon must not call this: closing any descriptor of the file would free its lock.
    """
    query = list(struct.unpack(_FLOCK, bytes(struct.calcsize(_FLOCK))))
    query[_TYPE] = fcntl.F_WRLCK
    try:
        with home.lock.open() as lock:
            answer = fcntl.fcntl(lock, fcntl.F_GETLK, struct.pack(_FLOCK, *query))
    except FileNotFoundError:
        return None
    pid: int = struct.unpack(_FLOCK, answer)[_PID]
    # It stays 0 if the lock is free, and is 0 for a holder in another pid namespace.
    return pid if pid > 0 else None
