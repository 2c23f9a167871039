"""The command that gets the user back into a session that has no terminal."""

from __future__ import annotations

import shlex

from hookwatch.clients import traits_of
from hookwatch.rows import Session


def needs_window(session: Session) -> bool:
    return session.state == "ended" or session.background


def start_folder(session: Session) -> str | None:
    """Claude Code looks for a session under the folder where it was started."""
    return session.start_folder or session.project or session.cwd


def resume_argv(session: Session) -> list[str]:
    """It attaches a running background session, or else resumes. Empty for an unknown client."""
    if session.attach_command and session.state != "ended":
        return shlex.split(session.attach_command)
    command = traits_of(session.client).resume_command
    return [*command, session.session_id] if command else []


def resume_command(session: Session) -> str:
    """For a shell, such as `cd /srv/shop && claude --resume 6f1c…`."""
    command, folder = shlex.join(resume_argv(session)), start_folder(session)
    return f"cd {shlex.quote(folder)} && {command}" if folder else command
