"""From hook events to files and traces, through the real daemon and command line."""

import time
from functools import partial
from subprocess import DEVNULL, PIPE

import duckdb
import pytest

from tests.daemon.support import kill_daemon
from tests.support.exporting import read
from tests.support.otlp_backend import attributes
from tests.support.sandbox import HOOKWATCH, wait_for

pytestmark = pytest.mark.slow


def play_turn(sandbox, session, *, days_ago=0):
    start = time.time_ns() - (days_ago * 86400 + 10) * 10**9
    call = {"tool_name": "Bash", "tool_input": {"command": "echo tangerine"}}
    steps = [
        ("UserPromptSubmit", {"prompt": "peel the tangerine"}),
        ("PreToolUse", {**call, "tool_use_id": "call"}),
        ("PermissionRequest", call),
        ("PostToolUse", {**call, "tool_use_id": "call", "tool_response": {"stdout": "tangerine"}}),
        ("Stop", {"stop_hook_active": False}),
        ("SessionEnd", {"reason": "other"}),
    ]
    for second, (event, fields) in enumerate(steps):
        common = {"session_id": session, "hook_event_name": event, "cwd": str(sandbox.project)}
        sandbox.spool(common | fields, time_ns=start + second * 10**9)


@pytest.mark.smoke
def test_a_folder_outlives_a_prune(sandbox, out):
    play_turn(sandbox, "old", days_ago=90)
    play_turn(sandbox, "new")
    sandbox.run("export", "--format", "parquet", out)
    sandbox.run("prune", "--older-than", "30d", "--yes")
    play_turn(sandbox, "newer")
    sandbox.run("export", "--format", "parquet", out)
    assert read(out, "tool_calls", columns="session_id") == [("new",), ("newer",), ("old",)]
    assert read(out, "events", columns="count(*), count(DISTINCT id)") == [(18, 18)]

    sandbox.run("export", "copy.duckdb")
    with duckdb.connect(sandbox.project / "copy.duckdb") as copy:
        assert copy.sql("SELECT count(*) FROM events").fetchall() == [(12,)]
    onto_live = sandbox.run("export", sandbox.home.database, check=False)
    assert onto_live.returncode == 1 and "Traceback" not in onto_live.stderr


def test_a_turn_from_a_late_spool_is_sent(sandbox, backend):
    play_turn(sandbox, "today")
    sandbox.run("export", "--format", "otlp", backend.url)
    play_turn(sandbox, "late", days_ago=3)
    sandbox.run("export", "--format", "otlp", backend.url)
    assert [(attributes(span)["session.id"], span.name) for span in backend.spans] == [
        (session, name)
        for session in ("today", "late")
        for name in ("invoke_agent claude-code", "execute_tool Bash", "permission_wait Bash")
    ]
    assert not any(b"tangerine" in request.body for request in backend.requests)


def test_an_export_that_lacks_recent_events_says_so(sandbox, out, backend):
    sandbox.write_config("[privacy]\nexclued = []")
    play_turn(sandbox, "waiting")
    for target in (out, "copy.duckdb", backend.url):
        warning = sandbox.run("export", target).stderr
        assert "recent events are missing" in warning
        assert "did you mean exclude? Fix the file." in warning


def is_under_way_or_done(export, out):
    return any(out.glob(".hookwatch/*/work/*")) or export.poll() is not None


def test_exports_while_events_flow_and_the_daemon_is_killed(sandbox, out):
    sandbox.start_daemon()
    for number in range(3):
        running = sandbox.spawn([*HOOKWATCH, "export", out], stdout=DEVNULL, stderr=PIPE)
        for step in range(10):
            play_turn(sandbox, f"{number}.{step}", days_ago=step % 3)
        wait_for(partial(is_under_way_or_done, running, out), "the export to begin")
        if number == 1:
            kill_daemon(sandbox)
        elif number == 2:
            running.kill()
        assert b"Traceback" not in running.communicate()[1]
    sandbox.run("export", out)
    assert read(out, "events", columns="count(*), count(DISTINCT id)") == [(180, 180)]
    assert read(out, "tool_calls", columns="outcome") == [("ok",)] * 30
