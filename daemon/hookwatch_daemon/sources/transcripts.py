"""Read a transcript's new lines, by offset, into signals."""

from __future__ import annotations

import logging
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, BinaryIO, Self

import orjson

from hookwatch.live import DamagedLine
from hookwatch.output.text import printable
from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters import TranscriptParser, is_transcript, parser_for
from hookwatch_daemon.model import Signal
from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.sources.payloads import TOO_DEEP, is_too_deep
from hookwatch_daemon.store.batch import Batch, StoredDamage, StoredOffset

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 128 << 20
# How much is read in one step. Live events wait that long at most.
SLICE_BYTES = 1 << 20
_MARK_BYTES = 512


@dataclass(slots=True)
class Position:
    """How far a file was read, and enough about it to notice that it was replaced."""

    offset: int = 0
    line: int = 0
    inode: int = 0
    mark: int = 0
    # The file's size and time when its end was last reached.
    size: int = -1
    modified_ns: int = 0
    session_id: str | None = None
    cursor: str | None = None

    @classmethod
    def load(cls, saved: str | None) -> Self:
        return cls(**orjson.loads(saved)) if saved else cls()

    def save(self) -> str:
        return orjson.dumps(self).decode()

    def is_at_end(self, file: os.stat_result) -> bool:
        known = self.size, self.modified_ns, self.inode
        return (file.st_size, file.st_mtime_ns, file.st_ino) == known


@dataclass(slots=True)
class Slice:
    position: Position
    signals: list[Signal] = field(default_factory=list)
    damaged: list[DamagedLine] = field(default_factory=list)
    size: int = 0
    # The file no longer held what had been read, so reading began again.
    restarted: bool = False
    # The file's name and position may be stored: it isn't excluded or forgotten.
    allowed: bool = False
    more: bool = False


def transcripts_under(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders.sort()
        yield from filter(is_transcript, (f"{parent}/{name}" for name in sorted(names)))


def read_slice(path: str, position: Position, policy: Policy, *, finished: bool) -> Slice:
    """Read on from `position`. An incomplete last line is damage only in a `finished` file."""
    with _open(path) as file:
        found = os.fstat(file.fileno())
        read = Slice(replace(position))
        if position.offset and (
            found.st_ino != position.inode or _mark(file, position.offset) != position.mark
        ):
            read = Slice(Position(), restarted=True)
        parser = parser_for(path, policy, read.position.cursor)
        if parser.is_one_object:
            _read_object(file, read, parser)
        else:
            _read_lines(file, path, read, parser, SLICE_BYTES, finished)
            read.position.mark = _mark(file, read.position.offset)
    read.position.inode = found.st_ino
    read.allowed = bool(read.signals or parser.may_record_file())
    if read.signals:
        read.position.session_id = read.signals[-1].session_id
    if not read.more:
        read.position.size, read.position.modified_ns = found.st_size, found.st_mtime_ns
    return read


def read_again(path: str, position: Position, policy: Policy) -> list[Signal]:
    """The signals of all that was read up to `position`, unless that is gone or has changed."""
    read, parser = Slice(Position()), parser_for(path, policy, None)
    with suppress(OSError), _open(path) as file:
        if parser.is_one_object:
            _read_object(file, read, parser)
        elif position.offset and _mark(file, position.offset) == position.mark:
            _read_lines(file, path, read, parser, position.offset, finished=True)
    return read.signals


def store_position(batch: Batch, path: str, read: Slice) -> None:
    """Not even the name of an excluded project's file is stored."""
    if read.allowed:
        name, session_id = os.fsencode(path), read.position.session_id
        batch.offsets[name] = StoredOffset(name, session_id, read.position.save())
        batch.damage += (
            StoredDamage(session_id, datetime.now(UTC), damaged.file, damaged.line, damaged.fault)
            for damaged in read.damaged
        )


def _open(path: str) -> BinaryIO:
    # O_NONBLOCK, so that a pipe under a transcript's name can't hang the daemon.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "not a regular file", path)
    return open(descriptor, "rb", buffering=1 << 18)


def _read_lines(
    file: BinaryIO, path: str, read: Slice, parser: TranscriptParser, limit: int, finished: bool
) -> None:
    """Stops at the end of the line in which `limit` bytes are reached."""
    position = read.position
    file.seek(position.offset)
    while text := file.readline(MAX_LINE_BYTES + 1):
        length, complete = len(text), text.endswith(b"\n")
        fault: str | None
        if length > MAX_LINE_BYTES:
            while not complete and (rest := file.readline(SLICE_BYTES)):
                length, complete = length + len(rest), rest.endswith(b"\n")
            line, fault = None, f"longer than {MAX_LINE_BYTES >> 20} MiB"
        else:
            line, fault = _parse(text, parser)
        if line is not None:
            try:
                read.signals += parser.line_signals(line)
            except Exception as error:
                log.exception("%s, line %d", path, position.line + 1)
                fault = f"not understood ({type(error).__name__})"
        if fault and (complete or finished) and parser.may_record_file():
            read.damaged.append(DamagedLine(printable(path), position.line + 1, fault))
        if line is None and not complete:
            break
        position.offset += length
        position.line += complete
        read.size += length
        if read.size >= limit:
            read.more = True
            break
    position.cursor = parser.save()


def _parse(text: bytes, parser: TranscriptParser) -> tuple[dict[str, Any] | None, str | None]:
    try:
        line, text = jsontext.parse(text)
    except orjson.JSONDecodeError as error:
        if text.isspace():
            return None, None
        if b"\0" in text:
            return None, "holds NUL bytes"
        return None, "cut short" if "end of data" in error.msg else f"not JSON: {error.msg}"
    if type(line) is not dict:
        return None, "not a JSON object"
    too_deep = parser.needs_depth_check(line) and is_too_deep(line, text)
    return (None, TOO_DEEP) if too_deep else (line, None)


def _read_object(file: BinaryIO, read: Slice, parser: TranscriptParser) -> None:
    found = os.fstat(file.fileno())
    content, _ = _parse(file.read(SLICE_BYTES), parser)
    read.size = found.st_size
    if content is not None:
        read.signals = parser.object_signals(content, datetime.fromtimestamp(found.st_mtime, UTC))


def _mark(file: BinaryIO, offset: int) -> int:
    """A checksum of the bytes just before `offset`. It differs if the file was rewritten."""
    start = max(0, offset - _MARK_BYTES)
    return zlib.crc32(os.pread(file.fileno(), offset - start, start))
