"""Routes on which the shim sends events."""

from __future__ import annotations

from aiohttp import web

from hookwatch.events import EVENT_ID
from hookwatch_daemon.api.replies import json_reply
from hookwatch_daemon.services import SERVICES
from hookwatch_daemon.sources.spool import parse_envelope


def setup(app: web.Application) -> None:
    app.router.add_post("/v1/events", _take_event)
    app.router.add_post("/v1/events/{id}", _take_spooled)
    app.router.add_get("/v1/probes/{token}", _probe)


def event_id_of(request: web.Request) -> str:
    if not EVENT_ID.fullmatch(event_id := request.match_info["id"]):
        raise web.HTTPBadRequest(text=f"{event_id} is not an event id, which has 24 hex digits")
    return event_id


async def _take_event(request: web.Request) -> web.Response:
    try:
        envelope = parse_envelope(await request.read())
    except ValueError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    request.app[SERVICES].recorder.offer(envelope)
    return web.Response(status=202)


async def _take_spooled(request: web.Request) -> web.Response:
    request.app[SERVICES].recorder.offer(event_id_of(request))
    return web.Response(status=202)


async def _probe(request: web.Request) -> web.Response:
    recorder = request.app[SERVICES].recorder
    await recorder.settle()
    return json_reply({"seen_at": recorder.probes.get(request.match_info["token"])})
