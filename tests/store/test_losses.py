"""Nothing is lost unnoticed, and nothing erased comes back."""

import json
import shutil
import socket
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from hookwatch import connect
from hookwatch.errors import DaemonUnavailable
from hookwatch.events import new_event_id
from hookwatch_daemon.privacy.forgotten import digest, load_forgotten
from hookwatch_daemon.retention import clock
from hookwatch_daemon.store.database import Database
from tests.daemon.support import (
    column,
    kill_daemon,
    payload,
    request_for,
    response_line,
    transcript_of,
)
from tests.support.sandbox import wait_for

DAY = 86400
YEAR = 365 * DAY


class FakeTime:
    def __init__(self):
        self.wall, self.steady = 50 * YEAR, 0

    def time(self):
        return self.wall

    def monotonic(self):
        return self.steady

    def wait(self, seconds):
        self.wall += seconds
        self.steady += seconds


@pytest.mark.parametrize("jump", [YEAR, -40 * YEAR])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_wrong_clock_barely_moves_the_retention_clock(tmp_path, monkeypatch, jump, restarts):
    monkeypatch.setattr(clock, "time", fake := FakeTime())
    start = fake.wall
    retention = clock.RetentionClock(tmp_path / "clock", start)
    assert retention.now() == start
    fake.wall += jump
    if restarts:
        retention = clock.RetentionClock(tmp_path / "clock", fake.wall)
    fake.wait(15)
    assert retention.now() <= start + 360
    fake.wall -= jump
    assert retention.now() >= start
    fake.wall += DAY / 2
    fake.wait(1900)
    assert retention.now() == fake.wall


@pytest.mark.slow
def test_a_daemon_that_starts_a_year_ahead_prunes_only_what_was_old_before(sandbox):
    last_seen = int(time.time()) - YEAR
    sandbox.write_config("[retention]\ndays = 90")
    sandbox.home.retention_clock.write_text(str(last_seen))
    for session, age in (("old", 91 * DAY), ("recent", 89 * DAY)):
        sandbox.spool(payload("SessionEnd", session), time_ns=(last_seen - age) * 10**9)
    client = sandbox.start_daemon()
    wait_for(lambda: "erased" in sandbox.home.log.read_text(), "the retention timer", timeout=120)
    assert column(client, "SELECT session_id FROM sessions") == ["recent"]


@pytest.mark.slow
def test_tombstones_in_the_future_are_repaired(sandbox):
    sandbox.home.create()
    database, now = Database(sandbox.home), datetime.now(UTC)
    database.open(256)
    with database.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO internal.forgotten VALUES (?, ?, ?)",
            [
                ("session", "pruned by mistake", now + timedelta(days=275)),
                ("session", "pruned", now - timedelta(days=90)),
                ("session", "forgotten", None),
                ("project", "forgotten", now + timedelta(days=365)),
            ],
        )
    database.close()
    for _ in ("from the table", "from the file"):
        database.open(256)
        with database.cursor() as cursor:
            forgotten = load_forgotten(cursor)
            [(tags,)] = cursor.execute(
                "SELECT tags FROM duckdb_databases() WHERE database_name = 'hookwatch'"
            ).fetchall()
        database.close()
        sandbox.home.database.unlink()
        assert forgotten.sessions.keys() == {"pruned", "forgotten"}
        assert now.timestamp() <= forgotten.projects["forgotten"] <= time.time()
    assert tags["storage_version"] == "v2.0.0+"


def test_a_clock_that_was_set_back_drops_no_tombstone(sandbox):
    sandbox.home.create()
    true_time = datetime.now(UTC) + timedelta(days=100)
    sandbox.home.retention_clock.write_text(str(int(true_time.timestamp())))
    line = {"kind": "session", "digest": "pruned", "until": str(true_time - timedelta(days=90))}
    sandbox.home.tombstones.write_text(json.dumps(line))
    database = Database(sandbox.home)
    database.open(256)
    with database.cursor() as cursor:
        assert load_forgotten(cursor).sessions.keys() == {"pruned"}
    database.close()


@pytest.mark.slow
def test_pruned_events_that_made_no_session_stay_pruned(sandbox):
    old = time.time_ns() - 40 * DAY * 10**9
    event_id = sandbox.spool(payload("stop", cursor_version="1.7"), time_ns=old)
    backup = shutil.copytree(sandbox.home.spool, sandbox.root / "backup")
    assert sandbox.sql("SELECT id FROM events ANTI JOIN sessions USING (session_id)") == [
        {"id": event_id}
    ]
    sandbox.run("prune", "--older-than", "30d", "--yes")
    sandbox.run("import", backup)
    assert sandbox.sql("FROM events") == []


@pytest.mark.slow
def test_large_values_are_set_aside_with_their_database(sandbox):
    sandbox.spool(payload("UserPromptSubmit", prompt="long " * 20_000))
    sandbox.sql("SELECT 1")
    sandbox.run("daemon", "stop")
    values = {file.name for file in sandbox.home.large_values.iterdir()}
    sandbox.home.database.write_bytes(b"garbage" * 10_000)
    sandbox.spool(payload("Stop", "other"))
    named = sandbox.run("forget", "other", "--yes").stderr
    (folder,) = sandbox.home.root.glob("damaged-*-large-values")
    assert {file.name for file in folder.iterdir()} == values != set()
    assert str(folder) in named and str(folder) in sandbox.run("status").stderr


@pytest.mark.slow
def test_a_forgotten_session_stays_forgotten_after_database_damage(sandbox):
    for session in ("gone", "kept"):
        transcript_of(sandbox, session).write_bytes(response_line(1, session))
    sandbox.run("import")
    sandbox.run("forget", "gone", "--yes")
    sandbox.run("daemon", "stop")
    sandbox.home.database.write_bytes(b"garbage" * 10_000)
    sandbox.run("import")
    assert column(sandbox.client(), "SELECT session_id FROM sessions") == ["kept"]
    assert json.loads(sandbox.home.tombstones.read_text())["digest"] == digest("gone")


@pytest.mark.slow
def test_utf16_is_refused_by_name(sandbox):
    text = json.dumps(payload("UserPromptSubmit", prompt="hunter2"))
    for encoding in ("utf-16", "utf-16-be", "utf-32"):
        sandbox.spool(text.encode(encoding))
    whole_file = sandbox.home.spool / sandbox.spool(text.encode())
    whole_file.write_bytes(whole_file.read_text().encode("utf-16"))
    rows = sandbox.sql("SELECT payload, fault FROM events")
    assert [(row["payload"], "UTF-16" in row["fault"]) for row in rows] == [(None, True)] * 4
    assert "4 events" in (warning := sandbox.run("status").stderr) and "UTF-16" in warning


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["forced", "killed", "space is freed"])
def test_events_that_the_disk_would_not_take_are_kept_or_counted(sandbox, ending):
    # The config stops commits, and a folder in the place of each spool file stops spooling.
    sandbox.write_config("[privacy]\nexclued = []")
    client = sandbox.start_daemon()
    ids = [new_event_id(time.time_ns()) for _ in range(3)]
    for event_id in ids:
        (sandbox.home.spool / f"{event_id}.tmp").mkdir()
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect(str(sandbox.home.socket))
            peer.sendall(request_for(f'{{"id": "{event_id}"}}\n{{}}'.encode()))
            peer.recv(100)
    pid = client.health().pid
    refused = sandbox.run("daemon", "restart", check=False)
    assert refused.returncode == 1 and "holds 3 events" in refused.stderr
    assert client.health().pid == pid
    if ending == "forced":
        assert "losing 3 events" in sandbox.run("daemon", "stop", "--force").stderr
    elif ending == "killed":
        kill_daemon(sandbox)
    for blocker in sandbox.home.spool.glob("*.tmp"):
        blocker.rmdir()
    if ending == "space is freed":
        wait_for(lambda: not sandbox.home.lost_events.stat().st_size, "the events to be spooled")
    sandbox.write_config("")
    sandbox.run("daemon", "restart")
    lost = client.health().refused.get("memory", 0)
    assert (lost, column(client, "SELECT id FROM events ORDER BY id")) == (
        (0, ids) if ending == "space is freed" else (3, [])
    )


def test_a_forwarded_socket_without_a_daemon_says_what_to_do(sandbox):
    with socket.socket(socket.AF_UNIX) as ssh:
        ssh.bind(str(sandbox.root / "box.sock"))
        ssh.listen()
        threading.Thread(target=lambda: ssh.accept()[0].close()).start()
        with pytest.raises(DaemonUnavailable, match="run `hookwatch daemon start` there"):
            connect(sandbox.root / "box.sock").status()
