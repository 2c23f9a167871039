"""`POST /v1/forget`, `POST /v1/prune`, and the retention period."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import duckdb
import orjson
from aiohttp import web

from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.output.text import count
from hookwatch.protocol.erasure import Erasure
from hookwatch_daemon.retention.erasing import Chooser, choose_forgotten, choose_pruned, erase
from hookwatch_daemon.services import SERVICES, Services
from hookwatch_daemon.store.rewrite import discard_draft

log = logging.getLogger(__name__)

LOOK_INTERVAL_S = 2.0
CHECK_INTERVAL_S = 3600.0
# Rewriting costs as much for one session as for many, so retention does it once a day.
REWRITE_INTERVAL_S = 86400.0
# A larger file takes long enough to wait, for up to an hour, until no session is busy.
QUICK_REWRITE_BYTES = 200 << 20


def setup(app: web.Application) -> None:
    app.router.add_post("/v1/forget", post_forget)
    app.router.add_post("/v1/prune", post_prune)
    app.cleanup_ctx.append(_retention)


async def post_forget(request: web.Request) -> web.Response:
    fields = await _fields(request, "sessions", "projects")
    sessions, projects = _names(fields, "sessions"), _names(fields, "projects")
    if not (sessions or projects) or not all(path.startswith("/") for path in projects):
        raise web.HTTPBadRequest(
            text='give "sessions", a list of ids, or "projects", of absolute paths'
        )
    choose = partial(choose_forgotten, typed_ids=sessions, projects=projects)
    return await _answer(request, choose, fields)


async def post_prune(request: web.Request) -> web.Response:
    fields = await _fields(request, "before")
    try:
        before = datetime.fromisoformat(fields["before"]).astimezone(UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise web.HTTPBadRequest(text='give "before", a time in ISO form') from None
    # A later time would stop the recording of sessions that are resumed before it.
    before = min(before, datetime.now(UTC))
    return await _answer(request, partial(choose_pruned, before=before), fields)


async def _fields(request: web.Request, *known: str) -> dict[str, Any]:
    """Strict, because a misspelt "dry_run" would erase."""
    with suppress(orjson.JSONDecodeError):
        fields = orjson.loads(await request.read())
        if isinstance(fields, dict) and fields.keys() <= {*known, "dry_run"}:
            return fields
    raise web.HTTPBadRequest(
        text=f"the body must be a JSON object of {', '.join(known)} and dry_run"
    )


def _names(fields: dict[str, Any], key: str) -> list[str]:
    names = fields.get(key, [])
    if not isinstance(names, list) or not all(
        isinstance(name, str) and name and "\0" not in name for name in names
    ):
        raise web.HTTPBadRequest(text=f'"{key}" must be a list of names')
    return names


async def _answer(request: web.Request, choose: Chooser, fields: dict[str, Any]) -> web.Response:
    services = request.app[SERVICES]
    erasure = await _preview(services, choose)
    if not fields.get("dry_run") and not erasure.is_empty:
        # Once begun, it is finished whether or not the caller waits.
        erasure = await asyncio.shield(_erase(services, choose))
    return web.Response(body=orjson.dumps(erasure), content_type="application/json")


async def _preview(services: Services, choose: Chooser) -> Erasure:
    def look() -> Erasure:
        try:
            with services.database.reader() as cursor:
                return choose(cursor).erasure
        except duckdb.InterruptException:
            raise DaemonUnavailable("the database is being reopened; try again") from None
        except duckdb.Error as error:
            raise HookwatchError(f"can't read the database: {error}") from None

    await services.recorder.settle()
    return await asyncio.to_thread(look)


async def _erase(services: Services, choose: Chooser) -> Erasure:
    erasure = await services.recorder.exclusive(partial(erase, services.home, choose=choose))
    log.info("erased %s", count(erasure.sessions, "session"))
    return erasure


async def _retention(app: web.Application) -> AsyncIterator[None]:
    services = app[SERVICES]
    # What a kill left behind.
    discard_draft(services.home.database.resolve())
    task = asyncio.create_task(_keep_period(services))
    yield
    task.cancel()


async def _keep_period(services: Services) -> None:
    days, due = None, 0.0
    while True:
        await asyncio.sleep(LOOK_INTERVAL_S)
        # The wall clock, since a laptop's monotonic one stops while it sleeps.
        now = time.time()
        if services.config.retention.days != days:
            days, due = services.config.retention.days, now
        if days is None or now < due or services.problems.blocking():
            continue
        if now < due + CHECK_INTERVAL_S and _is_bad_moment(services):
            continue
        choose = partial(choose_pruned, before=datetime.now(UTC) - timedelta(days=days))
        due = now + CHECK_INTERVAL_S
        try:
            if not (await _preview(services, choose)).is_empty:
                await _erase(services, choose)
                due = now + REWRITE_INTERVAL_S
        except (HookwatchError, OSError) as error:
            message = f"old history could not be pruned: {error}"
            services.problems.notice("retention", message, "It is tried again in an hour.")


def _is_bad_moment(services: Services) -> bool:
    busy = any(session.state != "idle" for session in services.live.rows.sessions)
    with suppress(OSError):
        return busy and services.home.database.stat().st_size > QUICK_REWRITE_BYTES
    return True
