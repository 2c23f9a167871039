"""The file lock that keeps the daemon single. The kernel frees it when the process dies."""

from __future__ import annotations

import fcntl
import os
import time
from contextlib import suppress

from hookwatch.paths import Home

# Commands and the shim take the lock for an instant, to see whether a daemon has it.
_TRIES = 5


def take_lock(home: Home) -> int | None:
    """The open lock file, or None if another daemon holds it."""
    descriptor = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    for _ in range(_TRIES):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        else:
            # Written over the old pid, which needs no free space.
            with suppress(OSError):
                os.pwrite(descriptor, b"%-10d\n" % os.getpid(), 0)
            return descriptor
    os.close(descriptor)
    return None


def is_in_place(home: Home, descriptor: int) -> bool:
    """False once the home was deleted, after which another daemon may own its successor."""
    try:
        return os.path.samestat(os.fstat(descriptor), home.lock.stat())
    except OSError:
        return False
