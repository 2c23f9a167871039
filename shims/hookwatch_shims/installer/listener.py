"""Turn the daemon's listener for http hooks on and off."""

from __future__ import annotations

import secrets
import socket
from contextlib import suppress
from pathlib import Path

from hookwatch.client import connect
from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.home.atomic import write_atomically
from hookwatch.home.http_hooks import RELOAD_ROUTE, Address, HttpListenerFiles
from hookwatch.home.paths import Home
from hookwatch_shims.installer.survey import installations

# Below the range of ephemeral ports, so that no outgoing connection takes it after a reboot.
PORTS = range(24680, 24700)


def choose_address(home: Home) -> Address:
    """The current address, or else the first free port on loopback."""
    if current := HttpListenerFiles(home).address():
        return current
    for port in PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return Address("127.0.0.1", port)
    raise HookwatchError(f"ports {PORTS[0]} to {PORTS[-1]} are taken; give one with --http-listen")


def open_at(home: Home, address: Address) -> None:
    """Return once the daemon listens there. If it can't, restore the previous address."""
    files = HttpListenerFiles(home)
    earlier = files.address()
    if not files.token():
        write_atomically(files.token_file, f"{secrets.token_hex(32)}\n".encode())
    try:
        _set(home, address, start=True)
    except HookwatchError:
        with suppress(HookwatchError):
            _set(home, earlier, start=False)
        raise


def close_if_unused(home: Home, project: Path) -> None:
    if HttpListenerFiles(home).address() is None:
        return
    if not any(found.uses_http for found in installations(home, project, everywhere=True)):
        with suppress(DaemonUnavailable):
            _set(home, None, start=False)


def _set(home: Home, address: Address | None, *, start: bool) -> None:
    file = HttpListenerFiles(home).address_file
    if address is None:
        file.unlink(missing_ok=True)
    else:
        write_atomically(file, f"{address}\n".encode())
    connect(home=home.root, start=start).request("POST", RELOAD_ROUTE).json()
