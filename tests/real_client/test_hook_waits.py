"""Estimated waits and `report hooks` without the mod, against hooks that time themselves."""

import json

import pytest

from tests.support.mock_api import Reply, bash, call, tool_use
from tests.support.real_client import RealClient
from tests.support.scripted import install

pytestmark = pytest.mark.real_client

# It logs when it ended, and succeeds in silence unless it is told to block the first Stop.
HOOK = """
import json, sys, time
event = json.load(sys.stdin)
time.sleep(float(sys.argv[1]))
with open("runs.jsonl", "a") as log:
    print(json.dumps([event["hook_event_name"], event.get("tool_use_id"), time.time()]), file=log)
sys.exit(2 if event.get("stop_hook_active") is False else 0)
"""


def work(sandbox):
    """A slow call, a failing one, two in parallel, and one while the model goes on writing."""
    file = str(sandbox.project / "notes.txt")
    writing = [tool_use("Bash", command="true"), {"type": "text", "text": "And more."}]
    return (
        call("Write", file_path=file, content="x"),
        bash("sleep 1"),
        bash("false"),
        Reply([tool_use("Read", file_path=file), tool_use("Bash", command="ls; sleep 1")]),
        Reply(writing, pause_s=1),
    )


def test_a_run_with_no_hooks_of_the_users_blames_none(sandbox):
    install(sandbox)
    with RealClient(sandbox, *work(sandbox)) as claude:
        claude.run("Go", "--allowedTools", "Bash", "Write")
    assert len(sandbox.sql("from tool_calls")) == 6
    assert sandbox.sql("from hook_waits") == []


def test_silent_hooks_are_estimated_within_150_ms_and_named(sandbox):
    client = install(sandbox)
    (sandbox.project / "hook.py").write_text(HOOK)
    with RealClient(sandbox, *work(sandbox)) as claude:
        claude.add_hook("PreToolUse", "python3 hook.py 0.5", matcher="Bash")
        claude.add_hook("PostToolUse", "python3 hook.py 1.8", matcher="Write|Read")
        claude.add_hook("PostToolUseFailure", "python3 hook.py 0.6")
        claude.add_hook("Stop", "python3 hook.py 0.7")
        claude.run("Go", "--allowedTools", "Bash", "Write")
    log = (sandbox.project / "runs.jsonl").read_text()
    runs = sorted(map(json.loads, log.splitlines()), key=lambda run: run[2])
    waits = client.sql(
        "select event, tool_use_id, epoch(ts) + duration_ms / 1000 as ended, source "
        "from hook_waits order by ended"
    ).fetchall()
    assert [[*wait[:2], wait.source] for wait in waits] == [[*run[:2], "estimated"] for run in runs]
    assert [wait.ended for wait in waits] == pytest.approx([run[2] for run in runs], abs=0.15)

    report = json.loads(sandbox.run("report", "hooks", "-f", "json").stdout)
    assert {(row["command"], row["runs"], row["estimated"]) for row in report} == {
        ("python3 hook.py 1.8", 2, True),
        ("python3 hook.py 0.5", 4, True),
        ("python3 hook.py 0.7", 2, True),
        ("python3 hook.py 0.6", 1, True),
    }
    assert "Hooks took an estimated " in sandbox.run("report", "hooks").stdout
