"""`/v1/export`: stage files from one snapshot and stream them to the caller.

The answer is JSON Lines, in which a part's line is followed by its file's bytes. The daemon never
learns the target, so that a forwarded socket works like a local one.
"""

from __future__ import annotations

import asyncio
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import duckdb
import orjson
from aiohttp import web

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import make_private_folder
from hookwatch.protocol.exports import TABLES
from hookwatch_daemon.api.replies import json_line, stale_warning, unfinished_warning
from hookwatch_daemon.services import SERVICES, Services
from hookwatch_daemon.store.database import Database
from hookwatch_daemon.store.export import Staged, stage_database, stage_tables

Stage = Callable[[Database, duckdb.DuckDBPyConnection, Path], Generator[Staged]]

HEARTBEAT_S = 2.0
CHUNK_BYTES = 1 << 20
MAX_REQUEST_BYTES = 64 << 20


def setup(app: web.Application) -> None:
    # Files staged by a killed daemon could hold sessions that are later forgotten.
    for leftover in app[SERVICES].home.staging.glob("export-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    app.router.add_get("/v1/export", get_source)
    app.router.add_post("/v1/export", post_export)


async def get_source(request: web.Request) -> web.Response:
    """A random id for this home's exported files. Host names are neither stable nor unique."""
    file = request.app[SERVICES].home.root / "export.id"
    if not file.exists() or not file.stat().st_size:
        file.touch(0o600)
        file.write_text(secrets.token_hex(4))
    return web.json_response({"source": file.read_text().strip()})


async def post_export(request: web.Request) -> web.StreamResponse:
    stage = _parse(await request.clone(client_max_size=MAX_REQUEST_BYTES).read())
    services = request.app[SERVICES]
    problem = await services.recorder.settle(long_sessions=True)
    response = web.StreamResponse(headers={"Content-Type": "application/octet-stream"})
    with closing(_Staging(services, stage)) as staging, suppress(ConnectionError):
        await response.prepare(request)
        try:
            while staged := await _next_with_heartbeats(staging, response):
                await _send(staged, response)
            warning = stale_warning(problem) or unfinished_warning(services.problems)
            await response.write(json_line({"finished": True, "warning": warning}))
        except HookwatchError as error:
            await response.write(json_line({"error": str(error)}))
        await response.write_eof()
    return response


def _parse(body: bytes) -> Stage:
    try:
        fields = orjson.loads(body)
        file_format = fields["format"]
        tables = [TABLES[name] for name in dict.fromkeys(fields.get("tables", ()))]
        known = frozenset(fields.get("known", ()))
        if file_format == "duckdb":
            return partial(stage_database, tables=tables)
        if file_format in ("parquet", "jsonl"):
            chosen = tables or list(TABLES.values())
            return partial(stage_tables, tables=chosen, file_format=file_format, known=known)
    except (ValueError, KeyError, TypeError):
        pass
    raise web.HTTPBadRequest(
        text='an export needs "format" (parquet, jsonl or duckdb), and may list "tables" from: '
        + ", ".join(TABLES)
    )


class _Staging:
    """Writes the files in a thread, so that a slow reader doesn't keep a transaction open."""

    def __init__(self, services: Services, stage: Stage) -> None:
        make_private_folder(services.home.staging)
        self._folder = Path(tempfile.mkdtemp(prefix="export-", dir=services.home.staging))
        self._services = services
        self._loop = asyncio.get_running_loop()
        self._ready: asyncio.Queue[Staged | None] = asyncio.Queue()
        self._closed = threading.Event()
        self._cursor: duckdb.DuckDBPyConnection | None = None
        self._done = self._loop.run_in_executor(None, self._run, stage)
        self._done.add_done_callback(lambda _: self._ready.put_nowait(None))

    async def next(self) -> Staged | None:
        if staged := await self._ready.get():
            return staged
        try:
            await self._done
        except duckdb.InterruptException:
            raise HookwatchError("the daemon interrupted the export; run it again") from None
        except duckdb.OutOfMemoryException:
            raise HookwatchError("the export needs more memory; raise sql.memory_mb") from None
        except (duckdb.Error, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise HookwatchError(f"the daemon could not stage the export: {cause}") from None
        return None

    def close(self) -> None:
        self._closed.set()
        self._interrupt()
        self._done.add_done_callback(self._clean_up)

    def _interrupt(self) -> None:
        """Repeat until it works: DuckDB ignores an interrupt between two statements."""
        if not self._done.done():
            if cursor := self._cursor:
                with suppress(duckdb.Error):
                    cursor.interrupt()
            self._loop.call_later(0.5, self._interrupt)

    def _clean_up(self, done: asyncio.Future[None]) -> None:
        if not done.cancelled():
            done.exception()  # Mark it as retrieved, or asyncio logs it.
        shutil.rmtree(self._folder, ignore_errors=True)

    def _run(self, stage: Stage) -> None:
        with self._services.database.reader() as cursor:
            self._cursor = cursor
            with closing(stage(self._services.database, cursor, self._folder)) as files:
                for staged in files:
                    if self._closed.is_set():
                        return
                    self._loop.call_soon_threadsafe(self._ready.put_nowait, staged)


async def _next_with_heartbeats(staging: _Staging, response: web.StreamResponse) -> Staged | None:
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_S):
                return await staging.next()
        await response.write(b"\n")


async def _send(staged: Staged, response: web.StreamResponse) -> None:
    part, file = staged
    await response.write(json_line({"part": part}))
    if file is not None:
        with file.open("rb") as content:
            file.unlink()
            while chunk := await asyncio.to_thread(content.read, CHUNK_BYTES):
                await response.write(chunk)
