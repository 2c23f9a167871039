"""Check whether a session's client process still runs, allowing for reused pids."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

import psutil

from hookwatch.home.machine import is_this_machine, this_machine
from hookwatch_daemon.model import Watch

# Start times are rounded, and count from a boot time that is itself rounded to a second.
_START_TOLERANCE_S = 1.5


class Processes:
    def __init__(self) -> None:
        self._known: dict[tuple[str, int], psutil.Process] = {}
        self._alive: set[tuple[str, int | None]] = set()

    def dead(self, watches: Iterable[Watch]) -> list[tuple[Watch, bool]]:
        """Each client that has exited, and whether it was still alive at the previous call."""
        before, self._alive, dead = self._alive, set(), []
        for watch in watches:
            key = watch.session_id, watch.pid
            if watch.pid is None or self.is_alive(watch, watch.pid):
                self._alive.add(key)
            else:
                dead.append((watch, key in before))
        self._known = {key: known for key, known in self._known.items() if key in self._alive}
        return dead

    def is_alive(self, watch: Watch, pid: int) -> bool:
        """A process that can't be seen from here counts as alive until its session ends."""
        here, same_machine = this_machine(), is_this_machine(watch.machine_id, watch.host)
        if watch.boot_id and here.boot_id:
            if watch.boot_id != here.boot_id:
                # Either this machine has rebooted since, or it is another one.
                return not same_machine
            if watch.pid_namespace != here.pid_namespace:
                return True
        elif not same_machine:
            return True
        try:
            if watch.pid_start is not None and sys.platform == "linux":
                return _start_ticks(pid) == watch.pid_start
            process = self._known.get((watch.session_id, pid))
            if process is None:
                process = self._known[watch.session_id, pid] = psutil.Process(pid)
                # On macOS, the C shim gives the start time in milliseconds since 1970.
                started_by = (watch.pid_start or 0) / 1000 or watch.seen_at.timestamp()
                if process.create_time() > started_by + _START_TOLERANCE_S:
                    return False
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False
        except (psutil.AccessDenied, PermissionError):
            return True


def _start_ticks(pid: int) -> int | None:
    """When the process started, in ticks since boot (unaffected by the clock). None if dead."""
    try:
        descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
        try:
            fields = os.read(descriptor, 1024).rpartition(b")")[2].split()
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] in b"ZX" else int(fields[19])
