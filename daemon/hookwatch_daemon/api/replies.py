"""Helpers for JSON and JSON Lines requests and responses."""

from __future__ import annotations

from typing import Any

import orjson
from aiohttp import web

from hookwatch.live import Problem
from hookwatch_daemon.problems import Problems


def json_reply(value: object, status: int = 200) -> web.Response:
    return web.Response(body=json_line(value), status=status, content_type="application/json")


def json_line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)


def stale_warning(problem: Problem | None) -> str | None:
    """The warning for a query or export that runs while `problem` stops recording."""
    return f"recent events are missing, because {problem.with_fix}" if problem else None


def unfinished_warning(problems: Problems) -> str | None:
    """The warning for a query that runs while history is being imported or rebuilt."""
    running = (one.with_fix for one in problems.current() if one.key in ("import", "rebuild"))
    return next(running, None)


async def open_lines(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    return response


async def json_body(request: web.Request) -> dict[str, Any]:
    """The request's JSON object; an empty body is an empty object."""
    try:
        body = orjson.loads(await request.read() or b"{}")
    except orjson.JSONDecodeError as error:
        raise web.HTTPBadRequest(text=f"the body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise web.HTTPBadRequest(text="the body must be a JSON object")
    return body
