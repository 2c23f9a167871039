"""Bring a session's tmux pane to the front."""

from __future__ import annotations

import os
import re
import socket
import subprocess

from hookwatch.errors import HookwatchError
from hookwatch.rows import Session

TIMEOUT_S = 5


def jump(session: Session, *, local: bool) -> str:
    """Return what happened, in words for the user. `local` is whether the daemon is here."""
    pane, server = session.tmux_pane, session.tmux_socket
    if session.state == "ended":
        raise HookwatchError("This session has ended; c copies the command that resumes it.")
    # The pane is recorded text, and tmux would expand a name or a pattern in its place.
    if not pane or not re.fullmatch(r"%\d+", pane):
        raise HookwatchError("This session does not run in tmux.")
    # Two machines can have one name, so the name alone is no proof.
    if not local or session.host != socket.gethostname():
        host = session.host or "another machine"
        raise HookwatchError(f"This session runs on {host}, in tmux pane {pane}.")
    own_server = os.environ.get("TMUX", "").rsplit(",", 2)[0]
    server = server or own_server
    _tmux(server, "select-window", "-t", pane, ";", "select-pane", "-t", pane)
    if own_server and own_server == server:
        _tmux(server, "switch-client", "-t", pane)
        return f"Jumped to tmux pane {pane}."
    return f"Pane {pane} is now in front in its tmux session. Run hookwatch in that tmux to jump."


def _tmux(server: str, *arguments: str) -> None:
    command = ["tmux", *(("-S", server) if server else ()), *arguments]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise HookwatchError(f"Could not run tmux: {error}") from None
    if done.returncode:
        raise HookwatchError(f"tmux: {done.stderr.strip()}")
