"""Start, stop and replace the daemon."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from hookwatch.errors import DaemonUnavailable
from hookwatch.home.atomic import write_atomically
from hookwatch.home.lock import daemon_pid
from hookwatch.home.paths import Home

# What Python, the time zone and desktop notifications need. Nothing else is passed on.
DAEMON_VARIABLES = (
    "HOME",
    "PATH",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "LD_LIBRARY_PATH",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
)
START_TIMEOUT_S = 60.0
STOP_TIMEOUT_S = 20.0
_POLL_S = 0.01


def record_launch(home: Home) -> None:
    """Save how to start this installation's daemon, for the shim and for later commands.

    The file holds NUL-terminated strings: the arguments, an empty one, then `NAME=value` pairs.
    """
    _save_launch(home, _own_environment(home))


def daemon_environment(home: Home) -> dict[str, str]:
    """The variables that install recorded or, before any install, the caller's own few."""
    try:
        recorded = os.fsdecode(home.launch.read_bytes())
    except FileNotFoundError:
        return _own_environment(home)
    pairs = (entry.partition("=") for entry in recorded.partition("\0\0")[2].split("\0") if entry)
    return {name: value for name, _, value in pairs} | {"HOOKWATCH_HOME": str(home.root)}


def daemon_command(home: Home) -> list[str]:
    # -P keeps a project's own modules from shadowing ours.
    return [sys.executable, "-P", "-m", "hookwatch_daemon", str(home.root)]


def allow_start(home: Home) -> None:
    """Create the home, and remove the file with which `stop_daemon` prevents starts."""
    try:
        home.create()
        if home.stopped.exists():
            home.stopped.unlink(missing_ok=True)
    except OSError as error:
        raise DaemonUnavailable(f"the daemon could not start: {home.unwritable(error)}") from None


def start_daemon(home: Home) -> None:
    """Return once a daemon listens; raise with its reason if it can't start."""
    allow_start(home)
    deadline = time.monotonic() + START_TIMEOUT_S
    child: subprocess.Popen[bytes] | None = None
    while not _listening(home):
        if time.monotonic() > deadline:
            raise DaemonUnavailable(f"the daemon did not start in time; see {home.log}")
        if child is not None and child.poll():
            raise DaemonUnavailable(f"the daemon could not start: {_failure_reason(home, child)}")
        # A child exits 0 if another daemon held the lock or a stop was requested. Try again.
        if (child is None or child.returncode == 0) and daemon_pid(home) is None:
            allow_start(home)
            child = _spawn(home)
        time.sleep(_POLL_S)
    if child is not None:
        assert child.stderr is not None
        child.stderr.close()
        child.returncode = 0  # It is meant to outlive us; Popen would warn about that.


def wait_while_starting(home: Home) -> None:
    """A daemon holds the lock a moment before it listens, and a moment after."""
    deadline = time.monotonic() + STOP_TIMEOUT_S
    while daemon_pid(home) and not _listening(home) and time.monotonic() < deadline:
        time.sleep(_POLL_S)


def stop_daemon(home: Home) -> bool:
    """Return whether one was running. The shim won't start another."""
    # Before checking the lock: a starting daemon then either sees this file or holds the lock.
    with suppress(OSError):
        home.stopped.touch(mode=0o600)
    return _end_process(home)


def _end_process(home: Home) -> bool:
    pid = daemon_pid(home)
    if pid is None:
        return False
    # SIGCONT lets a frozen daemon commit. Killing is safe: the spool has what it hadn't stored.
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        with suppress(ProcessLookupError):
            for number in signals:
                os.kill(pid, number)
        deadline = time.monotonic() + STOP_TIMEOUT_S
        while time.monotonic() < deadline:
            if daemon_pid(home) != pid:
                return True
            time.sleep(_POLL_S)
    raise DaemonUnavailable(f"the daemon (pid {pid}) does not stop")


def update_launch(home: Home) -> None:
    """Have the shim start this installation's daemon, in the environment that install recorded."""
    if home.launch.exists():
        _save_launch(home, daemon_environment(home))


def replace_daemon(home: Home) -> None:
    # First, so that a shim that fires in between doesn't start the old one again.
    update_launch(home)
    # Not `stop_daemon`: after a Ctrl-C here, the shim must still be able to start the new one.
    _end_process(home)
    start_daemon(home)


def _own_environment(home: Home) -> dict[str, str]:
    kept = {name: os.environ[name] for name in DAEMON_VARIABLES if name in os.environ}
    return kept | {"HOOKWATCH_HOME": str(home.root)}


def _save_launch(home: Home, environment: dict[str, str]) -> None:
    strings = [
        *daemon_command(home),
        "",
        *(f"{name}={value}" for name, value in environment.items()),
    ]
    write_atomically(home.launch, b"".join(os.fsencode(string) + b"\0" for string in strings))


def _spawn(home: Home) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        daemon_command(home),
        env=daemon_environment(home),
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        # A pipe, so that the reason for a failed start arrives even if the disk is full.
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def _failure_reason(home: Home, child: subprocess.Popen[bytes]) -> str:
    stderr = child.communicate()[1].decode(errors="replace").strip()
    return stderr or f"exit status {child.returncode}; see {home.log}"


def _listening(home: Home) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(str(home.socket)) == 0
