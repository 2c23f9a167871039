"""The client's `sessions/<pid>.json`, which alone says at once that a dialog has closed."""

from __future__ import annotations

import os
from datetime import UTC, datetime

from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.claude.files import status_signals
from hookwatch_daemon.model import Signal
from hookwatch_daemon.privacy import Policy

_MAX_BYTES = 1 << 20


def status_folder(transcript_path: str) -> str:
    """A transcript is `<client's folder>/projects/<project>/<session>.jsonl`."""
    return f"{transcript_path.rsplit('/', 3)[0]}/sessions"


def read_status(path: str, session_id: str, policy: Policy) -> list[Signal]:
    """Nothing if the file is half written, or is left over from another session with that pid."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = jsontext.parse(file.read(_MAX_BYTES) or b"")[0]
    except (OSError, ValueError):
        return []
    if type(content) is not dict or content.get("sessionId") != session_id:
        return []
    cwd = content.get("cwd")
    scrub = policy.scrub_for(session_id, datetime.now(UTC), cwd if type(cwd) is str else None)
    return status_signals(content, scrub) if scrub else []
