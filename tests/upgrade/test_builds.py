"""An upgrade replaces the daemon and what `install` copied, with no step by the user."""

import hashlib
import json
import subprocess
from itertools import combinations
from pathlib import Path

import pytest

from hookwatch.home import launch
from hookwatch.home.build import Build
from hookwatch.home.upgrade import update_installed_files
from hookwatch_daemon.store import lookups
from hookwatch_shims.installer import Options, install, mod_state, packaged_shim
from tests.support.mock_api import bash
from tests.support.real_client import RealClient
from tests.support.sandbox import wait_for
from tests.support.stored_home import restore_home

# All that a command sees of 0.1.0's daemon: the lock, and a health report with no build time.
OLD_DAEMON = """
import fcntl, socket, sys
lock = open(sys.argv[1] + "/daemon.lock", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
server = socket.create_server(sys.argv[1] + "/daemon.sock", family=socket.AF_UNIX)
print(flush=True)
while True:
    with server.accept()[0] as peer:
        if peer.recv(9999).startswith(b"GET"):
            peer.sendall(b'HTTP/1.0 200 OK\\r\\n\\r\\n{"version": "0.1.0"}')
"""
OLD_SHIM = b"#!/bin/sh\n"


def test_builds_are_ordered_by_version_and_then_by_time():
    oldest_first = [
        Build("0.1.0", 0),
        Build("0.2.0", 50),
        Build("0.2.0", 90),
        Build("0.2.1.dev1", 40),
        Build("0.2.1rc1", 30),
        Build("0.2.1", 20),
        Build("0.10.0", 10),
    ]
    for older, newer in combinations(oldest_first, 2):
        assert newer.is_newer_than(older)
        assert not older.is_newer_than(newer)
        assert not newer.is_newer_than(newer)


@pytest.mark.slow
def test_a_newer_build_updates_the_shim_the_wrapper_and_the_mod_and_an_older_one_does_not(sandbox):
    home = sandbox.home
    install(home, sandbox.project, Options(mod=True))
    settings = (sandbox.claude / "settings.json").read_bytes()
    files = (home.shim, home.wrapper, mod_state(home).folder / "hooks/register.ts")
    wanted = [file.read_bytes() for file in files]
    for file in files:
        file.write_bytes(OLD_SHIM)

    home.installed_build.write_text(json.dumps({"version": "99.0", "time": 0}))
    update_installed_files(home)
    assert {file.read_bytes() for file in files} == {OLD_SHIM}

    home.installed_build.write_text(json.dumps({"version": "0.1.9", "time": 0}))
    with home.shim.open("rb") as running:
        update_installed_files(home)
        assert running.read() == OLD_SHIM, "a running shim must not be overwritten in place"
    assert [file.read_bytes() for file in files] == wanted
    assert (sandbox.claude / "settings.json").read_bytes() == settings


def test_the_queries_that_a_running_daemon_of_the_first_release_reads_are_kept():
    folder = Path(lookups.__file__).with_name("sql")
    needed = ("positions", "session_days", "session_events", "session_signals", "stored_ids")
    needed += ("sessions_by_model", "sharing_responses")
    queries = b"".join((folder / f"{name}.sql").read_bytes() for name in needed)
    assert hashlib.sha256(queries).hexdigest()[:16] == "8edbdb3bc29c8a99"


@pytest.mark.real_client
def test_a_home_of_the_first_release_goes_on_recording_after_an_upgrade(sandbox):
    restore_home(sandbox, "0.1.0")
    home = sandbox.home
    settings = (sandbox.claude / "settings.json").read_bytes()
    home.shim.parent.mkdir(exist_ok=True)
    home.shim.write_bytes(OLD_SHIM)
    home.shim.chmod(0o700)
    environment = "".join(f"{name}={value}\0" for name, value in sandbox.env.items())
    home.launch.write_text(f"/old/venv/bin/python\0-m\0hookwatch_daemon\0\0{environment}")
    old = sandbox.spawn(["python3", "-c", OLD_DAEMON, home.root], stdout=subprocess.PIPE)
    old.stdout.readline()

    sandbox.run("status")
    assert old.poll() is not None
    assert home.shim.read_bytes() == packaged_shim()
    assert (sandbox.claude / "settings.json").read_bytes() == settings

    # From here on the shim must start the new daemon, with no command.
    (daemon,) = sandbox.daemons()
    daemon.terminate()
    wait_for(lambda: not sandbox.daemons(), "the daemon to stop")
    with RealClient(sandbox, bash("touch x")) as claude:
        session_id = claude.run("Go", "--allowedTools", "Bash")["session_id"]
    wait_for(lambda: not any(home.spool.iterdir()), "the shim's daemon to store the events")
    calls = sandbox.client().sql(
        "select outcome from tool_calls where session_id = ?", [session_id]
    )
    assert [row[0] for row in calls] == ["ok"]


def test_a_command_that_dies_while_replacing_the_daemon_leaves_the_shim_free_to_start_one(
    sandbox, monkeypatch
):
    sandbox.home.create()
    monkeypatch.setattr(launch, "start_daemon", lambda home: None)
    launch.replace_daemon(sandbox.home)
    assert not sandbox.home.stopped.exists()
