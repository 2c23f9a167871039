"""The shim starts the recorded command when nothing listens."""

import json
import os
import sys
import time

import pytest

from hookwatch.home.lock import take_lock
from tests.support.sandbox import wait_for
from tests.support.shims import FakeDaemon, listen, payload

# Stands for the daemon: says what it inherited, and stays until the test lets it go.
REPORTER = """
import json, os, signal, sys, time
null = os.stat(os.devnull)
def is_open(fd):
    try: return bool(os.fstat(fd))
    except OSError: return False
facts = {
    "env": {name: value for name, value in os.environ.items() if name[:3] not in ("LC_", "__C")},
    "descriptors": [fd for fd in range(3, 300) if is_open(fd)],
    "redirected": all(os.path.samestat(os.fstat(fd), null) for fd in range(3)),
    "own_session": os.getsid(0) == os.getpid(),
    "blocked": sorted(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
    "cwd": os.getcwd(),
}
with open(sys.argv[1], "a") as log: print(json.dumps(facts), file=log)
while os.path.exists(sys.argv[1]): time.sleep(0.05)
"""


@pytest.fixture
def starts(shim, sandbox):
    log = sandbox.root / "starts"
    log.touch()
    strings = [sys.executable, "-ISc", REPORTER, str(log), "", "KEPT=a=b"]
    shim.home.launch.write_text("".join(f"{string}\0" for string in strings))
    yield lambda: [json.loads(line) for line in log.read_text().splitlines()]
    log.unlink()


def attempted(shim):
    return (shim.home.root / "daemon.attempt").exists()


def test_the_daemon_is_detached_and_inherits_nothing(shim, starts):
    reader, writer = os.pipe()
    shim.fire(payload(), env={"ANTHROPIC_API_KEY": "secret"}, pass_fds=[reader, writer])
    os.close(reader)
    os.close(writer)
    assert wait_for(starts) == [
        {
            "env": {"KEPT": "a=b"},
            "descriptors": [],
            "redirected": True,
            "own_session": True,
            "blocked": [],
            "cwd": "/",
        }
    ]


@pytest.mark.slow
def test_a_dead_socket_file_does_not_stop_a_start(shim, starts):
    listen(shim.home).close()
    shim.fire(payload())
    assert wait_for(starts)


@pytest.mark.slow
@pytest.mark.parametrize("clock_moved_s", [60, -3600])
def test_starts_are_rate_limited(shim, starts, clock_moved_s):
    stamp = shim.home.root / "daemon.attempt"
    shim.fire(payload())
    wait_for(starts)
    # A little ahead, so that a slow machine is still inside the interval.
    os.utime(stamp, (recent := int(time.time()) + 4, recent))
    shim.fire(payload())
    assert stamp.stat().st_mtime == recent
    os.utime(stamp, (old := time.time() - clock_moved_s, old))
    shim.fire(payload())
    assert wait_for(lambda: len(starts()) == 2)


def test_nothing_is_started_after_a_stop(shim, starts):
    shim.home.stopped.touch()
    shim.fire(payload())
    assert not attempted(shim)


def test_nothing_is_started_while_a_daemon_listens(shim, starts):
    with FakeDaemon(shim.home):
        shim.fire(payload())
    assert not attempted(shim)


def test_nothing_is_started_while_a_daemon_that_refuses_connections_holds_the_lock(shim, starts):
    lock = take_lock(shim.home)
    shim.fire(payload())
    os.close(lock)
    assert not attempted(shim)


@pytest.mark.parametrize(
    "launch", [b"", b"\0\0", b"/gone/python\0-m\0\0A=b\0", b"x\0" * 1000, b"x"]
)
def test_a_deleted_package_or_a_damaged_launch_file_is_harmless(shim, launch):
    shim.home.launch.write_bytes(launch)
    shim.fire(payload())
    assert len(shim.spooled()) == 1
