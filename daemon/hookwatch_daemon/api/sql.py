"""`POST /v1/sql`: a read-only query, answered as JSON Lines."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import Any

import orjson
from aiohttp import web

from hookwatch.errors import HookwatchError, QueryError
from hookwatch.protocol.columns import FromWire
from hookwatch_daemon.api.queries import Queries, RunningQuery
from hookwatch_daemon.api.replies import stale_warning, unfinished_warning
from hookwatch_daemon.services import SERVICES
from hookwatch_daemon.store.query import Query, line

QUERIES = web.AppKey("queries", Queries)
MAX_REQUEST_BYTES = 16 << 20
# A query that fails within this time gets an error status. After that the headers are sent
# anyway, so that the caller has a response that it can cancel.
HEAD_DELAY_S = 0.5
HEARTBEAT_S = 10.0


def setup(app: web.Application) -> None:
    app[QUERIES] = Queries(app[SERVICES])
    app.router.add_post("/v1/sql", post_sql)


async def post_sql(request: web.Request) -> web.StreamResponse:
    query, timeout = _parse(await _body(request))
    services = request.app[SERVICES]
    problem = await services.recorder.settle(long_sessions=True)
    warning = stale_warning(problem) or unfinished_warning(services.problems)
    run = request.app[QUERIES].start(query, timeout)
    try:
        await run.read()
        chunk = await _read(run, HEAD_DELAY_S)
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        with suppress(ConnectionError):
            await response.prepare(request)
            if warning:
                await response.write(line({"warning": warning}))
            try:
                while chunk is not None:
                    await response.write(chunk)
                    chunk = await _read(run, HEARTBEAT_S)
            except HookwatchError as error:
                await response.write(line({"error": str(error)}))
            await response.write_eof()
        return response
    finally:
        run.abandon()


async def _read(run: RunningQuery, timeout_s: float) -> bytes | None:
    """The next chunk or, after the timeout, a blank line as a heartbeat."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            return await run.read()
    return b"\n"


async def _body(request: web.Request) -> bytes:
    try:
        return await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
    except web.HTTPRequestEntityTooLarge:
        raise QueryError(f"the query is over {MAX_REQUEST_BYTES >> 20} MB") from None


def _parse(body: bytes) -> tuple[Query, float | None]:
    """The body is a JSON object if it starts with a brace, and plain SQL otherwise."""
    try:
        text = body.decode("utf-8-sig")
        fields = orjson.loads(text) if text.lstrip().startswith("{") else {"query": text}
    except ValueError as error:
        raise QueryError(f"can't read the request: {error}") from None
    query, timeout = fields.get("query"), fields.get("timeout")
    parameters, zones = fields.get("parameters") or [], fields.get("timezone") or []
    if not isinstance(query, str):
        raise QueryError('the request needs "query", a string')
    if not isinstance(parameters, list | dict):
        raise QueryError('"parameters" must be an array or an object')
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise QueryError("the timeout must be a number of seconds above 0")
    names = [str(zone) for zone in (zones if isinstance(zones, list) else [zones])]
    try:
        return Query(query, _typed(parameters), names), timeout
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise QueryError(f"can't read a parameter: {error}") from None


def _typed(value: Any) -> Any:
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$kind", "value"} and (convert := FromWire().scalar(value["$kind"])):
        return convert(value["value"])
    return {key: _typed(item) for key, item in value.items()}
