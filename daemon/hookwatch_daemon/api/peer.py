"""Who is at the other end of the Unix socket, according to the kernel."""

from __future__ import annotations

import socket
import struct
import sys

# From macOS's <sys/un.h>; Python doesn't name them.
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2


def peer_uid(peer: socket.socket | None) -> int | None:
    """None once the peer's connection is closed."""
    if sys.platform == "linux":
        return _option(peer, socket.SOL_SOCKET, socket.SO_PEERCRED, "iII", 1)
    return _option(peer, _SOL_LOCAL, _LOCAL_PEERCRED, "IIh16I", 1)


def peer_pid(peer: socket.socket | None) -> int | None:
    """None once the connection is closed, and 0 for a peer outside the daemon's pid namespace."""
    if sys.platform == "linux":
        return _option(peer, socket.SOL_SOCKET, socket.SO_PEERCRED, "iII", 0)
    return _option(peer, _SOL_LOCAL, _LOCAL_PEERPID, "i", 0)


def _option(
    peer: socket.socket | None, level: int, name: int, layout: str, field: int
) -> int | None:
    if peer is None:
        return None
    try:
        packed = peer.getsockopt(level, name, struct.calcsize(layout))
    except OSError:
        return None
    return int(struct.unpack(layout, packed)[field])
