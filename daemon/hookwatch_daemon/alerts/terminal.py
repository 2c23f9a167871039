"""What alerts need to know about a session's terminal: who is at it, and where to ring."""

from __future__ import annotations

import time
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

import psutil

from hookwatch.errors import HookwatchError
from hookwatch.home.machine import local_pid
from hookwatch.rows import Session
from hookwatch.tmux.server import Pane, local_pane, tmux, viewers

RECENT_TYPING_S = 60


class SessionTerminal(NamedTuple):
    # Its pane is in front of someone who has typed in the last minute.
    attended: bool = False
    # The devices that its bell is written to.
    ttys: tuple[str, ...] = ()


def find_terminal(session: Session) -> SessionTerminal:
    """This blocks, since it runs tmux."""
    with suppress(HookwatchError, psutil.Error):
        if pane := local_pane(session):
            return _tmux_terminal(pane)
        if session.state != "ended" and (pid := local_pid(session)):
            tty = psutil.Process(pid).terminal()
            return SessionTerminal(ttys=(tty,) if tty else ())
    return SessionTerminal()


def _tmux_terminal(pane: Pane) -> SessionTerminal:
    attached, recently = viewers(pane.server), time.time() - RECENT_TYPING_S
    shown = tmux(pane.server, ["display-message", "-p", "-t", pane.id, "#{session_id},#{pane_tty}"])
    tmux_session, _, tty = shown.strip().partition(",")
    ttys = [tty]
    # tmux passes a pane's bell only to the terminals that are attached to that pane's session.
    if attached and all(viewer.tmux_session != tmux_session for viewer in attached):
        ttys.append(max(attached, key=attrgetter("typed_at")).tty)
    attended = any(viewer.pane == pane and viewer.typed_at > recently for viewer in attached)
    return SessionTerminal(attended, tuple(filter(None, ttys)))
