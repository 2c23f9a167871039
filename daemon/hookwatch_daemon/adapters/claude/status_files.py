"""Claude Code's `sessions/<pid>.json`, the only source that shows at once when a dialog closes."""

from __future__ import annotations

import os
import shlex
from datetime import UTC, datetime

from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    excerpt,
    mapping,
    small_number,
    string,
    unix_time,
)
from hookwatch_daemon.model.signals import (
    USER_TITLE,
    SessionDetails,
    Signal,
    StatusChanged,
    TitleSet,
)
from hookwatch_daemon.privacy import Policy

# The `waitingFor` of a dialog that the user opened, such as `/config`.
MENU = "dialog open"
_MAX_BYTES = 1 << 20


def load_status(path: str) -> Json:
    """Empty if the file is gone or half written."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return mapping(jsontext.parse(file.read(_MAX_BYTES) or b"")[0])
    except (OSError, ValueError):
        return {}


def read_status(path: str, session_id: str, policy: Policy) -> list[Signal]:
    """Nothing if the file is left over from another session with that pid."""
    content = load_status(path)
    if content.get("sessionId") != session_id:
        return []
    cwd = content.get("cwd")
    scrub = policy.scrub_for(session_id, datetime.now(UTC), cwd if type(cwd) is str else None)
    return status_signals(content, scrub) if scrub else []


def status_signals(content: Json, scrub: Scrub) -> list[Signal]:
    get = mapping(content).get
    if not (session := string(get("sessionId"))):
        return []
    found: list[Signal] = []
    if (status := string(get("status"))) and (ts := unix_time(get("statusUpdatedAt"))):
        pid, waiting_for = small_number(get("pid")), string(get("waitingFor"))
        found.append(StatusChanged(session, ts, pid, status, waiting_for, waiting_for == MENU))
    if get("kind") == "bg" and (started_at := unix_time(get("startedAt"))):
        attach = shlex.join(["claude", "attach", string(get("jobId")) or session])
        found.append(SessionDetails(session, started_at, background=True, attach_command=attach))
    named_at, name = unix_time(get("nameSince")), excerpt(get("name"), scrub)
    if get("nameSource") == "user" and named_at and name:
        found.append(TitleSet(session, named_at, USER_TITLE, name))
    return found
