"""Find the repository of a session that was started in a git worktree."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from hookwatch.rows import Row, Session
from hookwatch_daemon import adapters
from hookwatch_daemon.model.signals import RepositoryFound
from hookwatch_daemon.privacy.folders import git_worktree


def find_repositories(rows: Iterable[Row]) -> Iterator[RepositoryFound]:
    """A signal for each session among `rows` that still counts a worktree as its project."""
    for row in rows:
        if type(row) is Session and (folder := row.start_folder) and row.project == folder:
            found = _on_disk(folder) or adapters.worktree_in_path(folder)
            if found and found[0] != folder:
                yield RepositoryFound(row.session_id, row.started_at, *found)


def _on_disk(folder: str) -> tuple[str, str] | None:
    with suppress(OSError, ValueError):
        if folder.startswith("/") and os.path.isdir(folder) and (found := git_worktree(folder)):
            top, checkout = found
            repository = PurePosixPath(os.path.normpath(checkout))
            # A bare repository is often kept as `shop/.bare`, with its worktrees beside it.
            return str(repository.parent if repository.name == ".bare" else repository), top.name
    return None
