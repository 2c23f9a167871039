"""The copy of the shim in the home, which keeps working if the package is deleted."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hookwatch.errors import HookwatchError
from hookwatch.home.atomic import write_atomically
from hookwatch.home.paths import Home, make_private_folder

PACKAGE = Path(__file__).parent.parent

# To the shell, `""":"` does nothing. To Python, it opens a string that hides the shell's part.
_LAUNCHER = '''#!/bin/sh
""":"
for python in {pythons}; do
    command -v "$python" >/dev/null && exec "$python" -IS "$0" "$@"
done
exit 0
"""
'''


@dataclass(frozen=True, slots=True)
class ShimState:
    # None if there is no shim that can run.
    kind: Literal["c", "python"] | None
    # True if it differs from this package's shim.
    stale: bool


def python_shim() -> bytes:
    # Not the virtual environment's link to the interpreter, which may be deleted.
    own = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    fits_in_a_string = own.isprintable() and not set(own) & set('"\\')
    pythons = [own] * fits_in_a_string + ["python3", "/usr/bin/python3"]
    launcher = _LAUNCHER.format(pythons=shlex.join(pythons))
    return launcher.encode() + (PACKAGE / "fallback.py").read_bytes()


def packaged_shim() -> bytes:
    """The C shim if the build had a compiler, or else the Python one."""
    compiled = PACKAGE / "hookwatch-shim"
    return compiled.read_bytes() if compiled.exists() else python_shim()


def shim_state(home: Home) -> ShimState:
    if not home.shim.is_file() or not os.access(home.shim, os.X_OK):
        return ShimState(None, stale=False)
    content = home.shim.read_bytes()
    return ShimState("python" if content.startswith(b"#!") else "c", content != packaged_shim())


def place_shim(home: Home) -> ShimState:
    state = shim_state(home)
    if state.kind is None or state.stale:
        make_private_folder(home.shim.parent)
        write_atomically(home.shim, packaged_shim(), mode=0o700)
    try:
        # The hook command hides all errors, so check now that the shim can run.
        subprocess.run([home.shim], stdin=subprocess.DEVNULL)
    except OSError as error:
        raise HookwatchError(
            f"{home.shim} can't run here ({error.strerror}). If its disk is mounted noexec, "
            "set HOOKWATCH_HOME to a folder on another, or use --http."
        ) from None
    return shim_state(home)
