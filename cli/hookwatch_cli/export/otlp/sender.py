"""POST a request, retrying as the OTLP/HTTP specification allows."""

from __future__ import annotations

import gzip
import http.client
import random
import ssl
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.error import URLError
from urllib.parse import urlsplit

from hookwatch.errors import HookwatchError
from hookwatch.output.text import duration, one_line
from hookwatch.version import __version__
from hookwatch_cli.export.otlp import protocol
from hookwatch_cli.export.otlp.settings import PREFIX, OtlpSettings

RETRYABLE = (429, 502, 503, 504)
FIRST_DELAY_S = 0.5
MAX_DELAY_S = 30.0
MAX_ANSWER_BYTES = 4 << 20
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HINTS = {
    400: "if the backend refuses old spans, pass --since",
    401: f"check {PREFIX}HEADERS",
    403: f"check {PREFIX}HEADERS",
    404: "check the URL",
    405: "check the URL",
    413: "lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
    415: f"check {PREFIX}PROTOCOL",
}


class BadData(HookwatchError):
    """The backend rejected this request's content, but may accept other requests."""


class _Transient(Exception):
    def __init__(self, cause: str, retry_after_s: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_s = retry_after_s


class Sender:
    def __init__(
        self, settings: OtlpSettings, retry_for_s: float, warn: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._retry_for_s = retry_for_s
        self._warn = warn
        # No redirect handler: it would turn the POST into a GET, whose 200 looks like success.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler(context=settings.tls))
        if urlsplit(settings.url).hostname not in LOOPBACK:
            self._opener.add_handler(urllib.request.ProxyHandler())
            self._opener.add_handler(urllib.request.UnknownHandler())

    def send(self, body: bytes) -> protocol.Receipt:
        if self._settings.gzip:
            body = gzip.compress(body, compresslevel=6)
        deadline = time.monotonic() + self._retry_for_s
        backoff = FIRST_DELAY_S
        while True:
            try:
                return self._post(body)
            except _Transient as failure:
                delay = max(failure.retry_after_s, backoff * random.uniform(0.8, 1.2))
                if time.monotonic() + delay > deadline:
                    raise HookwatchError(f"{self._settings.display_url}: {failure}") from None
                self._warn(
                    f"{self._settings.display_url}: {failure}; trying again in {duration(delay)}."
                )
                time.sleep(delay)
                backoff = min(backoff * 2, MAX_DELAY_S)

    def _post(self, body: bytes) -> protocol.Receipt:
        settings = self._settings
        request = urllib.request.Request(settings.url, body)
        request.add_header("User-Agent", f"hookwatch/{__version__} (Python)")
        for name, value in settings.headers.items():
            request.add_header(name, value.decode("latin-1"))
        request.add_header("Content-Type", protocol.JSON if settings.json else protocol.PROTOBUF)
        if settings.gzip:
            request.add_header("Content-Encoding", "gzip")
        try:
            with self._opener.open(request, timeout=settings.timeout_s) as response:
                answer = response.read(MAX_ANSWER_BYTES)
        except URLError as error:
            raise self._network_failure(error.reason) from None
        except (OSError, http.client.HTTPException) as error:
            raise self._network_failure(error) from None
        return self._read_response(response, answer)

    def _read_response(self, response: http.client.HTTPResponse, answer: bytes) -> protocol.Receipt:
        status, content_type = response.status, response.headers.get_content_type()
        message = f"answered {status} {one_line(response.reason, 60)}".rstrip()
        if 200 <= status < 300:
            if content_type != "text/html" or b"<" not in answer:
                return protocol.decode_receipt(answer, content_type)
            message += " with a web page, not as an OTLP endpoint; check the URL"
        elif status in RETRYABLE:
            wait = _retry_after(response.headers.get("Retry-After", ""))
            raise _Transient(f"{message}, asking for {duration(wait)}" if wait else message, wait)
        elif location := response.headers.get("Location"):
            message += f", pointing to {one_line(location)}; redirects are not followed"
        else:
            if reason := one_line(protocol.decode_error(answer, content_type), 400):
                message += f": {reason}"
            if hint := HINTS.get(status):
                message += f" ({hint})"
        raise (BadData if status == 400 else HookwatchError)(
            f"{self._settings.display_url} {message}"
        )

    def _network_failure(self, cause: BaseException | str) -> Exception:
        text = one_line(getattr(cause, "strerror", None) or str(cause))
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return HookwatchError(f"{self._settings.display_url}: TLS failed: {text}")
        if type(cause) is http.client.BadStatusLine:
            return HookwatchError(
                f"{self._settings.display_url} does not speak HTTP/1.1; "
                "if that is a gRPC port, use the backend's OTLP/HTTP one, usually 4318"
            )
        return _Transient(text)


def _retry_after(header: str) -> float:
    """Seconds to wait. The header has seconds or a date; 0 if it is missing or invalid."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(header)
        seconds = mktime_tz(date) - time.time() if date else float(header)
        if seconds > 0:
            return min(seconds, 1e9)
    return 0
