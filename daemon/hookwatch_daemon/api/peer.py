"""Who is at the other end of the Unix socket, according to the kernel."""

from __future__ import annotations

import socket
import struct
import sys
from typing import Any

from aiohttp import web

# From macOS's <sys/un.h>; Python doesn't name them.
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2


def peer_uid(request: web.BaseRequest) -> int | None:
    """None once the peer's connection is closed."""
    if sys.platform == "linux":
        return _option(request, socket.SOL_SOCKET, socket.SO_PEERCRED, "iII", 1)
    return _option(request, _SOL_LOCAL, _LOCAL_PEERCRED, "IIh16I", 1)


def peer_pid(request: web.BaseRequest) -> int | None:
    if sys.platform == "linux":
        return _option(request, socket.SOL_SOCKET, socket.SO_PEERCRED, "iII", 0) or None
    return _option(request, _SOL_LOCAL, _LOCAL_PEERPID, "i", 0)


def _option(request: web.BaseRequest, level: int, name: int, layout: str, field: int) -> int | None:
    peer: Any = request.get_extra_info("socket")
    try:
        packed = peer.getsockopt(level, name, struct.calcsize(layout))
    except (AttributeError, OSError):
        return None
    return int(struct.unpack(layout, packed)[field])
