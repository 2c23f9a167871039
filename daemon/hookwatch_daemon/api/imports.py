"""Start an import and stream its progress. Disconnecting cancels it and keeps what was read."""

from __future__ import annotations

import asyncio
import os

from aiohttp import web

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import history_folders
from hookwatch.live import ImportProgress, Problem
from hookwatch_daemon.api.replies import json_body, json_line, open_lines
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.jobs.import_ import Import
from hookwatch_daemon.services import SERVICES
from hookwatch_daemon.sources.import_files import find_import_files

PROGRESS_INTERVAL_S = 0.1


def setup(app: web.Application) -> None:
    app.router.add_post("/v1/import", _import)


async def _import(request: web.Request) -> web.StreamResponse:
    services = request.app[SERVICES]
    paths = (await json_body(request)).get("paths") or []
    if not isinstance(paths, list) or not all(type(p) is str and os.path.isabs(p) for p in paths):
        raise web.HTTPBadRequest(text="paths must be a list of absolute paths")
    paths = paths or [str(folder) for folder in history_folders()]
    job = Import(await asyncio.to_thread(find_import_files, paths, services.home.spool))
    if problem := await services.recorder.settle():
        raise HookwatchError(problem.with_fix)
    done = services.recorder.begin(job)
    try:
        response = await open_lines(request)
        while not done.done():
            await response.write(json_line(job.progress))
            _report(job.progress, services.problems)
            await asyncio.wait([done], timeout=PROGRESS_INTERVAL_S)
        services.problems.clear("import")
        error = done.exception()
        job.progress.finished = error is None
        await response.write(json_line({"error": str(error)} if error else job.progress))
        return response
    finally:
        done.cancel()
        services.problems.clear("import")


def _report(progress: ImportProgress, problems: Problems) -> None:
    """Show the progress as a warning. It moves in steps of 5%, because each change is logged."""
    if progress.done_bytes < progress.total_bytes:
        percent = 20 * progress.done_bytes // progress.total_bytes * 5
        message = f"importing history, newest first: {percent}% done"
        problems.report(Problem("import", "warning", message, "Older sessions are still to come."))
