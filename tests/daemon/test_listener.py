"""The daemon's socket: split and bad requests, bursts, and stopping."""

import json
import resource
import signal
import socket
import sys
import time

import psutil
import pytest

from hookwatch.events import new_event_id
from hookwatch.home.launch import daemon_pid
from tests.daemon.support import column, payload, request_for
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow


def envelope(event_id, size=10):
    event = payload("Notification", message="x" * size)
    return f"{json.dumps({'v': 1, 'id': event_id})}\n{json.dumps(event)}".encode()


def connect(sandbox):
    peer = socket.socket(socket.AF_UNIX)
    peer.settimeout(60)
    peer.connect(str(sandbox.home.socket))
    return peer


def status_of(sandbox, *pieces):
    with connect(sandbox) as peer:
        for piece in pieces:
            time.sleep(0.02)
            peer.sendall(piece)
        return int(peer.makefile("rb").read().split()[1])


@pytest.mark.parametrize("size", [10, 9000, 100_000])
def test_a_request_is_taken_wherever_it_is_split(sandbox, size):
    client, ids = sandbox.start_daemon(), []
    for split in (0, 5, 24, 49, 60, -1):
        ids.append(new_event_id(time.time_ns()))
        request = request_for(envelope(ids[-1], size))
        assert status_of(sandbox, request[:split], request[split:]) == 202
    whole = f"select id from events where length(payload->>'message') = {size} order by id"
    assert column(client, whole) == ids


@pytest.mark.parametrize("body", [b"", b"no header", b'{"v":1,"id":"short"}\n{}'])
def test_a_bad_envelope_is_refused(sandbox, body):
    client = sandbox.start_daemon()
    assert status_of(sandbox, request_for(body)) == 400
    assert column(client, "select count(*) from events") == [0]


@pytest.mark.parametrize(("event_id", "status"), [(b"7" * 24, 202), (b"8" * 24, 400)])
def test_a_spooled_id_is_judged_alike_whole_or_split(sandbox, event_id, status):
    sandbox.start_daemon()
    request = b"POST /v1/events/%s HTTP/1.0\r\n\r\n" % event_id
    assert status_of(sandbox, request) == status_of(sandbox, request[:5], request[5:]) == status


@pytest.mark.parametrize("route", [b"forget", b"prune", b"export", b"import"])
def test_a_malformed_body_is_a_bad_request(sandbox, route):
    sandbox.start_daemon()
    request = request_for(b'{"paths": 3}').replace(b"events", route)
    assert status_of(sandbox, request) == 400


def test_a_half_sent_request_stores_nothing(sandbox):
    client = sandbox.start_daemon()
    for length in (10, 49, 80, -1):
        with connect(sandbox) as peer:
            peer.sendall(request_for(envelope(new_event_id(time.time_ns())))[:length])
    assert column(client, "select count(*) from events") == [0]
    assert "Traceback" not in sandbox.home.log.read_text()


def test_a_stop_takes_the_requests_that_wait_to_be_accepted(sandbox):
    daemon = psutil.Process(sandbox.start_daemon().health().pid)
    # macOS queues at most 128 connections, and refuses the rest.
    ids = [new_event_id(time.time_ns()) for _ in range(1500 if sys.platform == "linux" else 100)]
    daemon.suspend()
    for event_id in ids:
        with connect(sandbox) as peer:
            peer.sendall(request_for(envelope(event_id)))
    daemon.send_signal(signal.SIGTERM)
    daemon.resume()
    wait_for(lambda: daemon_pid(sandbox.home) is None, "the daemon to stop")
    assert column(sandbox.start_daemon(), "select id from events order by id") == sorted(ids)


def test_a_stop_spools_what_could_not_be_recorded_yet(sandbox):
    sandbox.write_config("[privacy]\nexclued = []")
    sandbox.start_daemon()
    event_id = new_event_id(time.time_ns())
    assert status_of(sandbox, request_for(envelope(event_id))) == 202
    sandbox.run("daemon", "stop")
    sandbox.write_config("")
    assert column(sandbox.start_daemon(), "select id from events") == [event_id]


def test_silent_peers_hold_up_nobody_and_leave_nothing_open(sandbox):
    client = sandbox.start_daemon()
    daemon = psutil.Process(client.health().pid)
    silent = [connect(sandbox) for _ in range(100)]
    assert column(client, "select 1") == [1]
    held = daemon.num_fds()
    for peer in silent:
        peer.close()
    wait_for(lambda: daemon.num_fds() <= held - 100, "the connections to close")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_it_accepts_again_after_running_out_of_descriptors(sandbox):
    client = sandbox.start_daemon()
    daemon = psutil.Process(client.health().pid)
    limit = daemon.num_fds() + 20
    daemon.rlimit(resource.RLIMIT_NOFILE, (limit, limit))
    silent = [connect(sandbox) for _ in range(40)]
    wait_for(lambda: daemon.num_fds() >= limit, "the descriptors to run out")
    for peer in silent:
        peer.close()

    # Unlike `health`, this waits out the pauses that asyncio makes after each failed accept.
    assert client.status().daemon.pid == daemon.pid
