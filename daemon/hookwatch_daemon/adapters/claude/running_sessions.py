"""Find the sessions that were running before the install, by their status files.

They fire no hook until they next do something, and one that waits on a question never does.
"""

from __future__ import annotations

import glob
import re
import shlex
import socket
from collections.abc import Container, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from hookwatch.home.http_hooks import ROUTE
from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.claude.status_files import load_status
from hookwatch_daemon.adapters.claude.versions import is_headless
from hookwatch_daemon.adapters.values import Json, items, mapping, small_number, string, unix_time
from hookwatch_daemon.model.signals import HookContext, ProcessFound


def find_running(
    claude_folder: Path, shim: Path, known_pids: Container[str]
) -> Iterator[ProcessFound]:
    """The caller must check the processes, since a status file outlasts `kill -9`."""
    for path in claude_folder.glob("sessions/*.json"):
        status = {} if path.stem in known_pids else load_status(str(path))
        session, cwd = string(status.get("sessionId")), string(status.get("cwd"))
        started_at = unix_time(status.get("sessionSince") or status.get("startedAt"))
        if not (session and cwd and started_at and small_number(status.get("pid"))):
            continue
        settings = (
            claude_folder / "settings.json",
            Path(cwd, ".claude/settings.json"),
            Path(cwd, ".claude/settings.local.json"),
        )
        # A later session that fires no hooks, as under `--bare`, is not meant to be recorded.
        if any(_installed_after(started_at, file, shim) for file in settings):
            context = _context(status, cwd, _transcript(claude_folder, cwd, session))
            yield ProcessFound(session, started_at, path.stem, None, True, context, True)


def _installed_after(ts: datetime, settings: Path, shim: Path) -> bool:
    with suppress(OSError, ValueError):
        if settings.stat().st_mtime > ts.timestamp():
            hooks = mapping(mapping(jsontext.parse(settings.read_bytes())[0]).get("hooks"))
            groups = map(mapping, items(hooks.get("Stop")))
            handlers = (mapping(one) for group in groups for one in items(group.get("hooks")))
            return any(_is_ours(handler, shim) for handler in handlers)
    return False


def _is_ours(handler: Json, shim: Path) -> bool:
    command, url = string(handler.get("command")) or "", string(handler.get("url")) or ""
    return url.endswith(ROUTE) or (shim.name in command and str(shim) in shlex.split(command))


def _transcript(claude_folder: Path, cwd: str, session: str) -> Path:
    """Before the first prompt the file doesn't exist, so give the path that it will have."""
    name = f"{Path(session).name}.jsonl"
    expected = claude_folder / "projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd) / name
    return next(claude_folder.glob(f"projects/*/{glob.escape(name)}"), expected)


def _context(status: Json, cwd: str, transcript: Path) -> HookContext:
    ticks, pane = string(status.get("procStart")) or "", string(status.get("tmux"))
    return HookContext(
        host=socket.gethostname(),
        pid=status["pid"],
        pid_start=int(ticks) if re.fullmatch(r"[0-9]{1,18}", ticks) else None,
        project=None,
        cwd=cwd,
        transcript_path=str(transcript),
        permission_mode=None,
        model=None,
        context_window=None,
        version=string(status.get("version")),
        headless=is_headless(status.get("entrypoint")),
        # Such as `main:@1.%4`, which ends with the pane's id.
        tmux_pane=pane and pane.rpartition(".")[2],
        tmux_socket=None,
    )
