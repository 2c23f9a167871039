"""Identify this machine as the shim does, to tell whether a recorded pid means anything here."""

from __future__ import annotations

import hashlib
import os
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hookwatch.rows import Session


@dataclass(frozen=True, slots=True)
class Machine:
    """Each field is None where the system has no such thing, as in many containers."""

    id: str | None
    boot_id: str | None
    pid_namespace: int | None


def hash_machine_id(system_id: str) -> str:
    """The system's own id is meant to stay private, and recorded events can be exported."""
    return hashlib.sha256(f"hookwatch {system_id}".encode()).hexdigest()[:16]


@cache
def this_machine() -> Machine:
    namespace = None
    if sys.platform == "darwin":
        system_id, boot_id = _macos_ids()
    else:
        system_id = _first_line("/etc/machine-id") or _first_line("/var/lib/dbus/machine-id")
        boot_id = _first_line("/proc/sys/kernel/random/boot_id")
        with suppress(OSError):
            namespace = os.stat("/proc/self/ns/pid").st_ino
    return Machine(hash_machine_id(system_id) if system_id else None, boot_id or None, namespace)


def is_this_machine(machine_id: str | None, host: str | None) -> bool:
    """By machine id where both sides have one. A Mac changes its host name with the network."""
    if machine_id and this_machine().id:
        return machine_id == this_machine().id
    return host in (None, socket.gethostname())


def runs_here(session: Session) -> bool:
    """Whether the session's folder and tmux pane are on this machine, as far as is known."""
    return is_this_machine(session.machine_id, session.host)


def local_pid(session: Session) -> int | None:
    """The client's pid, unless it belongs to another machine or to a container."""
    same_namespace = session.pid_namespace in (None, this_machine().pid_namespace)
    return session.client_pid if same_namespace and runs_here(session) else None


def _first_line(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text("ascii", "replace").partition("\n")[0]
    return ""


def _macos_ids() -> tuple[str, str]:
    import ctypes

    libc = ctypes.CDLL(None)
    host, boot = ctypes.create_string_buffer(16), ctypes.create_string_buffer(64)
    failed = libc.gethostuuid(host, (ctypes.c_long * 2)(1, 0))
    libc.sysctlbyname(b"kern.bootsessionuuid", boot, ctypes.byref(ctypes.c_size_t(63)), None, None)
    return "" if failed else host.raw.hex(), boot.value.decode()
