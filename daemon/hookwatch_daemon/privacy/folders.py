"""Decide whether a folder belongs to a project, however either is spelt."""

from __future__ import annotations

import glob
import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

_WORKTREE_LINK = re.compile(r"gitdir: (.+?)(?:/\.git)?/worktrees/[^/]+")
# PATH_MAX. A longer `cwd` names no real folder, and would be slow to take apart.
_LONGEST_PATH = 4096


def canonical(folder: str) -> str:
    path = unicodedata.normalize("NFC", os.path.normpath(folder)).replace("//", "/")
    return path.casefold() if sys.platform == "darwin" else path


def spellings(folder: str) -> set[str]:
    """The folder as given, with symlinks resolved, and mapped from a worktree to its checkout."""
    found = {folder[:_LONGEST_PATH]}
    if folder.startswith("/") and len(folder) <= _LONGEST_PATH:
        with suppress(OSError, ValueError):
            found.add(real := os.path.realpath(folder))
            found.add(_in_main_checkout(real))
    return {canonical(path) for path in found}


def enclosing(folder: str) -> set[str]:
    """Every spelling of the folder and of each folder above it."""
    paths = [PurePosixPath(path) for path in spellings(folder)]
    return {str(above) for path in paths for above in (path, *path.parents)}


def git_worktree(folder: str) -> tuple[PurePosixPath, PurePosixPath] | None:
    """If the folder is in a git worktree: the worktree's top folder, and its main checkout."""
    path = PurePosixPath(folder)
    for top in (path, *path.parents):
        if os.path.isfile(top / ".git"):
            with open(top / ".git", "rb") as file:
                link = _WORKTREE_LINK.fullmatch(os.fsdecode(file.read(_LONGEST_PATH)).strip())
            if link:
                return top, top / link[1]
    return None


def _in_main_checkout(folder: str) -> str:
    if not (found := git_worktree(folder)):
        return folder
    top, checkout = found
    return os.path.realpath(checkout / PurePosixPath(folder).relative_to(top))


class FolderSet:
    """Folders and globs from the config. Each includes its subfolders."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._folders: set[str] = set()
        self._patterns: set[tuple[str, ...]] = set()
        for entry in entries:
            self._add(os.path.expanduser(entry))

    def _add(self, entry: str) -> None:
        if entry.startswith("*"):
            entry = f"/**/{entry}"
        spelt = {entry, os.path.realpath(entry)}
        self._patterns.update(PurePosixPath(canonical(path)).parts for path in spelt)
        # A folder's name may hold brackets, so a glob counts as a plain path as well.
        linked = map(os.path.realpath, () if "**" in entry else glob.glob(entry))
        for path in map(canonical, (*spelt, *linked)):
            self._folders.add(path)
            self._patterns.add(PurePosixPath(glob.escape(path)).parts)

    def holds(self, folder: str) -> bool:
        if not self._patterns:
            return False
        if folder.startswith("-"):
            return self._may_be_named(folder)
        for path in spellings(folder):
            names = PurePosixPath(path).parts
            if any(_starts_like(names, pattern) for pattern in self._patterns):
                return True
        return False

    def _may_be_named(self, name: str) -> bool:
        """Claude Code names a project's transcript folder after its path, with "-" for "/"."""
        dashed = (re.sub(r"[^A-Za-z0-9*]", "-", folder) for folder in self._folders)
        return any(fnmatchcase(f"{canonical(name)}-", f"{start}-*") for start in dashed)


def _starts_like(names: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    reached = {0}
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
        if not reached:
            return False
    return True
