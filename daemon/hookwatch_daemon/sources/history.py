"""Find what an import should read: transcripts, and spool folders saved elsewhere."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch.events import EVENT_ID
from hookwatch_daemon.sources.payloads import session_of
from hookwatch_daemon.sources.spool import Spool
from hookwatch_daemon.sources.transcripts import is_transcript


@dataclass(slots=True)
class ImportFiles:
    # Each transcript's size. A session's own file comes before its subagents'.
    transcripts: dict[str, int] = field(default_factory=dict)
    # The saved events of each session, with their sizes.
    spooled: list[dict[Path, int]] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(self.transcripts.values()) + sum(sum(one.values()) for one in self.spooled)


def find_history(paths: Iterable[str], own_spool: Path) -> ImportFiles:
    found = ImportFiles()
    sessions: dict[str | None, dict[Path, int]] = defaultdict(dict)
    for path in _files(paths, found):
        try:
            if is_transcript(path):
                found.transcripts[path] = os.stat(path).st_size
            elif (file := Path(path)).parent.resolve() != own_spool and (
                envelope := Spool(file.parent).read(file.name)
            ):
                sessions[session_of(envelope)][file] = len(envelope.stdin)
        except OSError as error:
            found.unreadable.append(f"{path}: {error.strerror}")
    found.transcripts = dict(
        sorted(found.transcripts.items(), key=lambda item: item[0].replace("/", "\x7f"))
    )
    found.spooled = list(sessions.values())
    return found


def _files(paths: Iterable[str], found: ImportFiles) -> Iterable[str]:
    def note(error: OSError) -> None:
        found.unreadable.append(f"{error.filename}: {error.strerror}")

    for path in paths:
        if os.path.isdir(path):
            # The client's folder has other .jsonl files, such as the history of typed prompts.
            if os.path.isdir(projects := f"{path}/projects") and os.path.exists(
                f"{path}/history.jsonl"
            ):
                path = projects
            for parent, _, names in os.walk(path, onerror=note):
                yield from filter(_is_wanted, (f"{parent}/{name}" for name in names))
        elif not os.path.exists(path):
            raise HookwatchError(f"{path} does not exist")
        elif _is_wanted(path):
            yield path
            for parent, _, names in os.walk(f"{path.removesuffix('.jsonl')}/subagents"):
                yield from filter(is_transcript, (f"{parent}/{name}" for name in names))
        else:
            raise HookwatchError(f"{path} is neither a transcript (.jsonl) nor a spool file")


def _is_wanted(path: str) -> bool:
    return is_transcript(path) or EVENT_ID.fullmatch(os.path.basename(path)) is not None
