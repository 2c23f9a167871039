"""`test --save` and `replay --check`, on a short session that the real client ran."""

import json
import shutil
import signal
import time

import pytest
import yaml

from hookwatch.events import new_event_id
from tests.doctor.project import hooks, write
from tests.hook_tests.support import EXAMPLES
from tests.privacy.fakes import noise
from tests.support.mock_api import bash, call
from tests.support.real_client import CLIENT_VERSION, RealClient
from tests.support.sandbox import Sandbox, wait_for

pytestmark = pytest.mark.real_client

GITHUB_TOKEN = "ghp_" + noise(36, 9)
GUARD = ".claude/hooks/guard.py"
LITERAL = "echo 1e3 $CLAUDE_PROJECT_DIR ${CASE_DIR}"


@pytest.fixture(scope="module")
def user():
    with Sandbox() as sandbox:
        sandbox.run("install", "--client-version", CLIENT_VERSION)
        shutil.copytree(EXAMPLES / "guard", sandbox.project, dirs_exist_ok=True)
        shutil.rmtree(sandbox.project / ".claude/hook-tests")
        calls = [
            bash(f"git push -f https://{GITHUB_TOKEN}@example.com/a.git"),
            call("Write", file_path=str(sandbox.project / ".env"), content="1e3"),
            bash(f"ls {sandbox.project}-old {sandbox.user_home}/notes; {LITERAL}"),
        ]
        with RealClient(sandbox, *calls, bash("ls")) as claude:
            claude.run("Go")
            claude.api.script(bash("git push --force"), bash("ls"))
            claude.run("No transcript", "--no-session-persistence")
        yield sandbox


@pytest.fixture(scope="module")
def ids(user):
    return [row["id"] for row in user.sql("from events where event = 'PreToolUse' order by id")]


@pytest.fixture
def checkout(user, sandbox):
    """A copy of the project, elsewhere."""
    shutil.copytree(user.project, sandbox.project, dirs_exist_ok=True)
    return sandbox.project


def replay(user, *args):
    return user.run("replay", "--last", 9, "--event", "PreToolUse", "--yes", *args, check=False)


def test_saved_cases_pass_in_another_checkout_and_catch_a_broken_guard(
    user, ids, checkout, sandbox
):
    done = user.run("test", "--save", *ids[:4], "--project", checkout)
    assert done.stderr.count("Masking changed the input") == 1
    text = "".join(file.read_text() for file in (checkout / ".claude/hook-tests").iterdir())
    assert (str(user.root) in text, GITHUB_TOKEN in text) == (False, False)
    cases = {case["name"].split()[1]: case for case in yaml.safe_load(text)}
    assert cases["git"]["expect"] == {
        "decision": "deny",
        "reason_contains": "No force pushes. Use --force-with-lease.",
    }
    assert "4 passed" in sandbox.run("test").stdout
    write(checkout / GUARD, "#!/bin/sh\ncat >>seen\n", 0o755)
    assert "2 failed, 2 passed" in sandbox.run("test", check=False).stdout
    seen = (checkout / "seen").read_text()
    assert f'"file_path":"{checkout}/.env","content":"1e3"' in seen
    assert f"ls {checkout}-old {sandbox.user_home}/notes; {LITERAL}" in seen


def test_saving_never_overwrites_and_a_wrong_id_saves_nothing(user, ids, checkout):
    folder = checkout / ".claude/hook-tests"
    done = user.run("test", "--save", ids[0], "0" * 24, "--project", checkout, check=False)
    assert (done.returncode, folder.exists()) == (1, False)
    user.run("test", "--save", ids[0], "--project", checkout)
    [file] = folder.iterdir()
    file.write_text("# edited\n")
    assert "saved before" in user.run("test", "--save", ids[0], "--project", checkout).stderr
    assert file.read_text() == "# edited\n"


def test_a_decision_that_was_not_recorded_is_not_guessed(user, ids, checkout):
    done = user.run("test", "--save", ids[-1], "--project", checkout)
    assert "doesn't show what the hooks decided" in done.stderr
    [file] = (checkout / ".claude/hook-tests").iterdir()
    assert yaml.safe_load(file.read_text())[0]["expect"] == {}


def test_check_passes_while_the_hooks_decide_as_they_did(user):
    done = replay(user, "--check", "--json")
    differs = [json.loads(line)["differs"] for line in done.stdout.splitlines()]
    assert (done.returncode, differs) == (0, [False] * 5 + [None])
    assert "lacks the exact verdict of 1 event" in done.stderr


def test_check_fails_for_a_guard_that_stopped_guarding(user, checkout):
    write(checkout / GUARD, "#!/bin/sh\ncat >>seen\n", 0o755)
    assert replay(user, "--project", checkout).returncode == 0
    done = replay(user, "--project", checkout, "--check")
    assert done.returncode == 1
    assert done.stdout.count("CHANGED from the record: blocked then, passed now") == 3
    assert f'"file_path":"{checkout}/.env"' in (checkout / "seen").read_text()


def test_check_fails_for_a_crash_that_changes_no_verdict(user, ids):
    done = user.run("replay", ids[3], "--command", "exit 1", "--check", "--yes", check=False)
    assert (done.returncode, "CHANGED" in done.stdout) == (1, False)
    assert "a hook failed on 1 event" in done.stderr


def test_check_fails_for_a_plugin_that_blocks_what_ran(user, sandbox):
    write(sandbox.project / "hooks/hooks.json", hooks(command="exit 2"))
    done = replay(user, "--plugin-dir", sandbox.project, "--check")
    assert (done.returncode, "3 verdicts changed" in done.stdout) == (1, True)
    assert "the call ran then, blocked now" in done.stdout


def test_replay_shows_the_env_file(user):
    command = 'echo "export STAGE=dev" >>"$CLAUDE_ENV_FILE"'
    for last in (1, 2):
        done = user.run(
            "replay", "-y", "--last", last, "--event", "SessionStart", "--command", command
        )
        assert done.stdout.count("CLAUDE_ENV_FILE: export STAGE=dev") == last


def test_a_saved_case_passes_if_only_a_prompt_hook_matches(sandbox):
    handler = {"type": "prompt", "prompt": "Done?"}
    write(sandbox.project / ".claude/settings.json", {"hooks": {"Stop": [{"hooks": [handler]}]}})
    sandbox.spool({"hook_event_name": "Stop", "session_id": "s", "cwd": str(sandbox.project)})
    [event] = sandbox.sql("select id from events")
    sandbox.run("test", "--save", event["id"], "--project", sandbox.project)
    assert "1 passed" in sandbox.run("test", check=False).stdout


def test_another_clients_event_is_not_judged_by_claude_codes_rules(sandbox):
    sandbox.home.create()
    event = new_event_id(time.time_ns())
    lines = [
        {"v": 1, "id": event, "client": "codex"},
        {"hook_event_name": "Stop", "session_id": "s"},
    ]
    (sandbox.home.spool / event).write_text("\n".join(map(json.dumps, lines)))
    sandbox.sql("from events")
    for args in (["explain"], ["replay", "--yes"], ["test", "--save"]):
        done = sandbox.run(*args, event, check=False)
        assert "only for Claude Code, and the event is from Codex" in done.stdout + done.stderr
        assert "No hook of yours" not in done.stdout


def test_an_interrupted_hook_is_not_called_a_silent_success(sandbox):
    sandbox.run("install", "--client-version", CLIENT_VERSION)
    with RealClient(sandbox, bash("ls")) as claude:
        claude.add_hook("PreToolUse", "true")
        claude.add_hook("PostToolUse", "touch started; sleep 600")
        child = claude.start("Go")
        wait_for((sandbox.project / "started").exists, timeout=120)
        wait_for(lambda: sandbox.sql("from events where event = 'PostToolUse'"))
        child.send_signal(signal.SIGINT)
        claude.finish(child, check=False)
    before, after = sandbox.sql("select id from events where tool_name = 'Bash' order by id")
    assert "silent success" in sandbox.run("explain", before["id"]).stdout
    assert "may have been interrupted" in sandbox.run("explain", after["id"]).stdout
    assert sandbox.sql("from hook_runs where outcome = 'timeout'") == []
