"""Take the user to a session: to its pane, or to a new window that resumes or attaches it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from typing import NamedTuple

from hookwatch.errors import HookwatchError
from hookwatch.home.machine import runs_here
from hookwatch.labels import PlaceNames
from hookwatch.resume import needs_window, resume_argv, resume_command, start_folder
from hookwatch.rows import Session
from hookwatch.tmux.server import literal, local_pane, own_server, tmux


class Jump(NamedTuple):
    message: str
    # False if the pane is in a different tmux than this process, so the user's view didn't change.
    arrived: bool = True


def jump_to(session: Session, *, local: bool) -> Jump:
    """`local` is whether the daemon is on this machine. Two machines can have the same name."""
    if not local or not runs_here(session):
        pane = f", in tmux pane {session.tmux_pane}" if session.tmux_pane else ""
        raise HookwatchError(f"This session runs on {session.host or 'another machine'}{pane}.")
    return _open_window(session) if needs_window(session) else _select_pane(session)


def _select_pane(session: Session) -> Jump:
    if (pane := local_pane(session)) is None:
        raise HookwatchError("This session does not run in tmux.")
    server = pane.server or own_server()
    tmux(server, ["select-window", "-t", pane.id], ["select-pane", "-t", pane.id])
    if not server or server != own_server():
        hint = "Run hookwatch in that tmux to jump."
        return Jump(f"Pane {pane.id} is now in front in its tmux session. {hint}", arrived=False)
    tmux(server, ["switch-client", "-t", pane.id])
    return Jump(f"Jumped to tmux pane {pane.id}.")


def _open_window(session: Session) -> Jump:
    argv, folder = resume_argv(session), start_folder(session)
    # A recorded id such as `--help` would be read as an option.
    if not argv or not re.fullmatch(r"\w[\w-]*", session.session_id):
        raise HookwatchError("hookwatch doesn't know how to resume this session.")
    if not own_server():
        raise HookwatchError(f"A new window needs tmux. Run this: {resume_command(session)}")
    # Given a missing folder or program, tmux would open the window elsewhere or close it at once.
    if not folder or not os.path.isdir(folder):
        raise HookwatchError(f"This session's folder is gone: {folder or 'it was not recorded'}")
    if not shutil.which(argv[0]):
        raise HookwatchError(f"{argv[0]} is not on the PATH.")
    # The end of the id, since Codex's ids start with the time and so start alike for weeks.
    name = f"{PlaceNames([]).fit(session, 24)}-{session.session_id[-6:]}"
    name = re.sub(r"[^\w@/-]", "_", name)
    # -S selects the window if it is open already, so a second press doesn't resume it twice.
    tmux(
        own_server(),
        ["new-window", "-S", "-n", name, "-c", literal(folder), "--", *argv],
        ["set-option", "-w", "-t", f":={name}", "remain-on-exit", "failed"],
    )
    return Jump(f"Opened a window with {shlex.join(argv)}")
