"""The client's version, which decides the events and settings that it understands."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

_NUMBER = re.compile(r"(?<![\w.])[vV]?(\d{1,9})\.(\d{1,9})\.(\d{1,9})(?![\d.])")
# Where the client's own installers put it, which a script's PATH may lack.
_USUAL_PLACES = (".local/bin/claude", ".claude/local/claude")
_TIMEOUT_S = 10


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


def parse_version(text: str) -> Version | None:
    """The first version in a text such as `2.1.358 (Claude Code)`."""
    match = _NUMBER.search(text)
    return Version(*map(int, match.groups())) if match else None


def detect_version() -> Version | None:
    """Ask the installed client. None if there is none, or it gives no answer."""
    places = ("claude", *(str(Path.home() / place) for place in _USUAL_PLACES))
    program = next(filter(None, map(shutil.which, places)), None)
    if program is None:
        return None
    try:
        answer = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return parse_version(answer.stdout.decode(errors="replace"))
