"""A pid is judged only on the machine, and in the pid namespace, that it belongs to."""

import os
import socket
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from hookwatch.home import machine
from hookwatch.home.machine import Machine
from hookwatch.rows import Session
from hookwatch_daemon.control.guard import refusal
from hookwatch_daemon.model import Watch
from hookwatch_daemon.sources import processes
from tests.support.recordings import Tables, recording_signals

HERE = Machine("this", "this boot", 7)
NAME = socket.gethostname()
NO_SUCH_PID = 3_999_999


@pytest.fixture(autouse=True)
def this_machine(monkeypatch):
    for module in (machine, processes):
        monkeypatch.setattr(module, "this_machine", lambda: HERE)


@pytest.mark.parametrize(
    ("host", "stamps", "pid", "ended"),
    [
        (NAME, HERE, os.getpid(), False),
        (NAME, HERE, NO_SUCH_PID, True),
        ("renamed", HERE, NO_SUCH_PID, True),
        (NAME, Machine("this", "earlier boot", 7), os.getpid(), True),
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
