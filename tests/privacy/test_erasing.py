"""`forget`, `prune` and the retention period, through a real daemon."""

import os
import pty
import subprocess

import psutil
import pytest

from hookwatch.errors import HookwatchError
from hookwatch_daemon.store.rewrite import draft_folder
from tests.privacy.fakes import noise
from tests.support.sandbox import HOOKWATCH, wait_for

pytestmark = pytest.mark.slow


def test_a_forgotten_session_leaves_no_trace_and_never_returns(sandbox, history):
    sandbox.start_daemon()
    history.session("5ec2e7-gone", "/w/shop", "goneword", end=False, pid=sandbox.fake_client().pid)
    history.session("kept", "/w/shop", "keptword")
    assert history.traces("goneword", "5ec2e7") == ["goneword", "5ec2e7"]
    client = sandbox.start_daemon()
    kept = history.rows("FROM sessions WHERE session_id = 'kept'")
    for leftover in (sandbox.home.staging / "part", sandbox.home.root / "daemon.log.1"):
        leftover.write_text("goneword")
    done = sandbox.run("forget", "5ec2", "--yes")
    assert "Removed 1 session and 6 hook events in /w/shop." in done.stdout
    assert "1 running session" in done.stderr
    assert client.status().sessions == []
    history.session("5ec2e7-gone", "/w/shop", "goneword")
    sandbox.run("import")
    assert history.rows("FROM sessions") == kept
    assert sandbox.run("forget", "5ec2e7-gone").stdout == "Already forgotten.\n"
    assert history.traces("goneword", "5ec2e7", "keptword") == ["keptword"]


def test_a_forgotten_project_takes_its_past_but_not_its_future(sandbox, history):
    acme = sandbox.user_home / "acme's corp"
    acme.mkdir()
    sandbox.start_daemon()
    history.session("inside", acme / "src", "goneword")
    history.hooks("neighbour", sandbox.project, "keptword")
    history.hook(None, acme, "Notification", message="goneword")
    history.transcript("never-imported", acme, "goneword", days_ago=3)
    sandbox.run("forget", "--project", ".", "--yes", cwd=acme)
    sandbox.run("import")
    assert history.traces("goneword", "acme", "keptword") == ["keptword"]
    sandbox.start_daemon()
    history.hooks("later", acme, "laterword")
    assert history.sessions() == ["later", "neighbour"]


def test_nothing_goes_without_a_yes(sandbox, history):
    sandbox.start_daemon()
    history.hooks("ab1", "/w/shop", "word")
    history.hooks("ab2", "/w/shop", "word")
    for arguments, code, words in [
        (["forget", "ab1"], 1, "add --yes"),
        (["forget", "ab1", "--dry-run", "--yes"], 0, "Would remove 1 session"),
        (["forget", "ab", "--yes"], 1, "several sessions start with ab"),
        (["forget", "ab1", "zz", "--yes"], 1, "no recorded session starts with zz"),
        (["forget", "", "--yes"], 2, "is empty"),
        (["forget", "--project", "/w/sho", "--yes"], 1, "nothing is recorded in /w/sho"),
        (["prune", "--yes"], 2, "--older-than"),
        (["prune", "--older-than", "6m", "--yes"], 2, "minutes or months"),
        (["prune", "--before", "2999-01-01", "--yes"], 2, "in the future"),
    ]:
        done = sandbox.run(*arguments, check=False)
        assert (done.returncode, words in done.stdout + done.stderr) == (code, True), done
    with pytest.raises(HookwatchError, match="must be a JSON object of"):
        sandbox.client().request("POST", "/v1/forget", {"sessions": ["ab1"], "dryrun": 1}).json()
    for answer, left in ((b"\n", ["ab1", "ab2"]), (b"y\n", ["ab2"])):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        sandbox.run("forget", "ab1", stdin=terminal, check=False)
        os.close(keyboard)
        os.close(terminal)
        assert history.sessions() == left


def disk_use(home):
    return sum(file.stat().st_size for file in (home.database, *home.large_values.iterdir()))


def test_prune_gives_disk_back_and_keeps_the_schema(sandbox, history):
    sandbox.start_daemon()
    history.session("old", "/w/shop", "oldword" + noise(1_500_000, 1), days_ago=40)
    history.session("recent", "/w/shop", "recentword", days_ago=2)
    history.hook(None, "/w/shop", "Notification", message="oldword", days_ago=40)
    sandbox.run("import")
    schema = "SELECT table_name, column_name, data_type, comment FROM duckdb_columns() ORDER BY ALL"
    described = history.rows(schema)
    assert history.traces("oldword") == ["oldword"]
    size = disk_use(sandbox.home)
    sandbox.start_daemon()
    done = sandbox.run("prune", "--older-than", "30d", "--yes")
    assert "Removed 1 session and 8 hook events" in done.stdout
    assert disk_use(sandbox.home) < size - 1_000_000
    assert history.rows(schema) == described
    sandbox.run("import")
    assert history.sessions() == ["recent"]
    assert history.traces("oldword", "recentword") == ["recentword"]


def test_prune_leaves_a_waiting_session_as_it_was(sandbox, history):
    client, pid = sandbox.start_daemon(), sandbox.fake_client().pid
    history.hooks("ended", "/w/shop", "word")
    history.hooks("live", "/w/shop", "word", end=False, pid=pid)
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "pid": pid}
    history.hook("live", "/w/shop", "PreToolUse", tool_use_id="t2", **call)
    history.hook("live", "/w/shop", "PermissionRequest", **call)
    before = client.status()
    assert "Keeping 1 old session" in sandbox.run("prune", "--older-than", "0d", "-y").stderr
    after = client.status()
    assert (after.sessions, after.pending) == (before.sessions, before.pending)
    assert (history.sessions(), len(after.pending)) == (["live"], 1)
    history.hook("live", "/w/shop", "PostToolUse", tool_use_id="t2", **call)
    assert client.status().pending == []


def test_a_pruned_session_that_is_resumed_brings_only_what_is_new(sandbox, history):
    sandbox.start_daemon()
    history.session("s", "/w/shop", "oldword", days_ago=40)
    sandbox.run("import")
    sandbox.write_config("[retention]\ndays = 30")
    # Not by polling with queries, which the rewrite would cancel.
    wait_for(lambda: "erased 1 session" in sandbox.home.log.read_text(), "the retention period")
    assert history.sessions() == []
    history.session("s", "/w/shop", "newword")
    assert history.rows("SELECT count(*) FROM usage") == [(1,)]
    assert history.traces("oldword", "newword") == ["newword"]


def test_a_kill_halfway_loses_nothing_and_events_spool_meanwhile(sandbox, history):
    client = sandbox.start_daemon()
    history.hooks("gone", "/w/shop", "goneword")
    history.hooks("kept", "/w/shop", noise(2_000_000, 2))
    assert history.sessions() == ["gone", "kept"]
    daemon = psutil.Process(client.health().pid)
    draft = draft_folder(sandbox.home.database) / sandbox.home.database.name
    forget = sandbox.spawn([*HOOKWATCH, "forget", "gone", "-y"], stderr=subprocess.PIPE, text=True)
    while not draft.exists():
        assert forget.poll() is None
    daemon.suspend()
    history.hooks("meanwhile", "/w/shop", "word")
    swapped = not draft.exists()
    daemon.kill()
    assert "run it again" in forget.communicate()[1]
    sandbox.start_daemon()
    assert history.sessions() == ["gone", "kept", "meanwhile"][swapped:]
    assert not draft.parent.exists()
    sandbox.run("forget", "gone", "--yes")
    assert history.rows("SELECT count(*) FROM events") == [(14,)]
    assert history.traces("goneword") == []
