"""Doctor on what the mod traced in a session of the real client."""

import os
import time

import pytest

from tests.doctor.project import doctor, write, write_script
from tests.support.mock_api import bash
from tests.support.real_client import CLIENT_VERSION, RealClient
from tests.support.sandbox import Sandbox, wait_for

pytestmark = pytest.mark.real_client
# Doctor can't tell from these commands what they print.
OUTPUTS = {
    "advice": ("PostToolUse", "Please run the tests", ""),
    "chatter": ("PostToolUse", "a.py 12ms", ""),
    "key": ("Stop", '{"feedback": "Not yet"}', ""),
    "shape": ("PreToolUse", '{"additionalContext": "Use tabs"}', ""),
    "stream": ("UserPromptSubmit", "Read NOTES.md", " >&2"),
    "context": ("UserPromptSubmit", "Read NOTES.md", ""),
    "reason": ("PreToolUse", "Not here", "; exit 2"),
}
GUESSABLE, SLOW = "echo 'Please update the changelog'", "sleep 2"


@pytest.fixture(scope="module")
def user():
    with Sandbox() as sandbox, RealClient(sandbox, bash("true"), bash("rm x")) as claude:
        sandbox.run("install", "--mod", "--client-version", CLIENT_VERSION)
        for name, (event, text, ending) in OUTPUTS.items():
            write(sandbox.project / name, text)
            rule = {"if": "Bash(rm *)"} if name == "reason" else {}
            claude.add_hook(event, f"cat {name}{ending}", **rule)
        claude.add_hook("Stop", GUESSABLE)
        claude.add_hook("Stop", write_script(sandbox, "edited", "#!/bin/sh\ncat advice\n"))
        claude.add_hook("PostToolUse", SLOW)
        claude.add_hook("SessionStart", ": silent")
        claude.add_hook("PreToolUse", ": other call", **{"if": "Bash(git *)"})
        local = sandbox.project / ".claude/settings.local.json"
        claude.add_hook("PreToolUse", ": left out", file=local, **{"if": "Bash(rm *)"})
        wait_for(lambda: time.time() > os.stat(local).st_ctime + 2)
        claude.run("Go", "--allowedTools", "Bash", "--setting-sources", "user,project")
        claude.add_hook("Stop", ": added later", file=sandbox.claude / "settings.json")
        write_script(sandbox, "edited", "#!/bin/sh\n")
        yield sandbox


@pytest.fixture(scope="module")
def found(user):
    findings = [finding for finding in doctor(user)[1] if finding["area"] == "hooks"]
    by_hook = {finding["hook"]: finding for finding in findings}
    assert len(by_hook) == len(findings)
    return by_hook


def test_each_fact_is_one_finding(found):
    lost = ("warning", "hook-output-lost")
    assert {hook: (f["severity"], f["rule"]) for hook, f in found.items()} == {
        **dict.fromkeys(("cat advice", "cat key", "cat shape", "cat stream >&2"), lost),
        "cat reason; exit 2": lost,
        GUESSABLE: lost,
        "cat chatter": ("note", "hook-output-lost"),
        SLOW: ("warning", "hook-slow"),
        ": left out": ("warning", "hook-never-ran"),
    }


def test_runs_that_were_stored_without_their_commands_blame_no_hook(sandbox):
    sandbox.write_config("[privacy]\nmetadata_only = true\n")
    sandbox.run("install", "--mod", "--client-version", CLIENT_VERSION)
    with RealClient(sandbox) as claude:
        claude.add_hook("Stop", "true")
        added_at = time.time()
        wait_for(lambda: time.time() > added_at + 2)
        claude.run("Go")
    assert sandbox.sql("select command from hook_runs where source = 'traced'") == [
        {"command": None}
    ]
    assert [finding for finding in doctor(sandbox)[1] if finding["area"] == "hooks"] == []


def test_a_finding_gives_its_evidence(user, found):
    assert "`Please run the tests`" in found["cat advice"]["message"]
    assert "`feedback`" in found["cat key"]["message"]
    (event,) = user.sql("select id from events where event = 'PreToolUse' and summary = 'rm x'")
    assert f"1 traced event, the last being {event['id']}" in found[": left out"]["message"]
