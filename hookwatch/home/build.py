"""Identify an installation's build, to decide whether it replaces a running daemon."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from hookwatch.version import __version__

# The packages whose code runs in the daemon or is copied into the home.
_PACKAGES = ("hookwatch", "hookwatch_daemon", "hookwatch_shims")


@dataclass(frozen=True, slots=True)
class Build:
    version: str
    # When its newest file was written, in milliseconds since 1970. A reinstall from git, or a
    # `git pull` in a checkout, changes this and not the version. 0.1.0 reports none, hence 0.
    time: int

    def is_newer_than(self, other: Build) -> bool:
        """A total order, so that two installations never replace each other's daemon in turn."""
        if self.version == other.version:
            return self.time > other.time
        from packaging.version import Version

        return (Version(self.version), self.time) > (Version(other.version), other.time)


@cache
def current_build() -> Build:
    """Cached, so that a process goes on reporting the code that it loaded."""
    specs = filter(None, map(find_spec, _PACKAGES))
    folders = (folder for spec in specs for folder in spec.submodule_search_locations or ())
    return Build(__version__, max(map(_newest_ns, folders)) // 1_000_000)


def _newest_ns(folder: str) -> int:
    times = [
        _newest_ns(entry.path) if entry.is_dir() else entry.stat().st_mtime_ns
        for entry in os.scandir(folder)
        if not entry.name.startswith((".", "__pycache__"))
    ]
    return max(times, default=0)
