"""Stored events by id, and the stream of new ones with their payloads."""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import replace

from aiohttp import web

from hookwatch.events import EVENT_ID, Event
from hookwatch_daemon.api.intake import event_id_of
from hookwatch_daemon.api.replies import json_line, json_reply, open_lines
from hookwatch_daemon.api.status import HEARTBEAT_S
from hookwatch_daemon.live import Update
from hookwatch_daemon.services import SERVICES, Services
from hookwatch_daemon.store import lookups

MAX_LAST = 100_000
# A reader this far behind is disconnected. It can resume with `after=<its last event id>`.
QUEUED_BYTES = 128 << 20
_FIRST_ID = "0" * 24


def setup(app: web.Application) -> None:
    app.router.add_get("/v1/events", _stream)
    app.router.add_get("/v1/events/{id}", _one)


async def _one(request: web.Request) -> web.Response:
    services, event_id = request.app[SERVICES], event_id_of(request)

    def fetch() -> Event | None:
        with services.database.reader() as cursor:
            event = lookups.event_by_id(cursor, event_id)
        return event and _whole(services, event)

    await services.recorder.settle()
    if (event := await asyncio.to_thread(fetch)) is None:
        raise web.HTTPNotFound(text=f"no event has the id {event_id}; `hookwatch tail` lists ids")
    return json_reply(event)


async def _stream(request: web.Request) -> web.StreamResponse:
    services, query = request.app[SERVICES], request.query
    wanted = lookups.EventFilter(
        query.get("session", ""),
        frozenset(name.lower() for name in query.getall("event", ())),
        frozenset(name.lower() for name in query.getall("tool", ())),
        query.get("client", "").lower(),
    )
    after = query.get("after", _FIRST_ID)
    last = query.get("last", str(MAX_LAST if "after" in query else 0))
    if not (last.isdecimal() and int(last) <= MAX_LAST and EVENT_ID.fullmatch(after)):
        raise web.HTTPBadRequest(text=f"last must be 0 to {MAX_LAST}, and after an event's id")
    await services.recorder.settle()
    queue = _ReaderQueue(wanted)
    unsubscribe = services.live.subscribe(queue.on_update)
    try:
        stored = await _stored(services, wanted, int(last), after) if int(last) else []
        response = await open_lines(request)
        for event in stored:
            await response.write(json_line(_whole(services, event)))
            await asyncio.sleep(0)  # A write to a quick reader doesn't yield to other requests.
        if query.get("follow") == "false":
            return response
        sent = {event.id for event in stored}
        del stored
        while queue.size <= QUEUED_BYTES:
            event_id, line = await queue.next_line()
            if event_id not in sent:
                await response.write(line)
        services.problems.notice("reader", "a reader of events stopped reading and was cut off")
        return response
    finally:
        unsubscribe()


async def _stored(
    services: Services, wanted: lookups.EventFilter, count: int, after: str
) -> list[Event]:
    def fetch() -> list[Event]:
        with services.database.reader() as cursor:
            return list(lookups.last_events(cursor, wanted, count, after))

    # Commit again: an event published just before we subscribed may not be stored yet.
    await services.recorder.settle()
    return await asyncio.to_thread(fetch)


def _whole(services: Services, event: Event) -> Event:
    return replace(event, payload=services.database.large_values.expand_value(event.payload))


class _ReaderQueue:
    def __init__(self, wanted: lookups.EventFilter) -> None:
        self._wanted = wanted
        self._lines = deque[tuple[str, bytes]]()
        self._arrived = asyncio.Event()
        self.size = 0

    def on_update(self, update: Update) -> None:
        for event in filter(self._wanted.accepts, update.events):
            if self.size <= QUEUED_BYTES:
                self._lines.append((event.id, line := json_line(event)))
                self.size += len(line)
                self._arrived.set()

    async def next_line(self) -> tuple[str | None, bytes]:
        """The next event's id and JSON line, or a blank line as a heartbeat."""
        if not self._lines:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), HEARTBEAT_S)
        if not self._lines:
            return None, b"\n"
        self.size -= len(self._lines[0][1])
        return self._lines.popleft()
