"""A pid is judged only on the machine, and in the pid namespace, that it belongs to."""

import os
import socket
import time
from dataclasses import replace
from datetime import UTC, datetime

import orjson
import pytest

from hookwatch.events import new_event_id
from hookwatch.home import machine
from hookwatch.home.machine import Machine
from hookwatch.home.machine import this_machine as real_machine
from hookwatch.rows import Session
from hookwatch_daemon.control.guard import refusal
from hookwatch_daemon.model import Watch
from hookwatch_daemon.sources import processes
from hookwatch_daemon.sources.spool import Envelope, Spool
from tests.daemon.support import column, payload
from tests.support.recordings import Tables, recording_signals
from tests.support.sandbox import wait_for

HERE = Machine("this", "this boot", 7)
NAME = socket.gethostname()
NO_SUCH_PID = 3_999_999
LIVING_PID = 1


@pytest.fixture(autouse=True)
def this_machine(monkeypatch):
    for module in (machine, processes):
        monkeypatch.setattr(module, "this_machine", lambda: HERE)


@pytest.mark.parametrize(
    ("host", "stamps", "pid", "ended"),
    [
        (NAME, HERE, LIVING_PID, False),
        (NAME, HERE, NO_SUCH_PID, True),
        ("renamed", HERE, NO_SUCH_PID, True),
        (NAME, Machine("this", "earlier boot", 7), LIVING_PID, True),
        (NAME, Machine("other", "other boot", 7), NO_SUCH_PID, False),
        ("container", Machine(None, "this boot", 8), NO_SUCH_PID, False),
        ("container with our pids", Machine(None, "this boot", 7), NO_SUCH_PID, True),
        # A 0.1.0 shim gives only the host name.
        (NAME, Machine(None, None, None), NO_SUCH_PID, True),
        ("other", Machine(None, None, None), NO_SUCH_PID, False),
    ],
)
def test_whether_a_session_ends_with_its_process(host, stamps, pid, ended):
    now = datetime.now(UTC)
    watch = Watch("s", host, pid, None, now, None, stamps.id, stamps.boot_id, stamps.pid_namespace)
    assert bool(processes.Processes().dead([watch])) == ended


def test_a_process_that_may_not_be_inspected_counts_as_alive(monkeypatch):
    """As with /proc mounted with hidepid=1, once another user's process has the pid."""

    def refuse(path, flags):
        raise PermissionError(path)

    watch = Watch("s", NAME, LIVING_PID, 5, datetime.now(UTC), None, "this", "this boot", 7)
    with monkeypatch.context() as patched:
        patched.setattr(processes.sys, "platform", "linux")
        patched.setattr(processes.os, "open", refuse)
        assert processes.Processes().dead([watch]) == []


@pytest.mark.parametrize(
    ("host", "machine_id", "namespace", "refused"),
    [("renamed", "this", 7, True), (NAME, "other", 7, False), (NAME, "this", 8, False)],
)
def test_the_guard_goes_by_machine_id(host, machine_id, namespace, refused):
    rows = Tables(recording_signals("headless-tools")).rows.values()
    session = next(row for row in rows if type(row) is Session)
    session = replace(
        session, client_pid=os.getpid(), host=host, machine_id=machine_id, pid_namespace=namespace
    )
    assert bool(refusal(os.getpid(), [session])) == refused


def spool(sandbox, event, wall_s, uptime_s, pid, **fields):
    here = real_machine()
    envelope = Envelope(new_event_id(int(wall_s * 1e9)), "renamed", pid, None, {}, False, b"")
    envelope.boot_id, envelope.pid_namespace = here.boot_id, here.pid_namespace
    envelope.uptime_us, envelope.stdin = uptime_s * 10**6, orjson.dumps(payload(event, **fields))
    sandbox.home.create()
    Spool(sandbox.home.spool).write(envelope)


@pytest.mark.slow
def test_a_session_stays_right_when_the_clock_is_set_back(sandbox):
    process, now, ahead = sandbox.fake_client(), time.time() + 1, 3 * 86400
    spool(sandbox, "UserPromptSubmit", now + ahead - 9, 100, process.pid, prompt="one")
    spool(sandbox, "Stop", now + ahead - 8, 101, process.pid)
    client = sandbox.start_daemon()
    assert [row.state for row in client.status().sessions] == ["idle"]

    spool(sandbox, "UserPromptSubmit", now - 1, 108, process.pid, prompt="two")
    spool(sandbox, "PermissionRequest", now, 109, process.pid, tool_name="Bash")
    for _ in ("before a restart", "after it"):
        status = client.status()
        assert ([row.state for row in status.sessions], len(status.pending)) == (["waiting"], 1)
        assert column(client, "select prompt from turns order by started_at") == ["one", "two"]
        assert column(client, "select count(*) from events where ts > now() + interval 1 day") == [
            2
        ]
        sandbox.run("daemon", "restart")

    process.kill()
    wait_for(lambda: not client.status().sessions, "the session to end")
    assert column(client, "select ended_at < now() + interval 1 minute from sessions") == [True]
