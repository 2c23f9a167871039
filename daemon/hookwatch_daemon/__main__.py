"""`python -m hookwatch_daemon HOME [WHY_RESTARTED LOCK]`. Exits 0 if one already runs."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch.home.lock import take_lock
from hookwatch.home.paths import Home


def main(root: str, restarted_because: str | None = None, held_lock: str | None = None) -> None:
    os.umask(0o077)
    home = Home(Path(root))
    try:
        # A shim may have started this just before `daemon stop` or `uninstall --purge`.
        if not home.root.exists():
            return
        lock = int(held_lock) if held_lock else take_lock(home)
        if lock is not None and not home.stopped.exists():
            os.set_inheritable(lock, False)
            home.create()
            # Imported late, so that a process that didn't get the lock exits quickly.
            from hookwatch_daemon.lifecycle import run

            run(home, lock, restarted_because)
    except HookwatchError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(home.unwritable(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
