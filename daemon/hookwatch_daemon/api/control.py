"""Routes for holds (a shim waits for a reply) and for decisions (a person gives one)."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from aiohttp import web

from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch_daemon.api.intake import event_id_of
from hookwatch_daemon.api.peer import peer_pid
from hookwatch_daemon.api.replies import json_body, json_reply, open_lines
from hookwatch_daemon.control import guard
from hookwatch_daemon.control.breaks import Breaks
from hookwatch_daemon.control.messages import Outbox
from hookwatch_daemon.control.prompts import Prompts
from hookwatch_daemon.control.replies import read_decision, stop_reply
from hookwatch_daemon.control.request import PermissionRequest, StopRequest, read_request
from hookwatch_daemon.live import Update
from hookwatch_daemon.model import LoopBroken
from hookwatch_daemon.services import SERVICES, Services
from hookwatch_daemon.sources.spool import Envelope, parse_envelope

log = logging.getLogger(__name__)

HEARTBEAT_S = 0.5


def setup(app: web.Application) -> None:
    control = Control(app[SERVICES])
    app.router.add_post("/v1/holds", control.hold_sent)
    app.router.add_post("/v1/holds/{id}", control.hold_spooled)
    app.router.add_get("/v1/permissions/{id}", control.prompt)
    app.router.add_post("/v1/permissions/{id}/decision", control.decide)
    app.router.add_post("/v1/permissions/{id}/dismiss", control.dismiss)
    app.router.add_post("/v1/sessions/{id}/break", control.break_loops)
    app.router.add_post("/v1/sessions/{id}/send", control.send)
    app.router.add_post("/v1/mod/poll", control.poll_messages)
    app.router.add_post("/v1/mod/messages/{id}/claim", control.claim_message)
    app.router.add_post("/v1/mod/messages/{id}/result", control.finish_message)


class Control:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._prompts = Prompts(services, self._publish)
        self._breaks = Breaks(services, self._publish)
        self._messages = Outbox(services)
        self._detached: set[asyncio.Task[None]] = set()
        services.live.subscribe(self._on_update)

    async def hold_sent(self, request: web.Request) -> web.StreamResponse:
        try:
            envelope = parse_envelope(await request.read())
        except ValueError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return await self._hold(request, envelope)

    async def hold_spooled(self, request: web.Request) -> web.StreamResponse:
        event_id = event_id_of(request)
        envelope = await asyncio.to_thread(self._services.recorder.spool.read, event_id)
        return web.Response() if envelope is None else await self._hold(request, envelope)

    async def prompt(self, request: web.Request) -> web.Response:
        refusal = await self._refusal(request)
        row = await self._prompts.find(request.match_info["id"])
        return json_reply(self._prompts.show(row, refusal))

    async def decide(self, request: web.Request) -> web.Response:
        decision = read_decision(await json_body(request))
        await self._require_allowed(request)
        row = await self._prompts.find(request.match_info["id"])
        await self._prompts.decide(row, decision)
        await self._services.recorder.settle()
        return json_reply({"id": row.id})

    async def dismiss(self, request: web.Request) -> web.Response:
        await self._require_allowed(request)
        row = await self._prompts.find(request.match_info["id"])
        await self._prompts.dismiss(row)
        await self._services.recorder.settle()
        return json_reply({"id": row.id})

    async def break_loops(self, request: web.Request) -> web.Response:
        loop_id = (await json_body(request)).get("loop_id")
        await self._require_allowed(request)
        return json_reply({"loops": self._breaks.request(request.match_info["id"], loop_id)})

    async def send(self, request: web.Request) -> web.Response:
        body = await json_body(request)
        text, wait_s = body.get("text"), body.get("wait_s", 10)
        if not isinstance(text, str) or not isinstance(wait_s, int | float):
            raise web.HTTPBadRequest(text='"text" must be a string, and "wait_s" a number')
        await self._require_allowed(request)
        return json_reply(await self._messages.send(request.match_info["id"], text, wait_s))

    async def poll_messages(self, request: web.Request) -> web.Response:
        body = await json_body(request)
        found = await self._messages.poll(str(body.get("session_id")), long=bool(body.get("long")))
        return json_reply({"id": found})

    async def claim_message(self, request: web.Request) -> web.Response:
        return json_reply({"text": self._messages.claim(request.match_info["id"])})

    async def finish_message(self, request: web.Request) -> web.Response:
        refusal = (await json_body(request)).get("refusal")
        self._messages.finish(request.match_info["id"], None if refusal is None else str(refusal))
        return json_reply({})

    async def _refusal(self, request: web.Request) -> str | None:
        # Catch up first: if the prompt was just answered in the terminal, that answer wins.
        if problem := await self._services.recorder.settle():
            raise DaemonUnavailable(
                f"hookwatch takes no decision while it can't record: {problem.with_fix}"
            )
        pid = peer_pid(request.get_extra_info("socket"))
        return guard.refusal(pid, self._services.live.rows.sessions)

    async def _require_allowed(self, request: web.Request) -> None:
        if refusal := await self._refusal(request):
            log.warning("%s %s: %s", request.method, request.path, refusal)
            raise HookwatchError(refusal)

    async def _hold(self, request: web.Request, envelope: Envelope) -> web.StreamResponse:
        recorded = self._detach(self._services.recorder.take(envelope))
        match read_request(envelope):
            case PermissionRequest() as asked:
                return await self._hold_prompt(request, asked, recorded)
            case StopRequest() as stop:
                if reason := await self._breaks.reason_to_stop(stop, recorded):
                    return await self._end_turn(request, stop, reason)
        return web.Response()

    async def _hold_prompt(
        self, request: web.Request, asked: PermissionRequest, recorded: asyncio.Task[None]
    ) -> web.StreamResponse:
        response = await open_lines(request)
        holding = asyncio.create_task(self._prompts.hold(asked, recorded))
        try:
            while not (await asyncio.wait([holding], timeout=HEARTBEAT_S))[0]:
                if not self._services.home.control_switch.exists():
                    return response
                await response.write(b"\n")
            if line := holding.result():
                await response.write(line)
            return response
        finally:
            holding.cancel()

    async def _end_turn(
        self, request: web.Request, stop: StopRequest, reason: str
    ) -> web.StreamResponse:
        now = datetime.now(UTC)
        response = await open_lines(request)
        await response.write(stop_reply(reason))
        # If the shim had timed out, the write closed the connection. Then try at the next Stop.
        if request.transport is not None and not request.transport.is_closing():
            broken = LoopBroken(stop.session_id, now, stop.agent_id, reason)
            self._detach(self._services.recorder.signal(broken))
        return response

    def _detach(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `work` in its own task, so that it finishes even if the shim disconnects."""

        async def run() -> None:
            # The cause is already a problem in the status, and the spool still has the event.
            with suppress(DaemonUnavailable):
                await work

        task = asyncio.create_task(run())
        self._detached.add(task)
        task.add_done_callback(self._detached.discard)
        return task

    def _on_update(self, update: Update) -> None:
        if update.rows is not None:
            self._prompts.release_answered()
            self._breaks.update(update.rows, update.changed)
            self._publish()

    def _publish(self) -> None:
        self._services.live.set_control(self._prompts.answerable(), self._breaks.breaking())
