"""What a restart must neither lose nor double."""

import json
import socket
from pathlib import Path

import duckdb
import pytest

from hookwatch.home.paths import Home
from tests.daemon.support import column, kill_daemon, payload, problems

pytestmark = pytest.mark.slow


def test_an_event_sent_late_to_the_next_daemon_is_stored_once(sandbox):
    client = sandbox.start_daemon()
    event_id = sandbox.spool(payload("Stop"), notify=False)
    client.status()
    kill_daemon(sandbox)
    sandbox.start_daemon()
    body = f"{json.dumps({'v': 1, 'id': event_id})}\n{json.dumps(payload('Stop'))}"
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(sandbox.home.socket))
        peer.sendall(f"POST /v1/events HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        peer.sendall(body.encode())
        assert b" 202 " in peer.recv(100)
    assert column(client, "select id from events") == [event_id]


def test_a_home_whose_name_sounds_damaged_keeps_its_locked_database(sandbox):
    sandbox.home = Home(sandbox.user_home / "corrupt-checksum")
    sandbox.env["HOOKWATCH_HOME"] = str(sandbox.home.root)
    sandbox.sql("select 1")
    sandbox.run("daemon", "stop")
    with duckdb.connect(sandbox.home.database):
        assert "holds the lock" in sandbox.run("status").stderr
    assert list(sandbox.home.root.glob("damaged-*")) == []


def test_a_damaged_log_costs_only_the_latest_commits(sandbox):
    old = sandbox.spool(payload("Stop"))
    sandbox.sql("select 1")
    sandbox.run("daemon", "stop")
    sandbox.spool(payload("Stop", "s2"))
    sandbox.sql("select 1")
    kill_daemon(sandbox)
    log = Path(f"{sandbox.home.database}.wal")
    content = bytearray(log.read_bytes())
    middle = content.index(b"hook_event_name")
    content[middle : middle + 8] = b"\xa5" * 8
    log.write_bytes(content)
    client = sandbox.start_daemon()
    assert column(client, "select id from events") == [old]
    assert "a damaged log" in problems(client)["damaged"].message
    assert [file.read_bytes() for file in sandbox.home.root.glob("damaged-*")] == [content]
