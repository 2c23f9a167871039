"""Read the stream in which the daemon sends an export's files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, Self

import orjson

from hookwatch.client import Client
from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.protocol.decode import decode
from hookwatch.protocol.exports import Part
from hookwatch_cli.shared.problems import warn

CHUNK_BYTES = 1 << 20


class Download:
    """Iterate over the parts, and `save` each that has a size before taking the next."""

    def __init__(self, client: Client, request: dict[str, object]) -> None:
        self._exchange = client.request("POST", "/v1/export", request)
        self._response = self._exchange.response()

    def __iter__(self) -> Iterator[Part]:
        while True:
            with _as_unavailable():
                line = self._response.readline()
                if not line.endswith(b"\n"):
                    raise EOFError
            if line == b"\n":
                continue
            message = orjson.loads(line)
            if "error" in message:
                raise HookwatchError(message["error"])
            if "finished" in message:
                if warning := message.get("warning"):
                    warn("warning", warning)
                return
            yield decode(Part, message["part"])

    def save(self, part: Part, file: BinaryIO) -> None:
        left = part.size or 0
        while left:
            with _as_unavailable():
                if not (chunk := self._response.read(min(left, CHUNK_BYTES))):
                    raise EOFError
            file.write(chunk)
            left -= len(chunk)
        file.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exchange.__exit__()


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise DaemonUnavailable("lost the daemon during the export; run it again") from None
