"""Detect whether a hook ran in Codex's shared server.

By default, all of a user's Codex terminals are served by one process. Its hooks get the environment
of whichever terminal started it, so `TMUX_PANE` or `HOOKWATCH_ASK` there may be another session's.
"""

from __future__ import annotations

from contextlib import suppress

import psutil

from hookwatch_daemon.adapters.codex.layout import read_metadata
from hookwatch_daemon.adapters.values import Json, transcript_path


def runs_in_shared_server(pid: int | None, payload: Json) -> bool:
    with suppress(psutil.Error):
        arguments = psutil.Process(pid).cmdline() if pid else []
        if "app-server" in arguments or "--no-daemon" in arguments or "exec" in arguments:
            return "app-server" in arguments
    # The process is gone or on another machine. The transcript says how the session began.
    path = transcript_path(payload.get("transcript_path"))
    return bool(path and read_metadata(path).get("source") == "vscode")
