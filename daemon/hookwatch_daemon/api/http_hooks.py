"""An opt-in TCP listener for Claude Code's `http` hooks. It records, and never decides."""

from __future__ import annotations

import asyncio
import hmac
import os
import socket
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from aiohttp import web

from hookwatch.errors import HookwatchError
from hookwatch.events import new_event_id
from hookwatch.home.http_hooks import (
    RELOAD_ROUTE,
    ROUTE,
    TOKEN_VARIABLE,
    Address,
    HttpListenerFiles,
)
from hookwatch.live import Problem
from hookwatch_daemon.api.replies import json_reply
from hookwatch_daemon.services import SERVICES, Services
from hookwatch_daemon.sources.spool import CUT_BYTES, MAX_PAYLOAD_BYTES, Envelope

RETRY_S = 5.0
BODY_TIMEOUT_S = 30.0
# Browsers always send one of these and Claude Code never does, so they identify a web page.
BROWSER_HEADERS = ("Origin", "Sec-Fetch-Site")


def setup(app: web.Application) -> None:
    listener = HookListener(app[SERVICES])

    async def reload(_: web.Request) -> web.Response:
        await listener.apply_setting()
        return json_reply({"address": str(listener.address) if listener.address else None})

    async def lifetime(_: web.Application) -> AsyncIterator[None]:
        opening = asyncio.create_task(listener.open_when_possible())
        yield
        opening.cancel()
        await listener.close()

    app.router.add_post(RELOAD_ROUTE, reload)
    app.cleanup_ctx.append(lifetime)


class HookListener:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._files = HttpListenerFiles(services.home)
        self._changing = asyncio.Lock()
        self._runner: web.ServerRunner | None = None
        self.address: Address | None = None

    async def open_when_possible(self) -> None:
        """Keep retrying, because another program may have the port when the daemon starts."""
        while True:
            try:
                return await self.apply_setting()
            except (HookwatchError, OSError) as error:
                fix = "Free the port, or run `hookwatch install --http --http-listen PORT`."
                self._services.problems.report(Problem("http", "warning", str(error), fix))
            await asyncio.sleep(RETRY_S)

    async def apply_setting(self) -> None:
        async with self._changing:
            wanted = self._files.address()
            if wanted != self.address:
                await self.close()
                if wanted is not None:
                    await self._open(wanted)
            self._services.problems.clear("http")

    async def close(self) -> None:
        runner, self._runner, self.address = self._runner, None, None
        if runner is not None:
            await runner.cleanup()

    async def _open(self, address: Address) -> None:
        # A server of its own, so that no route of the daemon's socket can ever be reached by TCP.
        server = web.Server(self._handle, access_log=None, auto_decompress=False)
        runner = web.ServerRunner(server, shutdown_timeout=0.5)
        await runner.setup()
        try:
            await web.TCPSite(runner, address.host, address.port).start()
        except OSError as error:
            await runner.cleanup()
            reason = os.strerror(error.errno) if error.errno else error
            raise HookwatchError(f"can't listen for http hooks on {address}: {reason}") from None
        self._runner, self.address = runner, address

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        event_id = new_event_id(time.time_ns())
        self._authorize(request)
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                stdin, truncated = await _read_payload(request)
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            raise web.HTTPBadRequest(text="the body did not arrive whole") from None
        if not stdin:
            raise web.HTTPBadRequest(text="the body must be a hook's JSON input")
        envelope = Envelope(event_id, socket.gethostname(), None, None, {}, truncated, stdin)
        recorder = self._services.recorder
        # If the write fails, the recorder still keeps the event in memory.
        with suppress(OSError):
            await asyncio.to_thread(recorder.spool.write, envelope)
        recorder.offer(envelope)
        if truncated:
            return web.Response(status=413, text=f"the limit is {MAX_PAYLOAD_BYTES >> 20} MiB")
        # To Claude Code, an empty body means "no decision".
        return web.Response()

    def _authorize(self, request: web.BaseRequest) -> None:
        if any(name in request.headers for name in BROWSER_HEADERS):
            raise web.HTTPForbidden(text="browsers may not post here")
        if not self._has_token(request):
            if request.path == ROUTE:
                self._services.problems.notice(
                    "http-token",
                    "an http hook was refused, because its token was missing or wrong",
                    f"Start Claude Code with {TOKEN_VARIABLE} set from {self._files.token_file}.",
                )
            raise web.HTTPUnauthorized(
                text=f"set {TOKEN_VARIABLE} to hookwatch's token",
                headers={"WWW-Authenticate": "Bearer"},
            )
        if request.path != ROUTE:
            raise web.HTTPNotFound
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])

    def _has_token(self, request: web.BaseRequest) -> bool:
        # Read each time, so that replacing or deleting the file revokes the old token at once.
        token = self._files.token().encode()
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(errors="replace"), token)
        return bool(token) and scheme.lower() == "bearer" and matches


async def _read_payload(request: web.BaseRequest) -> tuple[bytes, bool]:
    """The body and whether it was past the limit, in which case only its start is read."""
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0
    limit = CUT_BYTES if (request.content_length or 0) > MAX_PAYLOAD_BYTES else MAX_PAYLOAD_BYTES
    body = bytearray()
    async for piece in request.content.iter_any():
        body += piece
        if len(body) > limit:
            return bytes(body[:CUT_BYTES]), True
    return bytes(body), False
