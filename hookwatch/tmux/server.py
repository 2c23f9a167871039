"""Run commands on a tmux server, and find out what its attached terminals show."""

from __future__ import annotations

import os
import re
import subprocess
from typing import NamedTuple

from hookwatch.errors import HookwatchError
from hookwatch.home.machine import runs_here
from hookwatch.rows import Session

TIMEOUT_S = 5


class Pane(NamedTuple):
    # The server's socket. Empty for tmux's default server.
    server: str
    id: str


class Viewer(NamedTuple):
    """A terminal that is attached to tmux."""

    # The pane that has its focus.
    pane: Pane
    # The time of its last key press, in whole seconds since the epoch.
    typed_at: int
    tty: str
    tmux_session: str


def local_pane(session: Session) -> Pane | None:
    """The pane that a live session runs in, if that is on this machine."""
    # A background session inherits the variables of the pane that started it, but isn't in it.
    if session.state == "ended" or session.background or not runs_here(session):
        return None
    # The pane is recorded text, and tmux would expand a name or a pattern in its place.
    if not session.tmux_pane or not re.fullmatch(r"%\d+", session.tmux_pane):
        return None
    return Pane(session.tmux_socket or "", session.tmux_pane)


def own_server() -> str:
    """The socket of the tmux that this process runs in. Empty outside tmux."""
    return os.environ.get("TMUX", "").rsplit(",", 2)[0]


def in_popup() -> bool:
    """Whether this process runs in `display-popup`, which is in tmux but is not a pane."""
    return bool(own_server()) and "TMUX_PANE" not in os.environ


def viewers(server: str) -> list[Viewer]:
    """Empty if the server is gone or tmux can't be run, since then nobody is known to look."""
    columns = "#{pane_id},#{client_activity},#{session_id},#{client_tty}"
    try:
        listed = tmux(server, ["list-clients", "-F", columns])
    except HookwatchError:
        return []
    return [
        Viewer(Pane(server, pane), int(typed_at), tty, tmux_session)
        for pane, typed_at, tmux_session, tty in re.findall(r"(%\d+),(\d+),(\$\d+),(.*)", listed)
    ]


def literal(text: str) -> str:
    """Escape an argument in which tmux expands formats, such as `#(command)` in a folder's name."""
    return text.replace("#", "##")


def tmux(server: str, *commands: list[str]) -> str:
    """Run the commands in one call, and return what they print."""
    argv = ["tmux", *(("-S", server) if server else ())]
    for command in commands:
        # An argument that ends in `;` would end the command.
        argv += [*(re.sub(r";\Z", r"\\;", argument) for argument in command), ";"]
    try:
        done = subprocess.run(
            argv[:-1],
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
    return done.stdout
