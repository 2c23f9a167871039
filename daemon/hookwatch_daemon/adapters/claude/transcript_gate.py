"""Apply the privacy policy to a transcript.

The policy goes by folder and time, which the first lines lack, so this looks further into the file.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from hookwatch_daemon import jsontext
from hookwatch_daemon.privacy.policy import Policy
from hookwatch_daemon.privacy.scrub import SecretScrub

_LONGEST_LINE = 128 << 20
_NEIGHBOURS_ASKED = 20
_AGENT_FILE = re.compile(r"/subagents/.*")


class TranscriptGate:
    """Make one for each read of a file. It looks ahead only if the policy excludes something."""

    def __init__(self, policy: Policy, path: str) -> None:
        self._policy = policy
        self._path = path
        self._cwd: str | None = None
        # A subagent belongs to its session's project, whichever folder it runs in.
        self._main = _AGENT_FILE.sub(".jsonl", path)

    def scrub_for(self, line: dict[str, Any]) -> SecretScrub | None:
        """Pass `{}` to ask about the file itself: its name, its damaged lines, a `.meta.json`."""
        if not self._policy.is_selective:
            return self._policy.scrub_for(None, None)
        session_id, cwd = line.get("sessionId"), line.get("cwd")
        if type(cwd) is str:
            self._cwd = cwd
        return self._policy.scrub_for(
            session_id if type(session_id) is str else Path(self._main).stem,
            _time(line.get("timestamp")) or self._started,
            self._project,
            self._cwd,
        )

    @cached_property
    def _started(self) -> datetime | None:
        for path in (self._path, self._main):
            if started := _time(_first(path, "timestamp")):
                return started
        with suppress(OSError):
            return datetime.fromtimestamp(os.stat(self._path).st_mtime, UTC)
        return None

    @cached_property
    def _project(self) -> str | None:
        if not self._policy.depends_on_folder:
            return None
        if found := _first(self._main, "cwd") or _first(self._path, "cwd"):
            return found
        folder = Path(self._main).parent
        for neighbour in islice(folder.glob("*.jsonl"), _NEIGHBOURS_ASKED):
            if found := _first(str(neighbour), "cwd"):
                return found
        return folder.name


def _first(path: str, key: str) -> str | None:
    if not os.path.isfile(path):
        return None
    wanted = f'"{key}"'.encode()
    with suppress(OSError), open(path, "rb") as file:
        while text := file.readline(_LONGEST_LINE):
            with suppress(ValueError):
                line = jsontext.parse(text)[0] if wanted in text else None
                if type(line) is dict and type(value := line.get(key)) is str:
                    return value
    return None


def _time(text: object) -> datetime | None:
    with suppress(ValueError):
        if type(text) is str:
            moment = datetime.fromisoformat(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
