import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from hookwatch.live import Decision
from hookwatch_cli.demo import running_demo
from tests.support.sandbox import HOOKWATCH, wait_for
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow


def leftovers(sandbox):
    files = [*Path(sandbox.env["TMPDIR"]).iterdir(), *sandbox.user_home.rglob("*")]
    return [file for file in files if file != sandbox.project] + sandbox.daemons()


def alive(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


def test_the_demo_is_lively_and_obeys(sandbox):
    with running_demo() as client:

        def one(query):
            return next(iter(client.sql(query)))[0]

        assert one("select epoch(max(ts)) from events") < time.time()
        status = client.status()
        assert status.daemon.problems == []
        assert len({session.project for session in status.sessions}) >= 5
        assert any(session.error for session in status.sessions)
        assert sorted(loop.stuck for loop in status.loops) == [False, True]
        assert one("select count(distinct ts::date) from usage where cost_usd > 0") >= 20
        assert one("select count(*) from damaged_lines") == 0
        assert one("select count(*) from agents") > 0
        assert {"error", "timeout"} <= set(one("select list(distinct outcome) from hook_runs"))
        assert set(one("select list(distinct source) from hook_waits")) == {"measured"}
        # Before the install there are only transcripts, where a silent success leaves no trace.
        silent = "select list(distinct source) from hook_runs where command like '%guard-shell%'"
        assert one(silent) == ["traced"]

        prompts = {row.tool_name: row for row in status.pending if row.id in status.answerable}
        assert set(prompts) == {"Bash", "Edit", "AskUserQuestion", "ExitPlanMode"}
        questions = client.prompt(prompts["AskUserQuestion"].id).input["questions"]
        answers = {entry["question"]: "Whatever" for entry in questions}
        client.decide(prompts["AskUserQuestion"].id, Decision("allow", answers=answers))
        client.decide(prompts["Bash"].id, Decision("allow", suggestion=0))
        client.decide(prompts["Edit"].id, Decision("deny"))
        client.decide(prompts["ExitPlanMode"].id, Decision("allow"))
        for loop in status.loops:
            client.break_loop(loop.session_id)
        (finished,) = (row for row in status.sessions if row.title == "Round totals once")
        client.send(finished.session_id, "Thanks")
        for query in (
            "select count(*) from turns where prompt = 'Thanks'",
            "select count(*) from sessions where client = 'codex' and cost_usd > 0",
            "select count(*) = 0 from hook_runs where command is null",
            "select count(*) from permissions where kind = 'deferred' and outcome = 'pending'",
            "select count(*) = 2 from stop_loops where outcome = 'broken'",
            "select count(*) from messages where text like '%as you chose: Whatever%'",
            "select count(*) from messages where text like '%I made no change%'",
        ):
            wait_for(lambda query=query: one(query), query, timeout=90)
    assert os.environ["HOME"] == sandbox.env["HOME"]
    assert leftovers(sandbox) == []


@pytest.mark.parametrize("ending", ["q", signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_dashboard_cleans_up_however_it_ends(sandbox, ending):
    with Terminal(sandbox, [*HOOKWATCH, "demo"]) as terminal:
        terminal.wait_for("db:migrate", timeout=120)
        started = psutil.Process(terminal.process.pid).children(recursive=True)
        if ending == "q":
            terminal.type("q")
        else:
            terminal.process.send_signal(ending)
        assert terminal.wait_exit() == (0 if ending == "q" else 128 + ending)
        assert b"Traceback" not in terminal.output
        assert terminal.output.rfind(b"\x1b[?1049l") > terminal.output.rfind(b"\x1b[?1049h")
    assert leftovers(sandbox) == alive(started) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_if_it_ends_during_set_up(sandbox, ending):
    demo = sandbox.spawn([*HOOKWATCH, "demo", "--no-dashboard"], stderr=subprocess.DEVNULL)
    wait_for(sandbox.daemons, "the demo's daemon", timeout=90)
    demo.send_signal(ending)
    demo.wait(90)
    wait_for(lambda: not leftovers(sandbox), "the clean-up", timeout=90)
