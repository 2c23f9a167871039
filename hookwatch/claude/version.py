"""Detect Claude Code's version, which decides the events and settings that it understands."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hookwatch.home.paths import claude_folder

_NUMBER = re.compile(r"(?<![\w.])[vV]?(\d{1,9})\.(\d{1,9})\.(\d{1,9})(?![\d.])")
# Where Claude Code's installers put it. A script's PATH may lack these folders.
_USUAL_PLACES = (".local/bin/claude", ".claude/local/claude")
_TIMEOUT_S = 10
_TAIL_BYTES = 1 << 20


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
    """Ask `claude --version`. An IDE's copy isn't on PATH, so else use the newest transcript."""
    return _ask_client() or _last_used()


def find_claude() -> str | None:
    places = ("claude", *(str(Path.home() / place) for place in _USUAL_PLACES))
    return next(filter(None, map(shutil.which, places)), None)


def _ask_client() -> Version | None:
    if (program := find_claude()) is None:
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


def _last_used() -> Version | None:
    with suppress(OSError, ValueError):
        newest = max(claude_folder().glob("projects/*/*.jsonl"), key=os.path.getmtime)
        with newest.open("rb") as transcript:
            transcript.seek(max(0, newest.stat().st_size - _TAIL_BYTES))
            lines = transcript.readlines()
        for line in reversed(lines):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                return parse_version(json.loads(line)["version"])
    return None
