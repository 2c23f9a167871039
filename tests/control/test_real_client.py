import json
import re
import shlex
import signal
from pathlib import Path

import psutil
import pytest

from hookwatch.live import Decision
from tests.support.mock_api import Lane, bash, call, say
from tests.support.real_client import PERMISSION_DIALOG, RealClient
from tests.support.sandbox import HOOKWATCH, wait_for

pytestmark = pytest.mark.real_client

ASK = {"HOOKWATCH_ASK": "300"}


@pytest.fixture
def claude(sandbox, client):
    with RealClient(sandbox) as claude:
        yield claude


def held(client):
    def answerable():
        status = client.status()
        return [row for row in status.pending if row.id in status.answerable]

    (row,) = wait_for(answerable, "a prompt that can be answered", timeout=90)
    return row


def told(claude, row):
    """What the model heard of a call."""
    return json.dumps(wait_for(lambda: claude.api.tool_results().get(row.tool_use_id)))


def decisions(client):
    query = "select outcome, decided_by from permissions order by asked_at"
    return [tuple(row) for row in client.sql(query)]


def shims(sandbox, process):
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        try:
            if str(sandbox.home.shim) in child.cmdline():
                found.append(child)
        except psutil.Error:
            continue
    return found


def delegate(claude, command):
    claude.api.add_lane("helper", Lane([bash(command)], first="HELPER"))
    claude.api.script(
        call("Agent", description="Help", prompt="HELPER", subagent_type="general-purpose")
    )


def test_allow_deny_and_always(sandbox, client, claude):
    repeated = "python3 -c 'print(6 * 7)'"
    claude.api.script(bash("touch a"), bash("touch b"), bash(repeated), bash(repeated), say("Fin."))
    terminal = claude.open()
    terminal.submit("Go")

    terminal.wait_for(PERMISSION_DIALOG)
    sandbox.run("allow", held(client).id)
    denied = held(client)
    sandbox.run("deny", denied.id, "-m", "Leave b alone")
    assert "Leave b alone" in told(claude, denied)
    sandbox.run("allow", held(client).id, "--always")

    terminal.wait_for("Fin.")
    assert (sandbox.project / "a").exists() and not (sandbox.project / "b").exists()
    assert "print" in (sandbox.project / ".claude/settings.local.json").read_text()
    assert decisions(client) == [(how, "hookwatch") for how in ("allowed", "denied", "allowed")]


def test_a_question_and_a_plan(sandbox, client, claude):
    options = [{"label": name, "description": name} for name in ("Red", "Blue")]
    question = {"question": "Colour?", "header": "Colour", "options": options, "multiSelect": False}
    claude.api.script(
        call("AskUserQuestion", questions=[question]),
        call("EnterPlanMode"),
    )
    terminal = claude.open()
    terminal.submit("Go")

    asked = held(client)
    sandbox.run("allow", asked.id, "--answer", "blue")
    assert "Blue" in told(claude, asked)

    # The client picks the plan's file, and names it to the model.
    terminal.wait_for("Done.")
    file = Path(re.search(r"/[\w/]+/\.claude/plans/[\w-]+\.md", str(claude.api.bodies()))[0])
    file.parent.mkdir(exist_ok=True)
    file.write_text("1. Paint it.")
    claude.api.script(call("ExitPlanMode"))
    terminal.submit("Show the plan")
    plan = held(client)
    assert (plan.kind, client.prompt(plan.id).input["plan"]) == ("plan", "1. Paint it.")
    sandbox.run("allow", plan.id, "--mode", "acceptEdits")
    assert "approved" in told(claude, plan)
    terminal.wait_for("accept edits on")


def test_the_terminal_answers_first(sandbox, client, claude):
    claude.api.script(bash("touch began; until [ -e go ]; do sleep 0.1; done; touch ended"))
    terminal = claude.open()
    terminal.submit("Go")
    row = held(client)
    assert shims(sandbox, terminal.process)

    terminal.answer("enter")
    wait_for((sandbox.project / "began").exists)
    wait_for(lambda: not shims(sandbox, terminal.process), "the shim's release")
    assert sandbox.run("deny", row.id, check=False).returncode == 1
    (sandbox.project / "go").touch()
    terminal.wait_for("Done.")
    assert (sandbox.project / "ended").exists()
    assert decisions(client) == [("allowed", "user")]


def test_a_subagents_dialog_is_not_hidden(sandbox, client, claude):
    delegate(claude, "touch a")
    terminal = claude.open()
    terminal.submit("Go")
    terminal.wait_for(PERMISSION_DIALOG)
    (row,) = client.status().pending
    assert "subagent" in client.prompt(row.id).why_not
    terminal.answer("enter")
    wait_for((sandbox.project / "a").exists)


@pytest.mark.parametrize("env", [{}, {"HOOKWATCH_ASK": "1"}])
def test_a_headless_run_that_nobody_answers_is_denied(sandbox, client, claude, env):
    claude.api.script(bash("touch a"))
    assert len(claude.run("Go", env=env)["permission_denials"]) == 1
    assert decisions(client) == [("denied", "nobody")]


def test_ask_makes_a_headless_run_and_its_subagent_wait(sandbox, client, claude):
    claude.api.script(bash("touch a"))
    delegate(claude, "touch b")
    run = claude.start("Go", env=ASK)
    for in_subagent in (False, True):
        row = held(client)
        assert bool(row.agent_id) == in_subagent
        client.decide(row.id, Decision("allow"))
    wait_for((sandbox.project / "b").exists)
    assert run.wait(120) == 0
    assert (sandbox.project / "a").exists()


def test_an_agent_cannot_approve_another(sandbox, client, claude):
    claude.api.script(bash("touch a"))
    claude.start("Go", env=ASK)
    row = held(client)
    claude.api.script(bash(shlex.join([*HOOKWATCH, "allow", row.id])))
    claude.run("Go", "--allowedTools", "Bash")
    assert "descends from a watched" in json.dumps(claude.api.tool_results())
    assert held(client).id == row.id


@pytest.mark.parametrize("by", ["command", "max_blocks"])
def test_breaking_a_loop_that_runs_tools(sandbox, client, claude, by):
    if by == "max_blocks":
        sandbox.write_config("[loops]\nmax_blocks = 10")
        sandbox.run("daemon", "restart")
    claude.add_hook("Stop", "echo Tests fail. >&2; exit 2")
    for n in range(2000):
        claude.api.script(say("Fixed."), bash(f"echo {n}"))
    run = claude.start("Go")
    if by == "command":
        (loop,) = wait_for(lambda: [x for x in client.status().loops if x.blocks > 9], timeout=120)
        sandbox.run("break", loop.session_id)

    session_id = claude.finish(run)["session_id"]
    reasons = [line.get("stopReason") for line in claude.transcript(session_id)]
    assert ["hookwatch" in reason for reason in reasons if reason] == [True]
    ((outcome, blocks),) = client.sql("select outcome, blocks from stop_loops")
    assert outcome == "broken"
    assert blocks >= 10


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_a_daemon_that_fails_mid_wait_leaves_the_client_to_itself(sandbox, client, claude, fate):
    claude.api.script(bash("touch a"))
    run = claude.start("Go", env=ASK)
    held(client)
    sandbox.home.stopped.touch()
    (daemon,) = sandbox.daemons()
    daemon.send_signal(fate)
    result = claude.finish(run)
    assert (result["result"], len(result["permission_denials"])) == ("Done.", 1)
    assert not (sandbox.project / "a").exists()


@pytest.mark.parametrize("fate", ["dead", "frozen"])
def test_the_dialog_works_without_the_daemon(sandbox, claude, fate):
    if fate == "dead":
        sandbox.run("daemon", "stop")
    else:
        sandbox.daemons()[0].suspend()
    claude.api.script(bash("touch a"))
    terminal = claude.open()
    terminal.submit("Go")
    terminal.answer("enter")
    terminal.wait_for("Done.")
    assert (sandbox.project / "a").exists()
    assert "hook error" not in terminal.text
