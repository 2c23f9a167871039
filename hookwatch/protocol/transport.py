"""HTTP/1.0 over the daemon's Unix socket, where a response ends when the connection closes.

`http.client` is not used: importing it would add about half to a command's start-up time.
"""

from __future__ import annotations

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, Protocol, Self

import orjson

from hookwatch.errors import DaemonUnavailable, HookwatchError, QueryError

_FLUSH_TIMEOUT_S = 5.0
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] (\d{3})")


class NotListening(DaemonUnavailable):
    """Nothing accepted the connection, so the request is safe to send again."""


class Unanswered(DaemonUnavailable):
    """The daemon is there, but frozen or busy."""


class Exchange:
    """One request and its response. `close()` from any thread cancels it, in the daemon too."""

    def __init__(
        self, path: Path, method: str, route: str, body: object, timeout: float | None
    ) -> None:
        self._path = path
        self._response: BufferedReader | None = None
        self._answered = False
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(timeout)
        try:
            self._socket.connect(str(path))
        except OSError as error:
            self._socket.close()
            raise NotListening(f"no daemon listens on {path}: {error.strerror or error}") from None
        content = b"" if body is None else orjson.dumps(body)
        head = (
            f"{method} {route} HTTP/1.0\r\nHost: hookwatch\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        with self._as_unavailable():
            self._socket.sendall(head.encode() + content)

    def response(self) -> BufferedReader:
        """Wait for the response's body. An error status is raised with the daemon's message."""
        if self._response is None:
            with self._as_unavailable():
                response = self._response = self._socket.makefile("rb")
                status = _STATUS_LINE.match(response.readline(1024))
                if status is None:
                    raise EOFError("it sent no answer")
                self._answered = True
                while response.readline().strip():
                    pass
                if int(status[1]) >= 400:
                    with self:
                        raise _http_error(int(status[1]), response.read())
        return self._response

    def set_timeout(self, seconds: float) -> None:
        self._socket.settimeout(seconds)

    def json(self) -> Any:
        with self, self._as_unavailable():
            return orjson.loads(self.response().read())

    def messages(self) -> Iterator[Any]:
        """The values of a JSON Lines response, as they arrive."""
        with self, self._as_unavailable():
            for line in self.response():
                if not line.endswith(b"\n"):
                    raise EOFError("its answer was cut short")
                if line != b"\n":
                    yield orjson.loads(line)

    def close(self) -> None:
        """Safe while another thread reads: that thread wakes, and frees the socket."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._response is not None:
            self._response.close()

    @contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self.__exit__()
            raise Unanswered(
                f"the daemon on {self._path} does not answer. If `hookwatch daemon status` shows "
                "no backlog, try `hookwatch daemon restart`"
            ) from None
        except (OSError, EOFError, orjson.JSONDecodeError) as error:
            self.__exit__()
            message = f"lost the daemon on {self._path}: {error}"
            if not self._answered:
                # ssh accepts a connection before it knows whether anything listens at its far end.
                message += (
                    ". If ssh forwards this socket, the daemon on the other machine is probably "
                    "not running: run `hookwatch daemon start` there"
                )
            raise DaemonUnavailable(message) from None


class Requester(Protocol):
    """Anything that can send a request to the daemon, such as `Client`."""

    def request(self, method: str, route: str, body: object = None) -> Exchange: ...


def unsaved_events(path: Path) -> int:
    """How many events the daemon would lose if it stopped now, because the disk is full."""
    # A frozen daemon can't say, and 0.1.0 has no such route.
    with suppress(HookwatchError):
        return int(Exchange(path, "POST", "/v1/flush", None, _FLUSH_TIMEOUT_S).json()["unsaved"])
    return 0


def _http_error(status: int, body: bytes) -> HookwatchError:
    try:
        message = orjson.loads(body)["error"]
    except (orjson.JSONDecodeError, KeyError, TypeError):
        message = f"the daemon answered {status}: {body[:200].decode(errors='replace')}"
    return {422: QueryError, 503: DaemonUnavailable}.get(status, HookwatchError)(message)
