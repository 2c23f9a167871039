"""The Unix socket. It takes the shim's usual request itself, and passes the rest to aiohttp.

Linux tends to run the woken daemon on the shim's own core, so the agent would wait out the
0.3 ms that aiohttp spends on a request.
"""

from __future__ import annotations

import asyncio
import os
import re
import socket
from contextlib import ExitStack, suppress

from aiohttp import web

from hookwatch.events import EVENT_ID
from hookwatch.home.paths import Home, check_socket_folder
from hookwatch_daemon.api.peer import peer_uid
from hookwatch_daemon.recording.recorder import Recorder
from hookwatch_daemon.sources.spool import Envelope, parse_envelope

BACKLOG = 4096
ACCEPTS_AT_ONCE = 64
OUT_OF_DESCRIPTORS_S = 0.1
# The shim sends no more than this in one piece.
_PEEK_BYTES = 8192
_SHIM_REQUEST = re.compile(
    rb"POST /v1/events(?:/(%s) HTTP/1\.0| HTTP/1\.0\r\nContent-Length: (\d{1,4}))\r\n\r\n"
    % EVENT_ID.pattern.encode()
)
_ACCEPTED = b"HTTP/1.0 202 Accepted\r\nContent-Length: 0\r\n\r\n"


class Listener:
    def __init__(self, home: Home, server: web.Server, recorder: Recorder) -> None:
        self._home = home
        self._server = server
        self._recorder = recorder
        self._loop = asyncio.get_running_loop()
        self._socket: socket.socket | None = None
        self._inode = 0
        self._handovers: set[asyncio.Task[object]] = set()

    def listen(self) -> None:
        self.close()
        check_socket_folder(self._home)
        self._home.socket.unlink(missing_ok=True)
        with ExitStack() as on_failure:
            listening = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            listening.setblocking(False)
            listening.bind(str(self._home.socket))
            self._home.socket.chmod(0o600)
            listening.listen(BACKLOG)
            self._inode = self._home.socket.stat().st_ino
            on_failure.pop_all()
        self._socket = listening
        self._resume()

    def is_in_place(self) -> bool:
        try:
            return self._home.socket.stat().st_ino == self._inode
        except OSError:
            return False

    def close(self) -> None:
        if self._socket is not None:
            if self.is_in_place():
                with suppress(OSError):
                    self._home.socket.unlink()
            # Those who wait have sent their events already, and the spool may lack some.
            self._accept(self._socket, BACKLOG + 1)
            self._loop.remove_reader(self._socket)
            self._socket.close()
            self._socket = None

    def _resume(self) -> None:
        if self._socket is not None:
            self._loop.add_reader(self._socket, self._accept, self._socket)

    def _accept(self, listening: socket.socket, most: int = ACCEPTS_AT_ONCE) -> None:
        for _ in range(most):
            try:
                connection, _address = listening.accept()
            except BlockingIOError:
                return
            except ConnectionAbortedError:
                continue
            except OSError:
                self._loop.remove_reader(listening)
                self._loop.call_later(OUT_OF_DESCRIPTORS_S, self._resume)
                return
            connection.setblocking(False)
            self._sort(connection)

    def _sort(self, connection: socket.socket) -> None:
        try:
            request = connection.recv(_PEEK_BYTES, socket.MSG_PEEK)
        except BlockingIOError:
            self._loop.add_reader(connection, self._sort_again, connection)
            return
        except OSError:
            connection.close()
            return
        if (arrival := _arrival(request)) and peer_uid(connection) == os.getuid():
            self._recorder.offer(arrival)
            with connection, suppress(OSError):
                # Closing with bytes unread would reset the connection.
                connection.recv(len(request))
                connection.send(_ACCEPTED)
        else:
            task = self._loop.create_task(
                self._loop.connect_accepted_socket(self._server, connection)
            )
            self._handovers.add(task)
            task.add_done_callback(self._handovers.discard)

    def _sort_again(self, connection: socket.socket) -> None:
        self._loop.remove_reader(connection)
        self._sort(connection)


def _arrival(request: bytes) -> Envelope | str | None:
    """The event or spooled id, if the request is the shim's, whole and sound."""
    if not (head := _SHIM_REQUEST.match(request)):
        return None
    body = request[head.end() :]
    if len(body) != int(head[2] or 0):
        return None
    try:
        return head[1].decode() if head[1] else parse_envelope(body)
    except ValueError:
        return None
