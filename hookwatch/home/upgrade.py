"""After an upgrade, update what `install` copied out of the package. Settings are not touched."""

from __future__ import annotations

import json
import subprocess
import sys
from dataclasses import asdict

from hookwatch.errors import HookwatchError
from hookwatch.home.atomic import write_atomically
from hookwatch.home.build import Build, current_build
from hookwatch.home.launch import update_launch
from hookwatch.home.paths import Home


def record_build(home: Home) -> None:
    """Note that the shim, the wrapper and the mod are now this build's."""
    write_atomically(home.installed_build, json.dumps(asdict(current_build())).encode())


def update_installed_files(home: Home) -> None:
    """Every daemon calls this as it starts, so it works whether a command or a shim started it."""
    if not home.launch.exists() or not current_build().is_newer_than(_installed_build(home)):
        return
    update_launch(home)
    # In another process, because the daemon may not import the installer.
    command = [sys.executable, "-P", "-m", "hookwatch_shims", str(home.root)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise HookwatchError(done.stderr.decode(errors="replace").strip())
    record_build(home)


def _installed_build(home: Home) -> Build:
    try:
        return Build(**json.loads(home.installed_build.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return Build("0.1.0", 0)
