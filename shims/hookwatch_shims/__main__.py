"""`python -m hookwatch_shims HOME`: replace the installed programs with this package's."""

import sys
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch_shims.installer.mod import update_mod
from hookwatch_shims.installer.program import place_shim

if __name__ == "__main__":
    home = Home(Path(sys.argv[1]))
    try:
        if home.shim.exists():
            place_shim(home)
        update_mod(home)
    except (HookwatchError, OSError) as error:
        sys.exit(str(error))
