"""The daemon's Unix socket."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from aiohttp import web

from hookwatch.home.paths import Home, check_socket_folder

BACKLOG = 4096
# A connection needs six passes of the event loop to get from accept() to its handler.
DRAIN_PASSES = 10


class Listener:
    def __init__(self, home: Home, handler: web.Server) -> None:
        self._home = home
        self._handler = handler
        self._server: asyncio.Server | None = None
        self._inode = 0

    async def listen(self) -> None:
        if self._server is not None:
            self._server.close()
        check_socket_folder(self._home)
        path = self._home.socket
        path.unlink(missing_ok=True)
        loop = asyncio.get_running_loop()
        self._server = await loop.create_unix_server(self._handler, path, backlog=BACKLOG)
        path.chmod(0o600)
        self._inode = path.stat().st_ino

    def is_in_place(self) -> bool:
        """False if the socket's file was deleted or replaced."""
        try:
            return self._home.socket.stat().st_ino == self._inode
        except OSError:
            return False

    async def stop(self) -> None:
        """Take no new connections, but handle queued ones: their events may not be in the spool."""
        if self.is_in_place():
            with suppress(OSError):
                self._home.socket.unlink()
        for _ in range(DRAIN_PASSES):
            await asyncio.sleep(0)
