"""Hand the terminal to the user's own `git diff`, with their pager and their settings."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from typing import Any

from textual.app import App, SuspendNotSupported

from hookwatch.errors import HookwatchError
from hookwatch.home.machine import runs_here
from hookwatch.output.text import one_line
from hookwatch.resume import start_folder
from hookwatch.rows import Session


def show_git_diff(app: App[Any], session: Session, *, local: bool) -> None:
    """Blocks until the user comes back. `local` is whether the daemon is on this machine."""
    if not local or not runs_here(session):
        raise HookwatchError(f"This session's folder is on {session.host or 'another machine'}.")
    # The session may have moved into a worktree since it started.
    folders = filter(None, [session.cwd, start_folder(session)])
    if (folder := next(filter(os.path.isdir, folders), None)) is None:
        raise HookwatchError(f"This session's folder is gone: {session.cwd}")
    # Outside a repository, `git diff` would print a page of usage.
    check = subprocess.run(["git", "rev-parse"], cwd=folder, capture_output=True, errors="replace")
    if check.returncode:
        raise HookwatchError(f"{folder}: {check.stderr.strip()}")
    try:
        with app.suspend():
            _run_in_terminal(folder)
    except SuspendNotSupported:
        raise HookwatchError("This terminal can't be handed to git.") from None


def _run_in_terminal(folder: str) -> None:
    print(f"\n{one_line(folder)}$ git diff", flush=True)
    git = subprocess.Popen(["git", "diff"], cwd=folder)
    # Ctrl-C is meant for the pager, and must not quit the dashboard.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        git.wait()
        # For a short diff the pager exits at once, and the dashboard would cover the text.
        print("Press Enter to return to hookwatch.", flush=True)
        sys.stdin.readline()
    finally:
        signal.signal(signal.SIGINT, handler)
