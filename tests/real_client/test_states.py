"""Derived rows, against what the real client was made to do."""

import pytest

from hookwatch.reports import report_sql
from tests.support.mock_api import Reply, bash
from tests.support.real_client import PERMISSION_DIALOG, RealClient
from tests.support.sandbox import wait_for
from tests.support.scripted import install

pytestmark = pytest.mark.real_client


def column(sandbox, query):
    return [value for row in sandbox.sql(query) for value in row.values()]


def test_escape_sends_the_queued_prompts_as_one_turn(sandbox):
    install(sandbox)
    with RealClient(sandbox, bash("sleep 600")) as claude:
        witness = claude.add_witness(["UserPromptSubmit", "PreToolUse", "Stop"])
        terminal = claude.open("--allowedTools", "Bash")
        terminal.submit("Go")
        wait_for(lambda: witness.payloads("PreToolUse"), "the call")
        for count, prompt in enumerate(("first", "second", "third"), 2):
            terminal.submit(prompt)
            wait_for(lambda n=count: len(witness.payloads("UserPromptSubmit")) == n, "the queue")
        terminal.press("escape")
        wait_for(lambda: witness.payloads("Stop"), "the second turn to end")
        terminal.quit()
    outcomes = column(sandbox, "select outcome from turns order by started_at")
    assert outcomes == ["interrupted", "completed"]


def test_a_prompt_that_the_client_died_on_stays_abandoned_after_a_resume(sandbox):
    client = install(sandbox)
    with RealClient(sandbox, bash("touch x")) as claude:
        terminal = claude.open()
        terminal.submit("Go")
        terminal.wait_for(PERMISSION_DIALOG)
        wait_for(lambda: sandbox.sql("from usage"), "the call's line")
        terminal.close()
        wait_for(lambda: not client.status().sessions, "the session to end")
        claude.run("Again", "--continue")
    assert column(sandbox, "select outcome from permissions") == ["abandoned"]
    assert column(sandbox, "select outcome from tool_calls") == ["interrupted"]


def test_a_loop_that_runs_out_of_budget_has_not_passed(sandbox):
    install(sandbox)
    cheap, dear = (Reply([{"type": "text", "text": "Done."}], input_tokens=n) for n in (1, 100_000))
    with RealClient(sandbox, cheap, cheap, dear) as claude:
        claude.add_hook("Stop", "echo Again >&2; exit 2")
        claude.run("Go", "--max-budget-usd", "0.2", check=False)
    assert sandbox.sql("select blocks, outcome from stop_loops") == [
        {"blocks": 2, "outcome": "interrupted"}
    ]


def test_the_advised_rules_spare_the_prompts_that_they_are_advised_for(sandbox):
    client = install(sandbox)
    commands = ["touch a", "touch b | cat", "echo c > c", "git status && touch d"]
    with RealClient(sandbox, *map(bash, commands)) as claude:
        claude.run("Go")
        report = client.sql(report_sql("permissions"))
        rules = [rule for row in report for rule in row["allow_rules"] or ()]
        assert rules == ["Bash(touch a)"]
        claude.api.script(bash("touch a"))
        assert claude.run("Go", "--allowedTools", *rules)["permission_denials"] == []
