"""`POST /v1/forget` and `POST /v1/prune`."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import orjson
from aiohttp import web

from hookwatch_daemon.retention.erasing import erase, preview
from hookwatch_daemon.retention.plans import Planner, plan_forget, plan_prune
from hookwatch_daemon.services import SERVICES


def setup(app: web.Application) -> None:
    app.router.add_post("/v1/forget", post_forget)
    app.router.add_post("/v1/prune", post_prune)


async def post_forget(request: web.Request) -> web.Response:
    fields = await _fields(request, "sessions", "projects")
    sessions, projects = _names(fields, "sessions"), _names(fields, "projects")
    if not (sessions or projects) or not all(path.startswith("/") for path in projects):
        raise web.HTTPBadRequest(
            text='give "sessions", a list of ids, or "projects", of absolute paths'
        )
    make_plan = partial(plan_forget, typed_ids=sessions, projects=projects)
    return await _answer(request, make_plan, fields)


async def post_prune(request: web.Request) -> web.Response:
    fields = await _fields(request, "before")
    try:
        before = datetime.fromisoformat(fields["before"]).astimezone(UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise web.HTTPBadRequest(text='give "before", a time in ISO form') from None
    # A later time would stop the recording of sessions that are resumed before it.
    before = min(before, datetime.now(UTC))
    return await _answer(request, partial(plan_prune, before=before), fields)


async def _fields(request: web.Request, *known: str) -> dict[str, Any]:
    """Refuse unknown keys: ignoring a misspelt "dry_run" would erase data."""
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


async def _answer(request: web.Request, make_plan: Planner, fields: dict[str, Any]) -> web.Response:
    services = request.app[SERVICES]
    if fields.get("dry_run"):
        erasure = (await preview(services, make_plan)).erasure
    else:
        # Finish even if the caller disconnects.
        erasure = await asyncio.shield(erase(services, make_plan))
    return web.Response(body=orjson.dumps(erasure), content_type="application/json")
