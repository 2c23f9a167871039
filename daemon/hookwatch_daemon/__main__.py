"""`python -m hookwatch_daemon HOME [WHY_RESTARTED]`. Exit 0 also means that another one runs."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch.paths import Home
from hookwatch_daemon.lock import take_lock


def main(root: str, restarted_because: str | None = None) -> None:
    os.umask(0o077)
    home = Home(Path(root))
    try:
        home.create()
        if (lock := take_lock(home)) is not None:
            # Only now, so that the losers among many starters cost little.
            from hookwatch_daemon.lifecycle import run

            run(home, lock, restarted_because)
    except HookwatchError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or home.root}: {error.strerror}")


if __name__ == "__main__":
    main(*sys.argv[1:])
