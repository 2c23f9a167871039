"""The spool: a file per event, a JSON header line followed by the hook's stdin."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import orjson

from hookwatch.events import EVENT_ID
from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.values import string

MAX_PAYLOAD_BYTES = 64 << 20
MAX_HEADER_BYTES = 1 << 20
MAX_FILE_BYTES = MAX_PAYLOAD_BYTES + MAX_HEADER_BYTES
# How much is kept of a payload that exceeds the limit.
CUT_BYTES = 64 << 10
# A shim renames its `.tmp` file at once, so one this old was left by a killed shim.
ABANDONED_DRAFT_S = 30
# About 30 years.
MAX_UPTIME_US = 10**15


@dataclass(slots=True)
class Envelope:
    """A hook's raw stdin, with the header that the shim added."""

    id: str
    host: str | None
    pid: int | None
    pid_start: int | None
    env: dict[str, str]
    cut: bool
    stdin: bytes
    # The client that the hook's command names. None stands for Claude Code.
    client: str | None = None
    # The process that ran the hook, if it isn't `pid`. `pid` comes from `CLAUDE_PID`, which Codex
    # inherits when Claude Code starts it.
    ppid: int | None = None
    ppid_start: int | None = None
    # A 0.1.0 shim and an `http` hook give none of these.
    machine_id: str | None = None
    boot_id: str | None = None
    pid_namespace: int | None = None
    uptime_us: int | None = None


def parse_envelope(content: bytes, event_id: str | None = None) -> Envelope:
    """A broken header raises ValueError or, if `event_id` is given, becomes part of stdin."""
    head, _, stdin = content.partition(b"\n")
    try:
        header = jsontext.parse(head)[0]
        found = header["id"]
        if not EVENT_ID.fullmatch(found):
            raise ValueError(found)
    except (ValueError, KeyError, TypeError):
        if event_id is None:
            raise ValueError("the body must start with a header line that has an id") from None
        header, found, stdin = {}, event_id, content
    host, env = header.get("host"), header.get("env")
    cut = header.get("cut") is True or len(stdin) > MAX_PAYLOAD_BYTES
    return Envelope(
        id=event_id or found,
        host=host if type(host) is str else None,
        pid=_positive_int(header.get("pid"), 2**31),
        pid_start=_positive_int(header.get("pid_start"), 2**63),
        env={k: v for k, v in env.items() if type(v) is str} if type(env) is dict else {},
        cut=cut,
        client=string(header.get("client")),
        ppid=_positive_int(header.get("ppid"), 2**31),
        ppid_start=_positive_int(header.get("ppid_start"), 2**63),
        machine_id=string(header.get("machine_id")),
        boot_id=string(header.get("boot_id")),
        pid_namespace=_positive_int(header.get("pid_namespace"), 2**63),
        uptime_us=_positive_int(header.get("uptime_us"), MAX_UPTIME_US),
        stdin=stdin[:CUT_BYTES] if cut else stdin,
    )


def _positive_int(value: Any, limit: int) -> int | None:
    return value if type(value) is int and 0 < value < limit else None


class Spool:
    def __init__(self, folder: Path) -> None:
        self._prefix = f"{folder}/"

    def ids(self) -> list[str]:
        try:
            return [name for name in os.listdir(self._prefix) if EVENT_ID.fullmatch(name)]
        except FileNotFoundError:
            return []

    def adopt_abandoned_drafts(self) -> None:
        with suppress(OSError):
            for name in os.listdir(self._prefix):
                if name.endswith(".tmp") and EVENT_ID.fullmatch(name[:-4]):
                    draft = self._prefix + name
                    with suppress(OSError):
                        if time.time() - os.stat(draft).st_mtime > ABANDONED_DRAFT_S:
                            os.rename(draft, draft[:-4])

    def read(self, event_id: str) -> Envelope | None:
        """None if the file is gone."""
        try:
            with open(self._prefix + event_id, "rb", buffering=0) as file:
                size = min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES)
                return parse_envelope(file.read(size), event_id)
        except FileNotFoundError:
            return None

    def write(self, envelope: Envelope) -> None:
        """Spool an event that no shim has spooled, such as one from an `http` hook."""
        header = {"v": 1, **asdict(envelope)}
        del header["stdin"]
        draft = Path(f"{self._prefix}{envelope.id}.tmp")
        try:
            draft.write_bytes(orjson.dumps(header) + b"\n" + envelope.stdin)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        draft.rename(draft.with_suffix(""))

    def holds(self, event_id: str) -> bool:
        return os.path.exists(self._prefix + event_id)

    def delete(self, event_id: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._prefix + event_id)
