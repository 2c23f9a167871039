"""Keep an agent from approving itself by running hookwatch. A guard, not a security boundary."""

from __future__ import annotations

from collections.abc import Iterable

import psutil

from hookwatch.home.machine import local_pid
from hookwatch.rows import Session

_UNKNOWN = "hookwatch can't tell which process is asking, so it takes no decision from it."


def refusal(peer_pid: int | None, sessions: Iterable[Session]) -> str | None:
    """Why this peer may not decide, or None. Pid 0 is a peer outside our pid namespace."""
    if peer_pid == 0:
        return None
    if peer_pid is None:
        return _UNKNOWN
    try:
        lineage = {peer_pid, *(parent.pid for parent in psutil.Process(peer_pid).parents())}
    except psutil.Error:
        return _UNKNOWN
    for session in sessions:
        if local_pid(session) in lineage:
            return (
                f"Refused: this process descends from a watched Claude Code (pid "
                f"{session.client_pid}), and an agent must not decide for itself. "
                "Use a terminal of your own."
            )
    return None
