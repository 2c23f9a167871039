"""The patches that Claude Code's Edit, MultiEdit, Write and NotebookEdit tools record."""

from __future__ import annotations

import difflib
import posixpath
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hookwatch_daemon.adapters.values import Json, Scrub, Signals, items, mapping, number, string
from hookwatch_daemon.model import signals as s


def patch_signals(header: s.Header, response: Json, cwd: Any, scrub: Scrub | None) -> Signals:
    """`scrub` is None for a hook's payload, which is masked already."""
    if "structuredPatch" in response:
        path, change = string(response.get("filePath")), _file_change(response)
    elif "new_source" in response and not response.get("error"):
        path, change = string(response.get("notebook_path")), _cell_change(response)
    else:
        return
    if not path:
        return
    path = posixpath.normpath(posixpath.join(string(cwd) or "", path))
    path = scrub.text(path) if scrub else path
    if change is None:
        yield s.FilePatched(*header, path, None, None, None)
        return
    lines = list(_diff_lines(change))
    added, removed = (sum(line.startswith(mark) for line in lines) for mark in "+-")
    # Mask the change as a hook's payload is masked, before it is turned into other text.
    masked = scrub.data(change) if scrub else change
    patch = "\n".join(lines if masked is change else _diff_lines(masked)) if masked else None
    yield s.FilePatched(*header, path, added, removed, patch)


def _file_change(response: Json) -> Json | None:
    """None if it wasn't recorded, as when a very large file is overwritten."""
    if response.get("type") == "create":
        return {"old": "", "new": response.get("content")}
    known = response["structuredPatch"] or response.get("originalFile") is not None
    return {"structuredPatch": response["structuredPatch"]} if known else None


def _cell_change(response: Json) -> Json | None:
    """None for older versions, which don't record what the cell held before."""
    mode = response.get("edit_mode")
    old = "" if mode == "insert" else response.get("old_source")
    new = "" if mode == "delete" else response["new_source"]
    return None if old is None else {"old": old, "new": new}


def _diff_lines(change: Json) -> Iterator[str]:
    """A unified diff without its file header. In a notebook, lines count from the cell's start."""
    old, new = _lines(change.get("old")), _lines(change.get("new"))
    if old != new:
        yield f"@@ -{min(1, len(old))},{len(old)} +{min(1, len(new))},{len(new)} @@"
        yield from islice(difflib.unified_diff(old, new, n=len(old)), 3, None)
    for hunk in map(mapping, items(change.get("structuredPatch"))):
        keys = ("oldStart", "oldLines", "newStart", "newLines")
        yield "@@ -{},{} +{},{} @@".format(*(number(hunk.get(key)) or 0 for key in keys))
        yield from filter(string, items(hunk.get("lines")))


def _lines(text: Any) -> list[str]:
    return text.removesuffix("\n").split("\n") if string(text) else []
