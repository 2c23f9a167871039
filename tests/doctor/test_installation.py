"""Doctor on hookwatch itself, and replay on events that the client didn't leave as they were."""

import json
import shutil
from pathlib import Path

import pytest

from hookwatch_doctor.checks import installation
from hookwatch_doctor.diagnose import diagnose
from tests.doctor.project import doctor, rules
from tests.support.programs import require

pytestmark = pytest.mark.slow

CASE = Path(__file__).parent.parent / "data/cases/doctor-wrong-input"


@pytest.fixture
def installed(sandbox):
    sandbox.run("install", "--client-version", "2.1.358")
    return sandbox


@pytest.mark.parametrize("options", [(), ("--http",)])
def test_a_sound_installation_passes_a_probe_that_is_not_stored(sandbox, options):
    sandbox.run("install", "--client-version", "2.1.358", *options)
    code, findings = doctor(sandbox, "--client-version", "2.1.358")
    assert (code, rules(findings)) == (0, [])
    assert "probe-passed" in rules(findings, ["note"])
    assert sandbox.sql("select * from events") == []


@pytest.mark.parametrize("privacy", ["metadata_only = true", 'exclude = ["~/shop"]'])
def test_privacy_rules_let_the_probe_through(installed, privacy):
    installed.write_config(f"[privacy]\n{privacy}\n")
    _, findings = doctor(installed, env={"CLAUDE_PROJECT_DIR": str(installed.project)})
    assert rules(findings) == []
    assert "probe-passed" in rules(findings, ["note"])


def assert_reinstalling_fixes(user, finding):
    command = finding["fix"].split("`")[1].split()
    user.run(*command[1:], "--client-version", "2.1.358")
    assert rules(doctor(user)[1]) == []


def test_missing_events_are_named(installed):
    file = installed.claude / "settings.json"
    settings = json.loads(file.read_bytes())
    del settings["hooks"]["Stop"]
    settings["hooks"]["PreToolUse"][0]["matcher"] = "Bash"
    file.write_text(json.dumps(settings))
    _, findings = doctor(installed)
    assert rules(findings) == ["events-missing"]
    assert "PreToolUse, Stop." in findings[0]["message"]
    assert_reinstalling_fixes(installed, findings[0])


def test_a_missing_shim_is_an_error(installed):
    installed.home.shim.unlink()
    code, findings = doctor(installed)
    assert (code, rules(findings)) == (1, ["shim-missing"])
    assert_reinstalling_fixes(installed, findings[0])


def test_a_shim_that_delivers_nothing_fails_the_probe(installed, monkeypatch):
    monkeypatch.setattr(installation, "PROBE_TIMEOUT_S", 1)
    installed.home.shim.write_text("#!/bin/sh\n")
    findings = diagnose(installed.start_daemon(), installed.project)
    assert [finding.rule for finding in findings] == ["probe-failed", "shim-stale"]


def test_a_bad_config_is_named_once(installed):
    installed.write_config("[privacy]\nexclud = []\n")
    code, findings = doctor(installed)
    assert (code, rules(findings)) == (1, ["config"])
    assert "exclud" in findings[0]["message"]


def test_a_daemon_that_cannot_start_is_an_error(installed):
    installed.run("daemon", "stop")
    installed.home.socket.mkdir()
    code, findings = doctor(installed)
    assert (code, rules(findings)) == (1, ["daemon", "daemon-stopped"])
    assert "could not start" in findings[0]["message"]


def test_refusals_are_counted(installed):
    installed.home.refusals.write_bytes(b"xxx")
    _, findings = doctor(installed)
    assert rules(findings) == ["refused"]
    assert "lost 3 events" in findings[0]["message"]


def test_replay_shows_which_hook_reads_the_input(sandbox):
    (sandbox.bin / "jq").symlink_to(require("jq"))
    shutil.copytree(CASE, sandbox.project / ".claude")
    payload = json.loads((CASE / "payload.json").read_bytes())
    event_id = sandbox.spool(payload, env={"CLAUDE_PROJECT_DIR": str(sandbox.project)})
    done = sandbox.run("replay", event_id, "--yes", "--json")
    assert [run["exit_code"] for run in json.loads(done.stdout)["runs"]] == [0, 0, 0, 0, 2]
    assert "/home/dev/shop is gone" in done.stderr


def test_replay_says_when_a_payload_was_redacted_and_escapes_output(sandbox):
    secret = "ghp_" + "aB3dE6gH9" * 4
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": secret}
    event_id = sandbox.spool(payload | {"cwd": str(sandbox.project)})
    done = sandbox.run("replay", event_id, "--yes", "--command", r"cat; printf '\033[2J'")
    assert "redacted" in done.stderr
    assert "[redacted:" in done.stdout
    assert secret not in done.stdout
    assert "\x1b" not in done.stdout
