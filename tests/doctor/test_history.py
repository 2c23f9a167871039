"""Doctor, explain and replay on what one session of the real client left behind."""

import json
import re
import shlex

import pytest

from tests.doctor.project import doctor, write
from tests.support.mock_api import bash
from tests.support.real_client import CLIENT_VERSION, RealClient
from tests.support.sandbox import Sandbox, wait_for

pytestmark = pytest.mark.real_client


def permission(decision):
    fields = {"permissionDecision": decision, "permissionDecisionReason": f"{decision} it"}
    output = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}
    return f"echo {shlex.quote(json.dumps(output))}"


ALLOW, DENY = permission("allow"), permission("deny")
FREEZE = "echo frozen >&2; exit 2"
CRASH = "echo boom >&2; exit 3"
HANG = "sleep 30"
MALFORMED = "printf '{%s}' '\"continue\": 1'"
NAG = "echo 'Run the tests' >&2; exit 2"
SLOW = "sleep 2; echo ready"
# Saves what a hook is given, a file for each call.
SPY = (
    '{ cat; pwd; echo "$0 $CLAUDE_PROJECT_DIR $CLAUDE_CODE_SESSION_ID $CLAUDECODE $CLAUDE_EFFORT'
    ' $CLAUDE_CODE_ENTRYPOINT $STAGE"; } >"$HOME/spied"'
)


@pytest.fixture(scope="module")
def user():
    with Sandbox() as sandbox:
        sandbox.run("install", "--client-version", CLIENT_VERSION)
        (sandbox.project / "src").mkdir()
        write(sandbox.project / ".claude/settings.json", {"env": {"STAGE": "test"}})
        commands = ("touch a", "rm a", "git push", "cd src", "echo last")
        with RealClient(sandbox, *map(bash, commands)) as claude:
            claude.add_hook("PreToolUse", ALLOW, matcher="Bash")
            claude.add_hook("PreToolUse", DENY, **{"if": "Bash(rm *)"})
            claude.add_hook("PreToolUse", FREEZE, **{"if": "Bash(git push *)"})
            claude.add_hook("PreToolUse", "true", matcher="mcp__orders__.*")
            claude.add_hook("PreToolUse", SPY, **{"if": "Bash(echo *)"})
            claude.add_hook("PostToolUse", CRASH)
            claude.add_hook("UserPromptSubmit", HANG, timeout=0.3)
            claude.add_hook("UserPromptSubmit", MALFORMED)
            claude.add_hook("SessionStart", SLOW)
            claude.add_hook("Stop", NAG)
            claude.run("Go")
        yield sandbox


def event_id(user, event, text=""):
    query = (
        f"select id from events where event = '{event}' and contains(payload::varchar, '{text}')"
    )
    return user.sql(f"{query} order by id")[0]["id"]


def explain(user, *which, options=()):
    explanation = json.loads(user.run("explain", event_id(user, *which), "--json", *options).stdout)
    return explanation, {account["hook"]: account for account in explanation["hooks"]}


def test_doctor_reports_what_went_wrong(user):
    code, findings = doctor(user)
    by_rule = {finding["rule"]: finding for finding in findings}
    expected = {
        "hook-fails": ("warning", "PostToolUse[0]", "Failed 3 times", "exit 3: boom"),
        "hook-times-out": ("warning", "UserPromptSubmit[0]", "Timed out 1 time", "discarded"),
        "hook-output-rejected": ("warning", "UserPromptSubmit[1]", "1 time", "continue"),
        "hook-loops": ("warning", "Stop[0]", "up to 9 blocks", "Run the tests"),
        "hook-slow": ("warning", "SessionStart[0]", "median", "1 recorded run"),
        "matcher-never-matched": ("note", "PreToolUse[3]", "mcp__orders__.*", "5 recorded"),
        "probe-passed": ("note", None, "reached the daemon"),
    }
    assert (code, by_rule.keys() - {"shim-fallback"}) == (0, expected.keys())
    assert re.search(r"a median of \d+\.\ds,", by_rule["hook-slow"]["message"])
    for rule, (severity, entry, *words) in expected.items():
        assert (by_rule[rule]["severity"], by_rule[rule]["entry"]) == (severity, entry)
        assert all(word in by_rule[rule]["message"] for word in words), by_rule[rule]


def test_another_projects_troubles_are_only_notes(user):
    _, findings = doctor(user, "--project", user.root / "tmp")
    assert {finding["severity"] for finding in findings} == {"note"}
    assert "hook-fails" in {finding["rule"] for finding in findings}


def test_a_moved_project_keeps_its_history(user):
    moved = user.project.rename(user.user_home / "moved")
    try:
        _, findings = doctor(user, cwd=moved)
    finally:
        moved.rename(user.project)
    (failing,) = [finding for finding in findings if finding["rule"] == "hook-fails"]
    assert (failing["severity"], failing["entry"]) == ("warning", "PostToolUse[0]")


def test_an_old_failure_counts_until_there_is_a_newer_session(user, sandbox):
    (transcript,) = user.claude.glob("projects/*/*.jsonl")
    text = transcript.read_text().replace(str(user.root), str(sandbox.root))
    old = write(sandbox.root / transcript.name, re.sub(r'"\d{4}-\d\d-\d\dT', '"2025-01-01T', text))
    settings = ".claude/settings.json"
    write(sandbox.project / settings, (user.project / settings).read_text())
    sandbox.run("import", old)

    def severities():
        return [f["severity"] for f in doctor(sandbox)[1] if f["rule"] == "hook-fails"]

    assert severities() == ["warning"]
    sandbox.spool({"hook_event_name": "SessionStart", "session_id": "new", "source": "startup"})
    wait_for(lambda: len(sandbox.sql("select session_id from sessions")) == 2)
    assert severities() == ["note"]


def test_through_a_socket_only_the_history_is_used(user):
    _, findings = doctor(user, "--socket", user.home.socket)
    by_rule = {finding["rule"]: finding for finding in findings}
    assert "skipped" in by_rule["files-skipped"]["message"]
    assert (by_rule["hook-fails"]["hook"], by_rule["hook-fails"]["file"]) == (CRASH, None)
    explanation, hooks = explain(
        user, "PreToolUse", "git push", options=("--socket", user.home.socket)
    )
    assert hooks.keys() == {ALLOW, FREEZE}
    assert "no settings were read" in explanation["notes"][0]


def test_explain_says_who_matched_and_who_won(user):
    explanation, hooks = explain(user, "PreToolUse", "git push")
    assert [account["matched"] for account in hooks.values()] == [True, False, True, False, False]
    assert "Bash(rm *)" in hooks[DENY]["why"]
    assert "doesn't match Bash" in hooks["true"]["why"]
    assert "allowed" in hooks[ALLOW]["did"]
    assert "blocked: frozen" in hooks[FREEZE]["did"]
    assert explanation["decision"].startswith(f"the tool call is blocked: frozen (from {FREEZE})")
    assert "wins over allow" in explanation["decision"]


def test_explain_finds_the_hook_behind_an_unnamed_denial(user):
    _, hooks = explain(user, "PreToolUse", "rm a")
    assert "blocked: deny it" in hooks[DENY]["did"]


def test_explain_tells_of_failures_and_silence(user):
    _, hooks = explain(user, "UserPromptSubmit")
    assert "timed out" in hooks[HANG]["did"]
    assert "validation failed" in hooks[MALFORMED]["did"]
    assert "no trace" in explain(user, "PreToolUse", "echo last")[1][SPY]["did"]


def test_explain_keeps_each_stop_of_a_loop_apart(user):
    for row in user.sql("select id from events where event = 'Stop' order by id limit 3"):
        text = user.run("explain", row["id"]).stdout
        assert text.count("Run the tests") == 5, text
    [capped] = user.sql("select max(id) as id from events where event = 'Stop'")
    assert "the cap on blocks" in user.run("explain", capped["id"]).stdout


def test_replay_gives_a_hook_what_the_client_gave_it(user):
    spied = user.user_home / "spied"
    from_client = spied.read_bytes()
    spied.unlink()
    before = user.sql("select count(*) from events")
    user.run("replay", event_id(user, "PreToolUse", "echo last"), "--yes", cwd="/")
    assert spied.read_bytes() == from_client
    assert b"/shop/src\n" in from_client
    assert user.sql("select count(*) from events") == before


def test_replay_shows_each_run_and_the_precedence(user):
    done = user.run("replay", event_id(user, "PreToolUse", "git push"), "--yes")
    assert FREEZE in done.stderr
    assert "hookwatch-shim" not in done.stdout + done.stderr
    for words in ("exit 2 after", "stderr: frozen", "Result: the tool call is blocked: frozen"):
        assert words in done.stdout
    assert "deny wins" in done.stdout


def test_replay_keeps_to_the_hooks_timeout(user):
    done = user.run("replay", "--last", 1, "--event", "UserPromptSubmit", "--yes", "--json")
    assert [run["exit_code"] for run in json.loads(done.stdout)["runs"]] == [None, 0]


def test_replay_tries_a_new_gate_on_many_events(user):
    gate = "if grep -q 'touch\\|push'; then echo no >&2; exit 2; fi"
    done = user.run("replay", "--last", 4, "--event", "PreToolUse", "--command", gate, "--yes")
    (blocked,) = [line for line in done.stdout.splitlines() if "  blocked" in line]
    assert "git push" in blocked
    assert done.stdout.endswith("Of 4 events: 1 blocked, 3 passed.\n")


def test_replay_finds_a_new_script_from_the_folder_it_was_typed_in(user):
    script = write(user.project / "new.sh", "#!/bin/sh\nexit 2\n", 0o755)
    which = ("--last", 9, "--event", "PreToolUse", "--tool", "Bash")
    done = user.run("replay", *which, "--command", "./new.sh", "--yes")
    assert done.stderr == f"To run 5 times for {user.project}: {script}\n"
    assert done.stdout.endswith("Of 5 events: 5 blocked.\n")


@pytest.mark.parametrize(("answer", "runs"), [("", False), ("n\n", False), ("y\n", True)])
def test_replay_asks_first(user, answer, runs):
    mark = user.root / f"ran{len(answer)}{runs}"
    command = f"touch {mark}"
    done = user.run(
        "replay", event_id(user, "Stop"), "--command", command, input=answer, check=False
    )
    assert command in done.stderr
    assert (mark.exists(), done.returncode) == (runs, 0 if runs else 1)


def test_a_script_that_calls_the_shim_records_nothing_in_a_replay(user):
    before = user.sql("select count(*) from events")
    user.run("replay", event_id(user, "Stop"), "--yes", "--command", f"cat | {user.home.shim}")
    assert user.sql("select count(*) from events") == before


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (("explain", "nonsense"), 1),
        (("explain", "0" * 24), 1),
        (("replay", "0" * 24), 1),
        (("replay", "--last", "3", "--event", "PreCompact"), 1),
        (("replay", "--last", "1", "--event", "Stop", "-y", "--command", "cat /dev/zero"), 1),
        (("replay",), 2),
        (("replay", "--last", "3"), 2),
        (("replay", "0" * 24, "--last", "3"), 2),
    ],
)
def test_a_wrong_request_gets_a_message(user, args, code):
    done = user.run(*args, check=False)
    assert (done.returncode, done.stdout) == (code, "")
    assert "Error: " in done.stderr
    assert "Traceback" not in done.stderr
