import json
import logging
import os
import shutil
import signal
import stat
import subprocess

import duckdb
import pytest

from hookwatch import client as client_module
from hookwatch.home.build import Build
from hookwatch.home.launch import daemon_command
from hookwatch.home.lock import daemon_pid
from hookwatch_daemon import logs
from hookwatch_daemon.store import migrate
from tests.daemon.support import column, payload, problems
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow


def test_start_status_and_stop(sandbox):
    stopped = sandbox.run("daemon", "status", "--json", check=False)
    assert (stopped.returncode, json.loads(stopped.stdout)["pid"]) == (1, None)
    assert sandbox.daemons() == []
    sandbox.run("daemon", "start")
    sandbox.run("daemon", "start")
    running = json.loads(sandbox.run("daemon", "status", "--json").stdout)
    assert [running["pid"]] == [process.pid for process in sandbox.daemons()]
    assert stat.S_IMODE(os.stat(running["socket"]).st_mode) == 0o600
    assert stat.S_IMODE(sandbox.home.root.stat().st_mode) == 0o700
    assert "already running" in sandbox.run("daemon", "run", check=False).stderr
    sandbox.run("daemon", "stop")
    assert daemon_pid(sandbox.home) is None
    assert not sandbox.home.socket.exists()


def test_the_daemon_inherits_no_secret_from_its_starter(sandbox):
    sandbox.run("status", env={"SOME_TOKEN": "x"})
    (daemon,) = sandbox.daemons()
    assert "SOME_TOKEN" not in daemon.environ()
    assert daemon.cwd() == "/"


def test_many_starters_leave_one_daemon(sandbox):
    sandbox.home.create()
    starters = [sandbox.spawn(daemon_command(sandbox.home)) for _ in range(12)]
    wait_for(lambda: sum(child.poll() == 0 for child in starters) == 11, "the losers", 120)
    assert sandbox.sql("select 1 as one") == [{"one": 1}]
    assert len(sandbox.daemons()) == 1


def test_a_daemon_started_just_before_a_stop_leaves(sandbox):
    sandbox.home.create()
    sandbox.run("daemon", "stop")
    assert sandbox.spawn(daemon_command(sandbox.home)).wait(60) == 0
    assert not sandbox.home.database.exists()


def test_a_frozen_daemon_can_be_stopped(sandbox):
    os.kill(sandbox.start_daemon().health().pid, signal.SIGSTOP)
    assert sandbox.run("status", "--short").stdout == ""
    sandbox.run("daemon", "stop")
    assert daemon_pid(sandbox.home) is None


def test_a_command_replaces_an_older_daemon_only(sandbox, monkeypatch):
    old = sandbox.start_daemon().health()

    def pid_after_a_command(version, time):
        monkeypatch.setattr(client_module, "current_build", lambda: Build(version, time))
        return client_module.connect().health().pid

    assert pid_after_a_command("0.0.1", old.build_time + 1) == old.pid
    assert pid_after_a_command(old.version, old.build_time - 1) == old.pid
    assert pid_after_a_command(old.version, old.build_time) == old.pid
    assert pid_after_a_command(old.version, old.build_time + 1) != old.pid


def test_a_deleted_socket_is_made_again(sandbox):
    client = sandbox.start_daemon()
    pid = client.health().pid
    sandbox.home.socket.unlink()
    sandbox.spool(payload("Stop"))
    assert sandbox.sql("select count(*) as n from events") == [{"n": 1}]
    assert client.health().pid == pid
    assert "was deleted" in problems(client)["socket"].message


def test_the_daemon_of_a_deleted_home_leaves_and_takes_no_event_with_it(sandbox):
    sandbox.run("install")
    sandbox.start_daemon()
    (old,) = sandbox.daemons()
    shutil.rmtree(sandbox.home.root)
    event_id = sandbox.spool(payload("SessionEnd"))
    assert sandbox.sql("select id from events") == [{"id": event_id}]
    wait_for(lambda: old not in sandbox.daemons(), "the old daemon to leave")
    assert "which was deleted. Run `hookwatch install`" in sandbox.run("status").stderr
    assert "shim is missing" in sandbox.run("doctor", check=False).stdout


def test_a_database_from_a_newer_version_is_refused_untouched(sandbox):
    sandbox.start_daemon()
    sandbox.run("daemon", "stop")
    with duckdb.connect(sandbox.home.database) as database:
        database.execute("PRAGMA disable_checkpoint_on_shutdown")
        database.execute("INSERT INTO internal.migrations VALUES (999, now())")
    event_id = sandbox.spool(payload("Stop"))
    before = {file: file.read_bytes() for file in sandbox.home.root.glob("hookwatch.duckdb*")}
    assert len(before) == 2
    refused = sandbox.run("sql", "select 1", check=False)
    assert refused.returncode == 1
    assert "newer hookwatch" in refused.stderr
    assert {
        file: file.read_bytes() for file in sandbox.home.root.glob("hookwatch.duckdb*")
    } == before
    assert (sandbox.home.spool / event_id).exists()


def test_migrations_apply_in_order_and_all_or_none(tmp_path, monkeypatch):
    database = duckdb.connect()
    migrate.migrate(database.cursor())
    database.execute("INSERT INTO events (id) VALUES ('kept')")
    released = migrate.LATEST
    added, broken = tmp_path / "added.sql", tmp_path / "broken.sql"
    added.write_text("ALTER TABLE events ADD COLUMN extra INTEGER")
    broken.write_text("DROP TABLE absent")
    monkeypatch.setitem(migrate.MIGRATIONS, released + 1, added)
    monkeypatch.setitem(migrate.MIGRATIONS, released + 2, broken)
    with pytest.raises(duckdb.CatalogException), database.cursor() as cursor:
        migrate.migrate(cursor, up_to=released + 2)
    assert migrate.schema_version(database) == released
    broken.write_text("UPDATE events SET extra = 1")
    migrate.migrate(database.cursor(), up_to=released + 2)
    assert database.execute("SELECT id, extra FROM events").fetchall() == [("kept", 1)]
    assert migrate.schema_version(database) == released + 2


def test_the_log_is_bounded_and_masked(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    logs.start_logging(tmp_path / "daemon.log", lambda text: text.replace("secret", "***"))
    for _ in range(400):
        logging.getLogger("hookwatch_daemon.test").info("secret \x1b[2J %s", "x" * 50_000)
    logging.root.handlers[0].close()
    logging.captureWarnings(False)
    text = "".join(file.read_text() for file in tmp_path.iterdir())
    assert logs.MAX_LOG_BYTES < len(text) <= 2 * logs.MAX_LOG_BYTES
    assert "secret" not in text
    assert "\x1b" not in text


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize("asked", ["GET /v1/status", f"POST /v1/events/{'0' * 24}"])
def test_another_user_is_refused_even_if_the_modes_let_them_in(sandbox, asked):
    client = sandbox.start_daemon()
    sandbox.home.socket.chmod(0o666)
    sandbox.home.root.chmod(0o711)
    script = (
        "import os, socket; peer = socket.socket(socket.AF_UNIX); os.setuid(65534);"
        f"peer.connect('daemon.sock'); peer.sendall(b'{asked} HTTP/1.0\\r\\n\\r\\n');"
        "print(peer.recv(99).split()[1].decode())"
    )
    answer = subprocess.check_output(["python3", "-c", script], cwd=sandbox.home.root, text=True)
    assert answer == "403\n"
    assert column(client, "select 1") == [1]
