"""The aiohttp app: all routes, and middleware that checks the peer and formats errors."""

from __future__ import annotations

import logging
import os

from aiohttp import web
from aiohttp.typedefs import Handler

from hookwatch.errors import DaemonUnavailable, HookwatchError, QueryError
from hookwatch.output.text import printable
from hookwatch_daemon import alerts as alerter
from hookwatch_daemon.api import (
    alerts,
    control,
    erase,
    events,
    export,
    http_hooks,
    imports,
    intake,
    sql,
    status,
)
from hookwatch_daemon.api.peer import peer_uid
from hookwatch_daemon.api.replies import json_reply
from hookwatch_daemon.services import SERVICES, Services
from hookwatch_daemon.sources.spool import MAX_FILE_BYTES

log = logging.getLogger(__name__)

FEATURES = (
    intake,
    status,
    events,
    sql,
    control,
    imports,
    export,
    erase,
    http_hooks,
    alerts,
    alerter,
)


def create_app(services: Services) -> web.Application:
    app = web.Application(client_max_size=MAX_FILE_BYTES, middlewares=[_guard])
    app[SERVICES] = services
    for feature in FEATURES:
        feature.setup(app)
    return app


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Don't await before calling the handler. A shim disconnects right after sending, and the
    # next pass of the event loop would cancel this request.
    if peer_uid(request.get_extra_info("socket")) != os.getuid():
        return _error(403, "only the daemon's own user may use this socket")
    try:
        return await handler(request)
    except web.HTTPError as error:
        return _error(error.status, error.text or error.reason)
    except QueryError as error:
        return _error(422, str(error))
    except DaemonUnavailable as error:
        return _error(503, str(error))
    except HookwatchError as error:
        return _error(409, str(error))
    except ConnectionError:
        return _error(400, "the peer hung up")
    except Exception as error:
        log.exception("%s %s failed", request.method, request.path)
        where = request.app[SERVICES].home.log
        return _error(500, f"the daemon failed with {type(error).__name__}; see {where}")


def _error(status: int, message: str) -> web.Response:
    return json_reply({"error": printable(message)}, status)
