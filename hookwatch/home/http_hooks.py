"""The routes, address and token for `http` hooks, shared by the installer and the daemon."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home

# The listener's only route. Its name also marks a handler in the settings as ours.
ROUTE = "/hookwatch/v1/hooks"
# On the daemon's Unix socket: read the address file again.
RELOAD_ROUTE = "/v1/http-hooks/reload"
TOKEN_VARIABLE = "HOOKWATCH_TOKEN"


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Address:
        """`PORT`, which is on loopback, or `IP:PORT`."""
        try:
            parts = urlsplit(f"//{text}" if ":" in text else f"//:{text}")
            host = "127.0.0.1" if parts.hostname in (None, "localhost") else parts.hostname
            if parts.port and not parts.path:
                return cls(str(ipaddress.ip_address(str(host))), parts.port)
        except ValueError:
            pass
        raise HookwatchError(
            f"{text!r} is not a port, or an IP address and port as in 127.0.0.1:80"
        )

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback

    @property
    def url(self) -> str:
        """The URL that Claude Code posts to from this machine."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{Address(host, self.port)}{ROUTE}"


class HttpListenerFiles:
    """The daemon listens while the address file exists."""

    def __init__(self, home: Home) -> None:
        self.address_file = home.root / "http.address"
        self.token_file = home.root / "http.token"

    def address(self) -> Address | None:
        text = _read(self.address_file)
        try:
            return Address.parse(text) if text else None
        except HookwatchError as error:
            raise HookwatchError(f"{self.address_file}: {error}") from None

    def token(self) -> str:
        return _read(self.token_file)


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace").strip() if path.exists() else ""
