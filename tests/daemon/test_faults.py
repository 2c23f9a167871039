import json
import os
import resource
import subprocess
import sys
import time

import duckdb
import psutil
import pytest

from hookwatch.errors import QueryError
from hookwatch.home.launch import daemon_environment
from tests.daemon.support import column, payload, problems, rows
from tests.privacy.fakes import noise
from tests.support.kill_storm import run_storm
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

COUNT = "select count(*), count(distinct id) from events"


def start_patched(sandbox, patch):
    """The real daemon, after `patch` has planted a fault in it."""
    sandbox.home.create()
    script = (
        f"{patch}\nfrom hookwatch_daemon.__main__ import main\nmain({str(sandbox.home.root)!r})"
    )
    sandbox.spawn([sys.executable, "-c", script], env=daemon_environment(sandbox.home))
    wait_for(sandbox.home.socket.exists, "the socket", 60)
    return sandbox.client()


def told(sandbox):
    """What `status` says, checked to be in `doctor` too."""
    said = sandbox.run("status").stderr
    findings = sandbox.run("doctor", "--json", check=False).stdout
    messages = " ".join(finding["message"] for finding in json.loads(findings)["findings"])
    for problem in sandbox.client().health().problems:
        assert problem.message.rstrip(".").lower() in messages.lower()
    return said


def test_kills_at_random_moments_change_no_row():
    storm = run_storm(shims=4, events=800, kills=4, seed=1)
    assert storm.kills == 4
    assert storm.stored == storm.fired
    assert storm.differing_tables == []


def test_events_wait_while_another_program_holds_the_lock(sandbox):
    sandbox.start_daemon()
    sandbox.run("daemon", "stop")
    with duckdb.connect(sandbox.home.database):
        sandbox.spool(payload("Stop"))
        assert "another program holds the lock" in told(sandbox)
        refused = sandbox.run("sql", "select 1", check=False)
        assert (refused.returncode, "holds the lock" in refused.stderr) == (1, True)
    assert rows(sandbox.client(), COUNT) == [(1, 1)]
    assert problems(sandbox.client()) == {}


@pytest.mark.parametrize("damage", ["header", "body", "cut"])
def test_a_damaged_database_is_set_aside(sandbox, damage):
    sandbox.spool(payload("Stop"))
    sandbox.sql("select 1")
    sandbox.run("daemon", "stop")
    whole = sandbox.home.database.read_bytes()
    content = {
        "header": b"junk" * 100 + whole[400:],
        "body": whole[:12288] + b"\xa5" * (len(whole) - 12288),
        "cut": whole[:20000],
    }[damage]
    sandbox.home.database.write_bytes(content)
    event_id = sandbox.spool(payload("Stop"))
    assert "set aside" in told(sandbox)
    assert column(sandbox.client(), "select id from events") == [event_id]
    assert [file.read_bytes() for file in sandbox.home.root.glob("damaged-*.duckdb")] == [content]


def test_damage_that_only_a_query_meets_is_told_and_stops_no_recording(sandbox):
    for number in range(40):
        sandbox.spool(payload("Unheard", session=None, text=noise(20_000, number)))
    client = sandbox.start_daemon()
    with pytest.raises(QueryError):
        client.sql("select error('checksum: corrupt')").fetchall()
    assert problems(client) == {}
    sandbox.run("daemon", "stop")
    whole = sandbox.home.database.read_bytes()
    middle = len(whole) // 2
    sandbox.home.database.write_bytes(whole[:middle] + b"junk" + whole[middle + 4 :])
    client = sandbox.start_daemon()
    with pytest.raises(QueryError, match="recording goes on"):
        client.sql("select max(payload::varchar) from events").fetchall()
    assert "a damaged part" in told(sandbox)
    sandbox.spool(payload("Stop"))
    assert column(client, "select count(*) from events") == [41]


def test_a_deleted_database_takes_no_new_event_with_it(sandbox):
    client = sandbox.start_daemon()
    client.status()
    sandbox.home.database.unlink()
    event_id = sandbox.spool(payload("Stop"))
    assert column(client, "select id from events") == [event_id]
    assert "deleted" in told(sandbox)


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit is Linux's")
def test_writes_that_fail_are_retried_and_the_live_state_stays_right(sandbox):
    client = sandbox.start_daemon()
    daemon = psutil.Process(client.status().daemon.pid)
    daemon.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    for n in range(5):
        sandbox.spool(payload("UserPromptSubmit", f"s{n}", prompt="go"))
        assert len(client.status().sessions) == n + 1
    assert "can't store events" in told(sandbox)
    daemon.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert rows(client, COUNT) == [(5, 5)]
    assert column(client, "select count(*) from sessions") == [5]
    assert problems(client) == {}


@pytest.fixture
def small_disk(sandbox):
    sandbox.home.root.mkdir(parents=True)
    mount = ["/bin/mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "none", sandbox.home.root]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    yield sandbox.home.root
    subprocess.run(["/bin/umount", "--lazy", sandbox.home.root], check=True)


def test_a_full_disk(sandbox, small_disk):
    sandbox.run("install", "--client-version", "2.1.358")
    sandbox.spool(payload("SessionEnd", "old"), time_ns=10**18)
    client = sandbox.start_daemon()
    client.status()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(32 << 20))
    for n in range(5):
        event = json.dumps(payload("UserPromptSubmit", prompt=f"{n} " * 5000))
        subprocess.run([sandbox.home.shim], input=event.encode(), check=True)
    assert "the disk is full" in told(sandbox)
    assert "holds 5 events" in sandbox.run("daemon", "restart", check=False).stderr
    pruning = sandbox.run("prune", "--older-than", "1d", "--yes", check=False)
    assert "free that much elsewhere on this disk" in pruning.stderr
    (small_disk / "filler").unlink()
    assert rows(client, COUNT) == [(6, 6)]
    assert problems(client) == {}


def test_a_daemon_that_started_on_a_full_disk_can_be_stopped(sandbox, small_disk):
    sandbox.run("install")
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(32 << 20))
    assert "the disk is full" in told(sandbox)
    assert "has stopped" in sandbox.run("daemon", "stop").stderr
    assert f"can't write in {small_disk}" in sandbox.run("install", check=False).stderr


def test_a_read_only_disk(sandbox, small_disk):
    sandbox.run("install")
    sandbox.spool(payload("Stop"))
    subprocess.run(["/bin/mount", "-o", "remount,ro", small_disk], check=True)
    assert "Read-only file system" in sandbox.run("status", check=False).stderr
    assert "Read-only file system" in sandbox.run("doctor", check=False).stdout
    assert "no new backup" in sandbox.run("uninstall").stderr
    assert not (sandbox.claude / "settings.json").exists()
    subprocess.run(["/bin/mount", "-o", "remount,rw", small_disk], check=True)
    assert rows(sandbox.start_daemon(), COUNT) == [(1, 1)]


def test_a_commit_that_fails_after_landing_is_not_stored_twice(sandbox):
    patch = """
import duckdb
from hookwatch_daemon.store import writer
commit, failed = writer.commit, []
def commit_then_fail(database, batch):
    commit(database, batch)
    if batch.events and not failed:
        failed.append(True)
        raise duckdb.FatalException("database has been invalidated")
    return 0
writer.commit = commit_then_fail
"""
    sandbox.spool(payload("UserPromptSubmit", prompt="go"))
    client = start_patched(sandbox, patch)
    assert rows(client, COUNT) == [(1, 1)]
    assert rows(client, "select (select count(*) from sessions), count(*) from turns") == [(1, 1)]
    assert "invalidated" in sandbox.home.log.read_text()
    assert list(sandbox.home.root.glob("damaged-*")) == []


@pytest.mark.parametrize("stage", ["absorb", "changes"])
def test_an_event_that_makes_the_model_raise_is_kept_and_blocks_no_other(sandbox, stage):
    patch = f"""
from hookwatch_daemon.model import Model
absorb, restore, changes, release = Model.absorb, Model.restore, Model.changes, Model.release
def note(self, signals):
    if "poison" in repr(signals):
        if {stage!r} == "absorb":
            raise RuntimeError("planted")
        poisoned.add(id(self)); models.append(self)
def broken_changes(self):
    if id(self) in poisoned:
        raise RuntimeError("planted")
    return changes(self)
poisoned, models = set(), []
Model.absorb = lambda self, signal: note(self, signal) or absorb(self, signal)
Model.restore = lambda self, id, signals: note(self, signals) or restore(self, id, signals)
Model.release = lambda self, session: poisoned.discard(id(self)) or release(self, session)
Model.changes = broken_changes
"""
    for session, prompt in [("s1", "one"), ("s1", "poison"), ("s2", "two"), ("s1", "three")]:
        sandbox.spool(payload("UserPromptSubmit", session, prompt=prompt))
        sandbox.spool(payload("Stop", session))
    client = start_patched(sandbox, patch)
    assert rows(client, COUNT) == [(8, 8)]
    assert column(
        client, "select prompt from turns where prompt is not null order by started_at"
    ) == [
        "one",
        "two",
        "three",
    ]
    assert "the model failed" in told(sandbox)


def test_a_row_that_the_database_rejects_blocks_no_other(sandbox):
    patch = """
from hookwatch_daemon.model import Model
changes = Model.changes
def spoil(self):
    found = changes(self)
    for row in found.added:
        if row.TABLE == "sessions" and row.session_id == "bad":
            row.context_tokens = "many"
    return found
Model.changes = spoil
"""
    for session in ("s1", "bad", "s2"):
        sandbox.spool(payload("Stop", session))
    client = start_patched(sandbox, patch)
    assert rows(client, COUNT) == [(3, 3)]
    assert column(client, "select session_id from sessions order by 1") == ["s1", "s2"]
    assert "rejected 1 derived row" in told(sandbox)


def test_a_clock_that_jumps(sandbox):
    jumped = sandbox.root / "jumped"
    patch = f"""
import os, time
real = time.time
time.time = lambda: real() - 7200 * os.path.exists({str(jumped)!r})
"""
    client = start_patched(sandbox, patch)
    process = sandbox.fake_client()
    sandbox.spool(payload("UserPromptSubmit", prompt="go"), pid=process.pid)
    assert len(client.status().sessions) == 1
    jumped.touch()
    for hours in (-2, 5):
        sandbox.spool(payload("Stop", "s2"), time_ns=time.time_ns() + hours * 3600 * 10**9)
    assert rows(client, COUNT) == [(3, 3)]
    wait_for(lambda: "clock" in problems(client), "the warning")
    assert "jumped back by" in told(sandbox)
    assert "s1" in [session.session_id for session in client.status().sessions]


def test_a_draft_left_by_a_killed_shim_is_taken_in(sandbox):
    event_id = sandbox.spool(payload("SessionEnd"))
    draft = (sandbox.home.spool / event_id).rename(sandbox.home.spool / f"{event_id}.tmp")
    os.utime(draft, (time.time() - 600,) * 2)
    client = sandbox.start_daemon()
    assert wait_for(lambda: column(client, "select id from events")) == [event_id]


def test_fifty_shims_start_one_daemon(sandbox):
    sandbox.run("install")
    shims = [sandbox.spawn([sandbox.home.shim], stdin=subprocess.PIPE) for _ in range(50)]
    for shim in shims:
        shim.stdin.write(json.dumps(payload("Notification")).encode())
        shim.stdin.close()
    assert {shim.wait(60) for shim in shims} == {0}
    wait_for(lambda: not sandbox.run("daemon", "status", check=False).returncode, "a daemon", 60)
    assert rows(sandbox.client(), COUNT) == [(50, 50)]
    wait_for(lambda: len(sandbox.daemons()) == 1, "one daemon")


def test_each_limit_is_counted_and_shown(sandbox):
    sandbox.write_config("[sql]\nmax_rows = 10")
    sandbox.spool(b" " * (65 << 20))
    sandbox.spool(b"[" * 300 + b"]" * 300)
    sandbox.spool(payload("PostToolUse", tool_response="eyJ " * 200_001))
    sandbox.spool(payload("PostToolUse", tool_response="[redacted:unchecked]"))
    sandbox.home.refusals.write_bytes(bytes(3))
    assert sandbox.run("sql", "from range(99999)", check=False).returncode == 1
    status, doctor = sandbox.run("status").stderr, sandbox.run("doctor", check=False).stdout
    for limit, counted in (
        ("payload size", "1 event"),
        ("JSON depth", "1 event"),
        ("masking", "1 event"),
        ("spool size: lost", "3 events"),
        ("result size", "1 result"),
    ):
        assert f"{counted} passed the limit on {limit}" in status
        assert f"limit on {limit.partition(':')[0]}" in " ".join(doctor.split())
