"""A scripted session's clock, and the way its events reach the daemon: simulated, or real."""

from __future__ import annotations

import socket
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import orjson

from hookwatch.errors import DaemonUnavailable
from hookwatch.events import new_event_id
from hookwatch.home.paths import Home
from hookwatch.protocol.transport import Exchange

Json = dict[str, Any]


class Closing(Exception):
    """Ends a script's thread when the demo is over."""


class Stage(Protocol):
    def now(self) -> float: ...

    def pause(self, seconds: float) -> None: ...

    def hook(self, payload: Json, env: Mapping[str, str]) -> Json | None:
        """Run hookwatch's hook, and return what it printed."""

    def spool(self, payload: Json, env: Mapping[str, str], at: float) -> None:
        """Record something with a time in the past, as the mod's wrapper does with a run."""

    def exit(self) -> None: ...


def _write_spool_file(folder: Path, payload: Json, env: Mapping[str, str], at: float) -> str:
    event_id = new_event_id(int(at * 1e9))
    header = {"v": 1, "id": event_id, "host": socket.gethostname(), "pid": None, "env": env}
    draft = folder / f"{event_id}.tmp"
    draft.write_bytes(orjson.dumps(header) + b"\n" + orjson.dumps(payload))
    draft.rename(folder / event_id)
    return event_id


class Past:
    """Simulated time, which moves when the script pauses. With no `spool`, events are dropped."""

    def __init__(self, start: float, spool: Path | None) -> None:
        self._now = start
        self._spool = spool

    def now(self) -> float:
        self._now += 0.002
        return self._now

    def pause(self, seconds: float) -> None:
        self._now += seconds

    def hook(self, payload: Json, env: Mapping[str, str]) -> None:
        self.spool(payload, env, self.now())

    def spool(self, payload: Json, env: Mapping[str, str], at: float) -> None:
        if self._spool is not None:
            _write_spool_file(self._spool, payload, env, at)

    def exit(self) -> None:
        pass


class RealTime:
    """Real time and the real shim. An idle shell stands in for Claude Code's process."""

    def __init__(self, home: Home, closing: threading.Event) -> None:
        self._home = home
        self._closing = closing
        self._client = subprocess.Popen(
            ["/bin/sh", "-c", "read -r line"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def now(self) -> float:
        return time.time()

    def pause(self, seconds: float) -> None:
        if self._closing.wait(seconds):
            raise Closing

    def hook(self, payload: Json, env: Mapping[str, str]) -> Json | None:
        self.pause(0)
        pid = str(self._client.pid)
        printed = subprocess.run(
            [self._home.shim, pid],
            input=orjson.dumps(payload),
            env={**env, "CLAUDE_PID": pid},
            capture_output=True,
        ).stdout
        answer: Json | None = orjson.loads(printed) if printed else None
        return answer

    def spool(self, payload: Json, env: Mapping[str, str], at: float) -> None:
        event_id = _write_spool_file(self._home.spool, payload, env, at)
        with suppress(DaemonUnavailable):
            Exchange(self._home.socket, "POST", f"/v1/events/{event_id}", None, None).close()

    def exit(self) -> None:
        if self._client.returncode is None:
            self._client.communicate()
