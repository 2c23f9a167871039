import json
import shlex
import time
from datetime import UTC, datetime, timedelta

import pytest

from hookwatch_daemon.alerts.pending import LATE_GRACE
from tests.support.mock_api import Reply, bash
from tests.support.real_client import RealClient
from tests.support.sandbox import wait_for
from tests.support.scripted import HEADLESS, ScriptedSession, install

pytestmark = pytest.mark.slow

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
HOUR_NS = 3600 * 10**9


class Inbox:
    """A user's alert command, which appends to a file."""

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._file = sandbox.root / "alerts.jsonl"
        self._file.touch()
        self._markers = set()

    def configure(self, settings="", prompt_after_s=0):
        self._sandbox.write_config(
            f'[alerts]\ncommand = "cat >>{shlex.quote(str(self._file))}"\n'
            f"prompt_after_s = {prompt_after_s}\n{settings}"
        )

    def alerts(self):
        return [alert for alert in self._all() if alert["session_id"] not in self._markers]

    def kinds(self):
        """Of all alerts that are due by now, known by raising one that is held back as long."""
        self._sandbox.client().status()
        marker = ScriptedSession(self._sandbox)
        self._markers.add(marker.id)
        earlier = time.time_ns() - int(LATE_GRACE.total_seconds() * 1e9)
        self._sandbox.spool(marker.payload("UserPromptSubmit", prompt="Go"), time_ns=earlier)
        self._sandbox.spool(marker.payload("StopFailure", error="unknown"), time_ns=earlier + 1000)
        wait_for(lambda: any(alert["session_id"] == marker.id for alert in self._all()))
        return sorted(alert["kind"] for alert in self.alerts())

    def _all(self):
        return [json.loads(line) for line in self._file.read_text().split("\n")[:-1]]


@pytest.fixture
def inbox(sandbox):
    inbox = Inbox(sandbox)
    inbox.configure()
    return inbox


def long_turn(sandbox, session):
    started = time.time_ns() - HOUR_NS
    sandbox.spool(session.payload("UserPromptSubmit", prompt="Port it"), time_ns=started)
    session.stop(False)


def api_failure(session):
    session.hook("UserPromptSubmit", prompt="Go")
    session.hook("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")


def test_each_alert_fires_once_even_across_a_restart(sandbox, inbox):
    install(sandbox)
    asking, stuck, failing, slow, quick = (ScriptedSession(sandbox) for _ in range(5))
    _, row = asking.ask(tool_input={"command": f"login {SECRET} \x1b[2J$(touch x)"})
    stuck.loop(4)
    api_failure(failing)
    long_turn(sandbox, slow)
    quick.loop(0)
    expected = ["api_error", "long_turn", "loop", "prompt"]
    assert inbox.kinds() == expected

    alerts = {alert["kind"]: alert for alert in inbox.alerts()}
    assert (alerts["prompt"]["id"], alerts["prompt"]["title"]) == (row.id, "shop needs permission")
    assert r"\x1b[2J$(touch x)" in alerts["prompt"]["message"]
    assert SECRET not in json.dumps(alerts)
    assert alerts["long_turn"]["title"] == "shop finished after 1h00m"

    stuck.stop(True)
    sandbox.run("daemon", "restart")
    stuck.stop(True)
    assert inbox.kinds() == expected


def test_no_alert_for_a_young_prompt_a_progressing_loop_or_a_kind_that_is_off(sandbox, inbox):
    inbox.configure('kinds = ["prompt", "loop", "api_error"]', prompt_after_s=600)
    install(sandbox)
    ScriptedSession(sandbox).ask()
    long_turn(sandbox, ScriptedSession(sandbox))
    working = ScriptedSession(sandbox)
    working.loop(0)
    for n in range(5):
        edit = {"tool_name": "Edit", "tool_input": {"file_path": f"{n}.py"}, "tool_use_id": f"t{n}"}
        working.hook("PreToolUse", **edit)
        working.hook("PostToolUse", **edit)
        working.stop(True)
    assert inbox.kinds() == []

    inbox.configure(prompt_after_s=1)
    assert inbox.kinds() == ["prompt"]


def test_catching_up_alerts_only_for_what_is_still_open(sandbox, inbox):
    install(sandbox)
    sandbox.run("daemon", "stop")
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    over, waiting, failing = (ScriptedSession(sandbox) for _ in range(3))
    unattended = ScriptedSession(sandbox, HEADLESS)
    client = sandbox.fake_client()
    killed = ScriptedSession(sandbox, pid=client.pid)
    long_turn(sandbox, over)
    api_failure(over)
    for session in (over, waiting, killed, unattended):
        session.hook("UserPromptSubmit", prompt="Go")
        session.hook("PreToolUse", tool_use_id="t1", **call)
        session.hook("PermissionRequest", **call)
    unattended.hook("PostToolBatch", tool_calls=[{"tool_use_id": "t1", **call}])
    unattended.hook("SessionEnd", reason="other")
    over.hook("PostToolUse", tool_use_id="t1", **call)
    for stop in range(5):
        over.stop(stop > 0)
    over.hook("Interrupt", reason="user")
    api_failure(failing)
    client.kill()
    client.wait()

    sandbox.start_daemon()
    assert inbox.kinds() == ["api_error", "prompt"]
    assert {alert["session_id"] for alert in inbox.alerts()} == {waiting.id, failing.id}


def test_importing_raises_none(sandbox, inbox):
    client = install(sandbox)
    session = ScriptedSession(sandbox)
    began = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    session.write(type="user", message={"role": "user", "content": "Go"}, timestamp=began)
    message = {"id": "m", "model": "<synthetic>", "content": [{"type": "text", "text": "429"}]}
    session.write(type="assistant", message=message, error="rate_limit", isApiErrorMessage=True)
    sandbox.run("import")
    assert [row[0] for row in client.sql("select outcome from turns")] == ["failed"]
    assert inbox.kinds() == []


def test_a_channel_that_hangs_or_fails_delays_no_other(sandbox):
    shown = sandbox.root / "shown"
    notifier = sandbox.bin / "notify-send"
    notifier.write_text(f'#!/bin/sh\necho "$3" >>{shown}\n')
    notifier.chmod(0o755)
    gate = sandbox.root / "gate"
    gate.touch()
    command = f"while [ -e {gate} ]; do sleep 0.1; done; echo no route >&2; exit 3"
    sandbox.write_config(f'[alerts]\ndesktop = true\ncommand = "{command}"')
    client = install(sandbox)
    for _ in range(2):
        api_failure(ScriptedSession(sandbox))
    expected = "shop stopped on an API error\n" * 2
    wait_for(lambda: shown.exists() and shown.read_text() == expected)
    assert client.health().problems == []

    gate.unlink()
    (problem,) = wait_for(lambda: client.health().problems)
    assert problem.severity == "warning" and "exit status 3: no route" in problem.message
    sandbox.write_config("")
    wait_for(lambda: not client.health().problems)


@pytest.mark.real_client
def test_a_real_headless_run_that_is_denied_fails_or_is_stuck(sandbox, inbox):
    inbox.configure(prompt_after_s=600)
    install(sandbox)
    with RealClient(sandbox, bash("touch a"), bash("touch b"), Reply(status=429)) as claude:
        assert claude.run("Go", check=False, env={"CLAUDE_CODE_MAX_RETRIES": "0"})["is_error"]
        claude.add_hook("Stop", "echo Not yet. >&2; exit 2")
        claude.run("Go")
    # On a slow machine, the loop is reported as stuck before it is capped.
    assert inbox.kinds()[:3] == ["api_error", "denied", "loop"]
    alert = [alert for alert in inbox.alerts() if alert["kind"] == "loop"][-1]
    assert alert["title"].endswith("stopped without passing its Stop hook: the loop was capped")
    assert alert["message"].startswith("9 blocks by ") and ", $0." in alert["message"]
    assert alert["message"].endswith(": Not yet.")


def test_a_long_turn_gives_its_prompt_and_its_reply_without_markup(sandbox, inbox):
    install(sandbox)
    session = ScriptedSession(sandbox)
    started = time.time_ns() - HOUR_NS
    sandbox.spool(session.payload("UserPromptSubmit", prompt="Port it"), time_ns=started)
    reply = "## Done\n\n- **All** of `port.py`"
    session.stop(False, last_assistant_message=reply)
    (alert,) = wait_for(inbox.alerts)
    assert (alert["message"], alert["reply"]) == ("Port it → Done All of port.py", reply)
