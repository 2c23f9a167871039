"""When a transcript was last written to, from its content: a copied file has a new time."""

from __future__ import annotations

import os
import re
from datetime import datetime

from hookwatch_daemon.adapters.values import iso_time

_TAIL_BYTES = 16 << 10
# Claude Code and Codex both give a line's time in this way.
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]{20,40})"')


def last_line_time(path: str) -> datetime | None:
    # O_NONBLOCK, so that a pipe under a transcript's name can't hang the daemon.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
        times = _TIMESTAMP.findall(file.read(_TAIL_BYTES))
    return iso_time(times[-1].decode(errors="replace")) if times else None
