"""Loops, background sessions and worktrees through the daemon, with the real client."""

import json
import shutil
import subprocess

import pytest

from tests.real_client import scenarios
from tests.support.client_run import ClientRun
from tests.support.mock_api import Lane, bash, call
from tests.support.real_client import RealClient
from tests.support.sandbox import wait_for
from tests.support.scripted import install

pytestmark = pytest.mark.real_client


def goal(run):
    run.api.add_lane("judge", Lane([scenarios.NOT_MET] * 50, last="stopping condition"))
    run.open().submit("/goal the build is green")


def async_rewake(run):
    run.claude.add_hook("Stop", f"sleep 1; {scenarios.blocks(50)}", asyncRewake=True)
    run.open().submit("Go")


@pytest.mark.parametrize("start_loop", [goal, async_rewake])
def test_a_limit_breaks_the_loop_and_it_stays_flagged(sandbox, start_loop):
    sandbox.write_config("[loops]\nmax_blocks = 3\n")
    with ClientRun(sandbox, "--control") as run:
        start_loop(run)

        def stopped():
            """An asyncRewake hook has run once more by then, and its prompt was stopped too."""
            flagged = run.hookwatch.status().flagged_loops
            return flagged if flagged and flagged[0].blocks == len(run.events("Stop")) else None

        (loop,) = wait_for(stopped, "the break", 60)
        # On a busy machine, a break can come a few Stops late.
        assert loop.outcome == "broken" and 3 < loop.blocks < 9
        assert loop.last_reason == "two tests still fail"
        assert sandbox.run("status", "--short").stdout.startswith("1 broken")
        assert "two tests still fail" in sandbox.run("status").stdout
        run.hookwatch.mark_seen(loop.session_id)
        assert run.hookwatch.status().flagged_loops == []


def test_a_background_sessions_prompt_can_be_allowed(sandbox):
    with ClientRun(sandbox, "--control") as run:
        run.api.script(bash("touch notes"))
        run.start_in_background("Take notes")
        (prompt_id,) = wait_for(lambda: run.hookwatch.status().answerable, "the prompt", 60)
        wait_for(lambda: "claude attach" in sandbox.run("status").stdout)
        sandbox.run("allow", prompt_id)
        wait_for((sandbox.project / "notes").exists)


def test_a_call_that_spans_clear_has_one_row_live_and_imported(sandbox):
    query = "select outcome from tool_calls where tool_use_id = '{}'"
    with ClientRun(sandbox) as run:
        scenarios.interactive_call_spans_clear(run)
        (request,) = (one for one in run.api.requests if one.lane == "agent" and one.tool_use_ids)
    query = query.format(*request.tool_use_ids)
    assert sandbox.sql(query) == [{"outcome": "ok"}]

    other_home = {"HOOKWATCH_HOME": str(sandbox.root / "other")}
    sandbox.run("import", env=other_home)
    assert json.loads(sandbox.run("sql", "--format", "json", query, env=other_home).stdout) == [
        {"outcome": "ok"}
    ]


def test_a_session_from_before_the_install_is_found_with_its_question(sandbox):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which colour?", "header": "Colour", "options": options}
    with RealClient(sandbox, call("AskUserQuestion", questions=[question])) as claude:
        # This one leaves its status file behind.
        claude.open().close()
        terminal = claude.open()
        terminal.submit("Paint it")
        terminal.wait_for("to navigate")
        assert sandbox.start_daemon().status().sessions == []

        client = install(sandbox)
        (prompt,) = wait_for(lambda: client.status().pending, "the question")
        assert (prompt.kind, prompt.summary) == ("question", "AskUserQuestion: Which colour?")
        (session,) = client.status().sessions
        assert (session.state, session.title, session.imported) == ("waiting", "Paint it", False)

        terminal.answer("enter", "to navigate")
        wait_for(lambda: client.status().sessions[0].state == "idle", "the turn's end")
        terminal.quit()
    wait_for(lambda: not client.status().sessions, "the exit")
    assert sandbox.sql("select prompt, outcome from turns") == [
        {"prompt": "Paint it", "outcome": "completed"}
    ]
    assert sandbox.sql("select count(*) as n from sessions") == [{"n": 1}]


def test_a_worktree_belongs_to_its_repository_even_once_it_is_deleted(sandbox):
    worktree = sandbox.user_home / "shop-fix"
    author = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    for command in (
        ["init"],
        [*author, "commit", "--allow-empty", "-m", "Start"],
        ["worktree", "add", "-b", "fix", worktree],
    ):
        subprocess.run(["git", *command], cwd=sandbox.project, env=sandbox.env, check=True)
    query = "select project, start_folder, worktree, branch from sessions order by started_at"
    expected = {
        "project": str(sandbox.project),
        "start_folder": str(worktree),
        "worktree": "shop-fix",
        "branch": "fix",
    }

    def sessions_in(project):
        report = sandbox.run(
            "report", "cost", "--by", "session", "--project", project, "--format", "json"
        )
        return len(json.loads(report.stdout))

    with RealClient(sandbox) as claude:
        claude.run("Imported", cwd=worktree)
        sandbox.run("import")
        install(sandbox)
        claude.run("Followed", cwd=worktree)
        claude.run("In the repository")
    assert sandbox.sql(query)[:2] == [expected, expected]

    shutil.rmtree(worktree)
    sandbox.write_config("[prices.claude-sonnet-4-6]\ninput = 1000\noutput = 1000\n")
    wait_for(lambda: len(sandbox.sql("from sessions where cost_usd > 1")) == 3, "the rebuild")
    assert sandbox.sql(query)[:2] == [expected, expected]
    assert (sessions_in("shop"), sessions_in("shop-fix"), sessions_in(worktree)) == (3, 2, 2)
