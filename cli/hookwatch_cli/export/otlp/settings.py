"""Where and how to send, from a URL and the standard OTEL_* variables."""

from __future__ import annotations

import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from hookwatch.errors import HookwatchError

PREFIX = "OTEL_EXPORTER_OTLP_"
_CREDENTIALS = ("HEADERS", "CLIENT_CERTIFICATE", "CLIENT_KEY")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class OtlpSettings:
    url: str
    headers: dict[str, bytes]
    json: bool
    gzip: bool
    timeout_s: float | None
    tls: ssl.SSLContext | None
    batch_spans: int
    resource: dict[str, str]
    # The variables with credentials that were set for another endpoint, and so are not used.
    withheld: list[str]

    @property
    def display_url(self) -> str:
        """The URL for messages, without a query that may hold a key."""
        return self.url.partition("?")[0]


def has_endpoint(environment: Mapping[str, str]) -> bool:
    return bool(_Variables(environment).exporter("ENDPOINT")[1])


def read_settings(url: str | None, environment: Mapping[str, str]) -> OtlpSettings:
    foreign = _set_for_another_endpoint(url, _Variables(environment)) if url else []
    variables = _Variables({key: value for key, value in environment.items() if key not in foreign})
    url = _traces_url(url, variables)
    timeout_ms = _integer(*variables.exporter("TIMEOUT"), default=10_000, minimum=0)
    protocol = _choice(*variables.exporter("PROTOCOL"), "http/protobuf", "http/json")
    resource = {
        unquote(key): unquote(value)
        for key, value in _pairs(*variables.plain("OTEL_RESOURCE_ATTRIBUTES"))
    }
    if service := variables.plain("OTEL_SERVICE_NAME")[1]:
        resource["service.name"] = service
    return OtlpSettings(
        url=url,
        headers=_headers(*variables.exporter("HEADERS")),
        json=protocol == "http/json",
        gzip=_choice(*variables.exporter("COMPRESSION"), "none", "gzip") == "gzip",
        timeout_s=timeout_ms / 1000 or None,
        tls=_tls(variables) if url.startswith("https:") else None,
        batch_spans=_integer(*variables.plain("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), 512, minimum=1),
        resource=resource,
        withheld=[name for name in foreign if name.endswith(_CREDENTIALS)],
    )


class _Variables:
    """Each look-up gives the name, for messages, and the value. Empty counts as unset."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def plain(self, name: str) -> tuple[str, str]:
        return name, self._environment.get(name, "").strip()

    def exporter(self, option: str) -> tuple[str, str]:
        for_traces = self.plain(f"{PREFIX}TRACES_{option}")
        return for_traces if for_traces[1] else self.plain(PREFIX + option)


def _set_for_another_endpoint(url: str, variables: _Variables) -> list[str]:
    """The credential and protocol variables that don't apply to a URL on the command line.

    They may be those of Claude Code's own telemetry, which goes to another backend.
    """
    signals = ("", "TRACES_", "METRICS_", "LOGS_")
    any_endpoint = [variables.plain(f"{PREFIX}{signal}ENDPOINT")[1] for signal in signals]
    is_grpc = variables.exporter("PROTOCOL")[1].lower() == "grpc"
    names = [f"{PREFIX}PROTOCOL", f"{PREFIX}TRACES_PROTOCOL"] if is_grpc else []
    for prefix, endpoints in (
        (PREFIX, any_endpoint),
        (f"{PREFIX}TRACES_", [variables.exporter("ENDPOINT")[1]]),
    ):
        # If no endpoint is set, they are meant for this URL, unless they are for gRPC.
        origins = {_origin(endpoint) for endpoint in endpoints if endpoint}
        if (origins or is_grpc) and _origin(url) not in origins:
            names += (prefix + option for option in (*_CREDENTIALS, "PROTOCOL"))
    return [name for name in dict.fromkeys(names) if variables.plain(name)[1]]


def _origin(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        port = parts.port or (443 if parts.scheme == "https" else 80)
        return f"{parts.scheme}://{parts.hostname}:{port}"
    return url


def _traces_url(given: str | None, variables: _Variables) -> str:
    name, url = ("the URL", given.strip()) if given else variables.exporter("ENDPOINT")
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
        host = parts.netloc.lower().encode("idna").decode()
    except ValueError:
        raise HookwatchError(f"{name} must look like http://host:4318 or https://host") from None
    if "@" in host:
        raise HookwatchError(f"{name} holds a user name; put credentials in {PREFIX}HEADERS")
    base = parts.path.rstrip("/")
    if name == f"{PREFIX}TRACES_ENDPOINT":
        path = parts.path or "/"
    elif given and base.endswith("/traces"):
        path = base
    else:
        path = f"{base}/v1/traces"
    target = quote(f"{path}?{parts.query}" if parts.query else path, safe="%/:?=&@+,;!$'()*[]")
    return f"{parts.scheme}://{host}{target}"


def _headers(name: str, text: str) -> dict[str, bytes]:
    headers = {key: unquote_to_bytes(value).strip() for key, value in _pairs(name, text)}
    for number, (key, value) in enumerate(headers.items(), 1):
        if not _HEADER_NAME.fullmatch(key) or re.search(rb"[\0\r\n]", value):
            raise HookwatchError(f"entry {number} of {name} is not a valid HTTP header")
    return headers


def _pairs(name: str, text: str) -> list[tuple[str, str]]:
    """Parse `a=1,b=2`. An error gives a bad entry's number, since its text may be a secret."""
    pairs = []
    for number, entry in enumerate(text.split(","), 1):
        key, equals, value = (part.strip() for part in entry.partition("="))
        if key and equals:
            pairs.append((key, value))
        elif entry.strip():
            raise HookwatchError(f"entry {number} of {name} is not key=value")
    return pairs


def _choice(name: str, text: str, *choices: str) -> str:
    """The first is the default."""
    if (value := text.lower() or choices[0]) not in choices:
        raise HookwatchError(f"{name} is {text!r}; hookwatch supports {' and '.join(choices)}")
    return value


def _integer(name: str, text: str, default: int, *, minimum: int) -> int:
    if not text:
        return default
    if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) < minimum:
        unit = " of milliseconds" if name.endswith("TIMEOUT") else ""
        raise HookwatchError(f"{name} is {text!r}; it must be a whole number{unit}, from {minimum}")
    return int(text)


def _tls(variables: _Variables) -> ssl.SSLContext:
    name, authority = variables.exporter("CERTIFICATE")
    try:
        context = ssl.create_default_context(cafile=authority or None)
        name, certificate = variables.exporter("CLIENT_CERTIFICATE")
        key_name, key = variables.exporter("CLIENT_KEY")
        if key and not certificate:
            raise HookwatchError(f"{key_name} needs {name} too")
        if certificate:
            name = f"{name} or {key_name}"
            context.load_cert_chain(certificate, key or None)
    except OSError as error:
        raise HookwatchError(f"can't load the file in {name}: {error.strerror}") from None
    return context
