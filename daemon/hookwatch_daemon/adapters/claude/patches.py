"""The patches that Claude Code's Edit, MultiEdit and Write tools record in their results."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any

from hookwatch_daemon.adapters.values import Json, Scrub, Signals, items, mapping, number, string
from hookwatch_daemon.model import signals as s


def patch_signals(header: s.Header, response: Json, cwd: Any, scrub: Scrub | None) -> Signals:
    """`scrub` is None for a hook's payload, which is masked already."""
    if "structuredPatch" not in response or not (path := string(response.get("filePath"))):
        return
    path = posixpath.normpath(posixpath.join(string(cwd) or "", path))
    recorded = {key: response.get(key) for key in ("type", "structuredPatch")}
    if recorded["type"] == "create":
        recorded["content"] = response.get("content")
    lines = list(_diff_lines(recorded))
    added, removed = (sum(line.startswith(mark) for line in lines) for mark in "+-")
    # Overwriting a very large file records neither a patch nor the old content.
    if not lines and recorded["type"] != "create" and response.get("originalFile") is None:
        yield s.FilePatched(*header, scrub.text(path) if scrub else path, None, None, None)
        return
    # Mask the result as a hook's payload is masked, before it is turned into other text.
    masked = scrub.data(recorded) if scrub else recorded
    patch = "\n".join(lines if masked is recorded else _diff_lines(masked)) if masked else None
    yield s.FilePatched(*header, scrub.text(path) if scrub else path, added, removed, patch)


def _diff_lines(recorded: Json) -> Iterator[str]:
    """A unified diff without its file header. A new file has its content in place of a patch."""
    if content := string(recorded.get("content")):
        lines = content.removesuffix("\n").split("\n")
        yield f"@@ -0,0 +1,{len(lines)} @@"
        yield from (f"+{line}" for line in lines)
        return
    for hunk in map(mapping, items(recorded.get("structuredPatch"))):
        keys = ("oldStart", "oldLines", "newStart", "newLines")
        yield "@@ -{},{} +{},{} @@".format(*(number(hunk.get(key)) or 0 for key in keys))
        yield from filter(string, items(hunk.get("lines")))
