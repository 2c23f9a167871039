"""Find what an import should read: transcripts, and spool folders saved elsewhere."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch.events import EVENT_ID
from hookwatch_daemon import adapters
from hookwatch_daemon.sources.payloads import session_of
from hookwatch_daemon.sources.spool import Spool


@dataclass(slots=True)
class ImportFiles:
    # The size of each transcript.
    sizes: dict[str, int] = field(default_factory=dict)
    # The transcripts of each session, its own first. The most recently written session is first.
    sessions: list[list[str]] = field(default_factory=list)
    # The saved events of each session, with their sizes.
    spooled: list[dict[Path, int]] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(self.sizes.values()) + sum(sum(one.values()) for one in self.spooled)


def find_import_files(paths: Iterable[str], own_spool: Path) -> ImportFiles:
    found = ImportFiles()
    modified: dict[str, float] = {}
    transcripts = defaultdict[str, list[str]](list)
    spooled = defaultdict[str | None, dict[Path, int]](dict)
    for path in dict.fromkeys(_files(paths, found.unreadable)):
        try:
            if adapters.is_transcript(path):
                stat = os.stat(path)
                found.sizes[path], modified[path] = stat.st_size, stat.st_mtime
                transcripts[adapters.main_transcript(path)].append(path)
            elif (file := Path(path)).parent.resolve() != own_spool and (
                envelope := Spool(file.parent).read(file.name)
            ):
                spooled[session_of(envelope)][file] = len(envelope.stdin)
        except OSError as error:
            found.unreadable.append(f"{path}: {error.strerror}")
    found.sessions = [
        sorted(files, key=lambda path: (path != main, path))
        for main, files in sorted(transcripts.items())
    ]
    found.sessions.sort(key=lambda files: -_last_written(files[0], modified[files[0]]))
    found.spooled = list(spooled.values())
    return found


def _last_written(path: str, modified: float) -> float:
    with suppress(OSError):
        if ts := adapters.last_line_time(path):
            return ts.timestamp()
    return modified


def _files(paths: Iterable[str], unreadable: list[str]) -> Iterator[str]:
    for path in paths:
        if os.path.isdir(path):
            yield from filter(_is_wanted, _walk(adapters.transcripts_root(path), unreadable))
        elif not os.path.exists(path):
            raise HookwatchError(f"{path} does not exist")
        elif _is_wanted(path):
            yield path
            if os.path.isdir(subagents := adapters.subagent_folder(path)):
                yield from filter(adapters.is_transcript, _walk(subagents, unreadable))
        else:
            raise HookwatchError(f"{path} is neither a transcript (.jsonl) nor a spool file")


def _walk(root: str, unreadable: list[str]) -> Iterator[str]:
    """Follows links, but enters each folder once, by its own path where that is under `root`."""

    def note(error: OSError) -> None:
        unreadable.append(f"{error.filename}: {error.strerror}")

    entered, tops = set[str](), [root]
    for top in tops:
        for parent, folders, names in os.walk(top, onerror=note):
            if (real := os.path.realpath(parent)) in entered:
                folders.clear()
                continue
            entered.add(real)
            # os.walk skips these. They are walked last.
            tops += filter(os.path.islink, (f"{parent}/{name}" for name in sorted(folders)))
            yield from (f"{parent}/{name}" for name in names)


def _is_wanted(path: str) -> bool:
    return adapters.is_transcript(path) or EVENT_ID.fullmatch(os.path.basename(path)) is not None
