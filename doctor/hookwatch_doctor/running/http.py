"""Call one http hook, the way Claude Code does: no redirects, and only allowed variables."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from hookwatch_doctor.running.process import KEPT_OUTPUT_BYTES, POLL_S
from hookwatch_doctor.settings.setup import Hook, Setup


@dataclass(frozen=True, slots=True)
class HttpReply:
    # None if the request failed, in which case `body` says why.
    status: int | None
    body: str


def post(
    hook: Hook, setup: Setup, body: bytes, variables: Mapping[str, str], cancel: threading.Event
) -> HttpReply | None:
    """The response, or None after a timeout."""
    responses: list[HttpReply] = []
    headers = _headers(hook, setup, variables)
    deadline = time.monotonic() + hook.timeout_s
    # In a thread, because a socket's timeout limits each read but not the whole request.
    request = threading.Thread(
        target=lambda: responses.append(_request(hook.text, body, headers)), daemon=True
    )
    request.start()
    while request.is_alive() and not cancel.is_set() and time.monotonic() < deadline:
        request.join(POLL_S)
    return responses[0] if responses else None


def _request(url: str, body: bytes, headers: Mapping[str, str]) -> HttpReply:
    try:
        parts = urlsplit(url)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        connection = kind(parts.hostname or "", parts.port)
        try:
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            connection.request("POST", target, body, headers)
            response = connection.getresponse()
            text = response.read(KEPT_OUTPUT_BYTES).decode(errors="replace")
            return HttpReply(response.status, text)
        finally:
            connection.close()
    except (OSError, HTTPException, ValueError) as error:
        return HttpReply(None, str(error))


def _headers(hook: Hook, setup: Setup, variables: Mapping[str, str]) -> dict[str, str]:
    """`$NAME` and `${NAME}` become the variable's value if it is allowed, and nothing if not."""
    allowed = set(hook.handler.get("allowedEnvVars") or ())
    limits = [source.content.get("httpHookAllowedEnvVars") for source in setup.settings()]
    if limits := [names for names in limits if isinstance(names, list)]:
        allowed &= {str(name) for names in limits for name in names or ()}

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return variables.get(name, "") if name in allowed else ""

    return {"Content-Type": "application/json"} | {
        name: re.sub(r"\$(?:\{([A-Z_][A-Z0-9_]*)\}|([A-Z_][A-Z0-9_]*))", value, text)
        for name, text in (hook.handler.get("headers") or {}).items()
    }
