"""Routes for the current state: one snapshot, or a stream of changes for a dashboard."""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from aiohttp import web

from hookwatch.events import Event
from hookwatch_daemon import health
from hookwatch_daemon.api.replies import json_line, json_reply, open_lines
from hookwatch_daemon.live import Update
from hookwatch_daemon.model import Seen
from hookwatch_daemon.plan_limits import refresh_limits
from hookwatch_daemon.services import SERVICES

HEARTBEAT_S = 2.0
# At most this many events are buffered for a slow dashboard. Older ones are in the database.
QUEUED_EVENTS = 2000


def setup(app: web.Application) -> None:
    app.router.add_get("/v1/health", _health)
    app.router.add_get("/v1/status", _status)
    app.router.add_get("/v1/live", _live)
    app.router.add_post("/v1/flush", _flush)
    app.router.add_post("/v1/sessions/{id}/seen", _mark_seen)


async def _health(request: web.Request) -> web.Response:
    return json_reply(health.health(request.app[SERVICES]))


async def _status(request: web.Request) -> web.Response:
    services = request.app[SERVICES]
    if request.query.get("settle") != "false" or not services.live.known:
        problem = await services.recorder.settle()
        if problem is None:
            await refresh_limits(services)
    return json_reply(health.status(services))


async def _flush(request: web.Request) -> web.Response:
    """Get every event onto the disk, and say how many a stop would lose."""
    services = request.app[SERVICES]
    if await asyncio.to_thread(services.save_events):
        await services.recorder.settle()
    return json_reply({"unsaved": await asyncio.to_thread(services.save_events)})


async def _mark_seen(request: web.Request) -> web.Response:
    services, session_id = request.app[SERVICES], request.match_info["id"]
    await services.recorder.settle()
    if all(session.session_id != session_id for session in services.live.rows.sessions):
        raise web.HTTPNotFound(text=f"no live session has the id {session_id}")
    await services.recorder.signal(Seen(session_id, datetime.now(UTC)))
    return json_reply({"session_id": session_id})


async def _live(request: web.Request) -> web.StreamResponse:
    services = request.app[SERVICES]
    events = deque[Event](maxlen=QUEUED_EVENTS)
    changed = asyncio.Event()

    def on_update(update: Update) -> None:
        if len(events) == QUEUED_EVENTS:
            services.problems.notice(
                "reader", "a dashboard stopped reading, so its feed skipped events; all are stored"
            )
        events.extend(
            replace(event, payload=None, env={}) for event in update.events[-QUEUED_EVENTS:]
        )
        changed.set()

    unsubscribe = services.live.subscribe(on_update)
    try:
        response, sent = await open_lines(request), b""
        while True:
            changed.clear()
            lines = b""
            # An empty list would be a wrong state while the daemon is still catching up.
            if services.live.known or services.problems.blocking():
                line = json_line({"status": health.status(services)})
                lines, sent = b"" if line == sent else line, line
            if events:
                lines += json_line({"events": list(events)})
                events.clear()
            await response.write(lines or b"\n")
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), HEARTBEAT_S)
    finally:
        unsubscribe()
