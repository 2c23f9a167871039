"""hookwatch beside the real client: it stores what happened, and changes none of it."""

import json
import re
import shutil
import subprocess

import pytest

from hookwatch.claude.events import EVENTS
from tests.support.mock_api import Lane, bash, call, say
from tests.support.real_client import CLIENT_VERSION, RealClient

pytestmark = pytest.mark.real_client

OBSERVABLE = [event.name for event in EVENTS.values() if not event.harm]


def install(sandbox, *options):
    sandbox.run("install", "--client-version", CLIENT_VERSION, *options)


def stored(sandbox):
    rows = sandbox.sql("select payload::varchar as payload from events order by id")
    return [json.loads(row["payload"]) for row in rows]


def assert_same_events(ours, theirs):
    """Some events overlap, so two hooks agree on the order only within each agent's own work."""
    assert sorted(ours, key=json.dumps) == sorted(theirs, key=json.dumps)

    def main_thread(payloads):
        steps = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
        return [p for p in payloads if p["hook_event_name"] in steps and "agent_id" not in p]

    assert main_thread(ours) == main_thread(theirs)


def busy_session(sandbox):
    notes = str(sandbox.project / "notes.txt")
    return RealClient(
        sandbox,
        call("Write", file_path=notes, content='naïve 🎉 \\ "\x1b[2J\n' * 20_000),
        bash("ls no-such-file"),
        bash("rm notes.txt"),
        call("Agent", description="Look", prompt="SUBTASK", run_in_background=False),
        say("All done."),
        subagent=Lane([bash("echo inside")], first="SUBTASK"),
    )


BUSY_OPTIONS = ("--allowedTools", "Write", "Bash(ls *)")


@pytest.mark.smoke
def test_a_headless_sessions_events_are_those_that_another_hook_saw(sandbox):
    install(sandbox)
    with busy_session(sandbox) as claude:
        witness = claude.add_witness(OBSERVABLE)
        result = claude.run("Go", *BUSY_OPTIONS)
    seen = witness.payloads()
    assert {payload["hook_event_name"] for payload in seen} >= {
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
        *("PermissionRequest", "PostToolBatch", "SubagentStart", "SubagentStop", "Stop"),
        "SessionEnd",
    }
    assert_same_events(stored(sandbox), seen)
    assert sandbox.sql("select session_id, state from sessions") == [
        {"session_id": result["session_id"], "state": "ended"}
    ]


def test_a_terminal_sessions_events_are_those_that_another_hook_saw(sandbox):
    install(sandbox)
    with RealClient(sandbox, bash("touch yes"), say("First done."), bash("touch no")) as claude:
        witness = claude.add_witness(OBSERVABLE)
        terminal = claude.open()
        terminal.submit("One")
        terminal.answer("enter")
        terminal.wait_until(lambda: witness.payloads("Stop"), "the first turn to end")
        terminal.wait_for("for shortcuts")
        terminal.submit("Two")
        terminal.answer("escape")
        terminal.wait_until(lambda: witness.payloads("Interrupt"), "the refusal")
        assert terminal.quit() == 0
    assert len(witness.payloads("PermissionRequest")) == 2
    assert_same_events(stored(sandbox), witness.payloads())
    outcomes = sandbox.sql("select outcome from permissions order by asked_at")
    assert outcomes == [{"outcome": "allowed"}, {"outcome": "denied"}]


def test_two_scopes_record_each_event_once(sandbox):
    install(sandbox)
    install(sandbox, "--scope", "local")
    with RealClient(sandbox, bash("ls")) as claude:
        witness = claude.add_witness(OBSERVABLE)
        claude.run("Go")
    assert_same_events(stored(sandbox), witness.payloads())


@pytest.mark.parametrize("options", [(), ("--control",)], ids=["watching", "control"])
def test_the_api_gets_the_same_requests_with_and_without_hookwatch(sandbox, options):
    def requests():
        shutil.rmtree(sandbox.claude / "projects", ignore_errors=True)
        (sandbox.project / "notes.txt").unlink(missing_ok=True)
        with busy_session(sandbox) as claude:
            session = claude.run("Go", *BUSY_OPTIONS)["session_id"]
        text = json.dumps([request.body for request in claude.api.requests], indent=1)
        # What differs between any two runs: the session's and subagent's ids, and a duration.
        text = re.sub(r"\ba[0-9a-f]{16}\b|duration_ms: \d+", "…", text.replace(session, "…"))
        return text.splitlines()

    without = requests()
    install(sandbox, *options)
    sandbox.start_daemon()
    assert requests() == without
    assert sandbox.sql("select count(*) as n from tool_calls") == [{"n": 5}]


def test_a_worktree_session_still_works(sandbox):
    def git(*args):
        identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
        options = {"cwd": sandbox.project, "env": sandbox.env, "text": True}
        return subprocess.check_output(["git", *identity, *args], **options)

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    install(sandbox)
    with RealClient(sandbox, bash("touch made")) as claude:
        claude.run("Go", "--worktree", "side", "--allowedTools", "Bash")
    worktree = sandbox.project / ".claude/worktrees/side"
    assert (worktree / "made").exists()
    assert str(worktree) in git("worktree", "list")
    assert sandbox.sql("select cwd from events where event = 'PreToolUse'") == [
        {"cwd": str(worktree)}
    ]
