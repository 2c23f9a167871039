"""Where scripted sessions happen: a clock, and a way for their hook events to reach the daemon."""

from __future__ import annotations

import socket
import subprocess
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import orjson

from hookwatch.events import new_event_id
from hookwatch.home.paths import Home

Json = dict[str, Any]


class Closing(Exception):
    """Ends a script's thread when the demo is over."""


class Stage(Protocol):
    def now(self) -> float: ...

    def pause(self, seconds: float) -> None: ...

    def hook(self, payload: Json, env: Mapping[str, str]) -> Json | None:
        """Run hookwatch's hook, and return what it printed."""

    def exit(self) -> None: ...


class Past:
    """Time only moves when the script pauses. Events wait in `spool`, as after downtime."""

    def __init__(self, start: float, spool: Path | None) -> None:
        self._now = start
        self._spool = spool

    def now(self) -> float:
        self._now += 0.002
        return self._now

    def pause(self, seconds: float) -> None:
        self._now += seconds

    def hook(self, payload: Json, env: Mapping[str, str]) -> None:
        if self._spool is not None:
            event_id = new_event_id(int(self.now() * 1e9))
            header = {"v": 1, "id": event_id, "host": socket.gethostname(), "pid": None, "env": env}
            (self._spool / event_id).write_bytes(
                orjson.dumps(header) + b"\n" + orjson.dumps(payload)
            )

    def exit(self) -> None:
        pass


class Live:
    """Real time and the real shim. An idle process stands for the client, and ends with us."""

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

    def exit(self) -> None:
        if self._client.returncode is None:
            self._client.communicate()
