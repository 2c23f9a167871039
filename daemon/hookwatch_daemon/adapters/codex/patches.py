"""The edits in a `FileChange` item of Codex's transcript."""

from __future__ import annotations

from hookwatch_daemon.adapters.values import Json, Scrub, Signals, mapping, string
from hookwatch_daemon.model import signals as s


def patch_signals(header: s.Header, item: Json, scrub: Scrub) -> Signals:
    for index, (path, change) in enumerate(mapping(item.get("changes")).items()):
        lines = _diff_lines(mapping(change))
        added, removed = (sum(line.startswith(mark) for line in lines) for mark in "+-")
        # A whole file is masked as it was written, before its lines get their `+`.
        masked = scrub.data(change)
        patch = "\n".join(_diff_lines(masked)) if mapping(masked) else None
        path = string(mapping(change).get("move_path")) or path
        yield s.FilePatched(*header, scrub.text(path), added, removed, patch, index)


def _diff_lines(change: Json) -> list[str]:
    """A unified diff without its file header. An added or deleted file has its content instead."""
    text = string(change.get("unified_diff")) or string(change.get("content"))
    lines = text.removesuffix("\n").split("\n") if text else []
    if change.get("type") == "add":
        return [f"@@ -0,0 +1,{len(lines)} @@", *(f"+{line}" for line in lines)]
    if change.get("type") == "delete":
        return [f"@@ -1,{len(lines)} +0,0 @@", *(f"-{line}" for line in lines)]
    return lines
