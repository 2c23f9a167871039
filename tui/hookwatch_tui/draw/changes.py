"""Changed files: their line counts, and their patches as one diff."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from hookwatch.output.text import count
from hookwatch.rows import FileChange
from hookwatch_tui.draw.lines import BLANK, Line, Page, Paragraph, prose, visible, width_of
from hookwatch_tui.theme import ADDED, BAD, BOLD, FAINT, GOOD, INFO, MUTED, PLAIN, REMOVED

_HUNK = re.compile(r"@@ -(\d+),\d+ \+(\d+),\d+ @@")


def line_counts(changes: Sequence[FileChange]) -> Line:
    """Such as `+12 -3`. A `?` follows if some edit has no counts."""
    added = sum(change.added or 0 for change in changes)
    removed = sum(change.removed or 0 for change in changes)
    unknown = " ?" if any(change.added is None for change in changes) else ""
    return [(f"+{added:,}", GOOD), (f" -{removed:,}", BAD), (unknown, MUTED)]


def changes_summary(changes: Sequence[FileChange]) -> Line:
    """Such as `2 files +12 -3`. Without paths, as in metadata-only mode, it counts edits."""
    paths = {change.path for change in changes}
    what = count(len(changes), "edit") if None in paths else count(len(paths), "file")
    return [(f"{what} ", MUTED), *line_counts(changes)] if changes else []


def file_list(changes: Sequence[FileChange], folder: str | None) -> Page:
    files = {name: line_counts(edits) for name, edits in _by_file(changes, folder).items()}
    width = max(map(width_of, files.values()), default=0) + 2
    return [
        Paragraph([*counts, (" " * (width - width_of(counts)), PLAIN), (name, PLAIN)])
        for name, counts in files.items()
    ]


def diff_page(changes: Sequence[FileChange], folder: str | None) -> Page:
    """The list of files, then each file's edits in the order in which they were made."""
    page = file_list(changes, folder)
    for name, edits in _by_file(changes, folder).items():
        page += [BLANK, *prose(name, f"{BOLD} {INFO}")]
        for edit in edits:
            missing = edit.patch is None
            page += prose("No patch was recorded.", MUTED) if missing else _lines(edit.patch or "")
    return page


def _by_file(changes: Sequence[FileChange], folder: str | None) -> dict[str, list[FileChange]]:
    files: dict[str, list[FileChange]] = {}
    for change in sorted(changes, key=lambda change: change.ts):
        name = (change.path or "(path not recorded)").removeprefix(f"{folder}/")
        files.setdefault(visible(name).replace("\n", "\\n"), []).append(change)
    return files


def _lines(patch: str) -> Iterator[Paragraph]:
    """A removed line has its old number in the gutter, and any other its new one."""
    old = new = 0
    for line in patch.split("\n") if patch else ():
        mark, text = line[:1], visible(line[1:].removesuffix("\r"))
        if hunk := _HUNK.fullmatch(line):
            old, new = map(int, hunk.groups())
            yield Paragraph([(line, FAINT)])
        elif mark in ("+", "-", " "):
            style = {"+": ADDED, "-": REMOVED}.get(mark, PLAIN)
            gutter = f"{old if mark == '-' else new:>4} {mark} "
            yield Paragraph([(text, style)], (gutter, style or MUTED))
            old, new = old + (mark != "+"), new + (mark != "-")
        else:
            # Such as "\ No newline at end of file", or the marker of a masked key.
            yield from prose(line, MUTED)
