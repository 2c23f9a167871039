"""What Claude Code's version and entry point imply."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from hookwatch_daemon.adapters.values import string

_DEFAULT_STOP_CAP = 8
_STOP_CAP_SINCE = (2, 1, 143)
_VERSION = re.compile(r"(\d{1,6})[.-](\d{1,6})[.-](\d{1,6})")


def is_headless(entrypoint: Any) -> bool | None:
    return entrypoint.startswith("sdk") if string(entrypoint) else None


@lru_cache(maxsize=64)
def version_in(text: str | None) -> str | None:
    found = _VERSION.search(text or "")
    return ".".join(found.groups()) if found else None


def stop_cap(version: str | None) -> int | None:
    known = version_in(version)
    if known and tuple(map(int, known.split("."))) < _STOP_CAP_SINCE:
        return None
    return _DEFAULT_STOP_CAP
