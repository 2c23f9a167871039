"""Codex's hooks.json: install, uninstall and doctor, judged by Codex itself."""

import json

import pytest

from hookwatch.codex.hooks_file import EVENTS, handlers, why_ignored
from hookwatch.codex.trust import TrustStore
from hookwatch_doctor.checks.codex import check_codex
from hookwatch_doctor.checks.double_install import check_double_install
from hookwatch_doctor.settings.discovery import discover
from hookwatch_shims import installer
from tests.support.real_client import CLIENT_VERSION
from tests.support.real_codex import RealCodex

pytestmark = pytest.mark.real_client


@pytest.fixture
def codex(sandbox):
    with RealCodex(sandbox) as running:
        yield running


def trust_by_command(codex):
    return {(h["eventName"], h["command"]): h["trustStatus"] for h in codex.list_hooks()["hooks"]}


def rules(sandbox):
    return [(finding.rule, finding.severity) for finding in check_codex(sandbox.home)]


def test_install_grants_no_trust_and_keeps_everyones_once_it_is_given(sandbox, codex):
    codex.add_hook("Stop", "echo before")
    original = codex.hooks_file.read_bytes()
    codex.trust_hooks()
    config = codex.config.read_bytes()

    done = sandbox.run("install", "--client", "codex")
    assert "once you trust them" in done.stderr
    assert codex.config.read_bytes() == config
    listed = codex.list_hooks()
    assert (len(listed["hooks"]), listed["warnings"]) == (len(EVENTS) + 1, [])
    assert trust_by_command(codex)["stop", "echo before"] == "trusted"
    assert rules(sandbox) == [("codex-untrusted", "error")]

    installer.uninstall(sandbox.home, sandbox.project, "user", client="codex")
    assert codex.hooks_file.read_bytes() == original

    installer.install_for_codex(sandbox.home)
    codex.add_hook("Stop", "echo after")
    codex.trust_hooks()
    again = sandbox.run("install", "--client", "codex", "--control")
    assert "Already installed" in again.stdout
    assert "trust" not in again.stderr
    assert set(trust_by_command(codex).values()) == {"trusted"}
    assert rules(sandbox) == []

    sandbox.run("uninstall", "--client", "codex")
    assert trust_by_command(codex) == {
        ("stop", "echo before"): "trusted",
        ("stop", "echo after"): "trusted",
    }


def test_a_copy_from_claude_code_is_named_and_replaced_in_place(sandbox, codex):
    sandbox.run("install", "--client-version", CLIENT_VERSION)
    codex.hooks_file.write_bytes((sandbox.claude / "settings.json").read_bytes())
    codex.add_hook("Stop", "echo after")
    assert rules(sandbox) == [("codex-file-ignored", "error")]
    assert "Codex has a copy" in sandbox.run("install", "--client-version", CLIENT_VERSION).stderr

    assert "Codex's copy" in sandbox.run("install", "--client", "codex").stdout
    keys = {h["command"]: h["key"] for h in codex.list_hooks()["hooks"]}
    assert keys["echo after"].endswith(":stop:1:0")
    assert list(json.loads(codex.hooks_file.read_bytes())["hooks"].keys() - set(EVENTS)) == []

    sandbox.run("uninstall", "--purge")
    assert b"hookwatch" not in codex.hooks_file.read_bytes()


def test_uninstall_warns_where_it_must_move_a_hook_of_the_users(sandbox, codex):
    installer.install_for_codex(sandbox.home)
    settings = json.loads(codex.hooks_file.read_bytes())
    settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "echo mine"})
    codex.hooks_file.write_text(json.dumps(settings))
    report = installer.uninstall(sandbox.home, sandbox.project, "user", client="codex")
    assert "trust them again" in "".join(report.warnings)


def test_install_says_what_to_do_next(sandbox):
    sandbox.home.create()
    sandbox.home.stopped.touch()
    (sandbox.user_home / ".codex" / "sessions").mkdir(parents=True)
    said = sandbox.run("install", "--client", "codex").stderr
    assert "hookwatch daemon start" in said
    assert "hookwatch import" in said


def test_codex_home_is_followed_and_claude_codes_options_are_refused(sandbox):
    folder = sandbox.root / "elsewhere"
    sandbox.run("install", "--client", "codex", env={"CODEX_HOME": str(folder)})
    assert b"hookwatch-shim" in (folder / "hooks.json").read_bytes()
    refused = sandbox.run("install", "--client", "codex", "--scope", "local", check=False)
    assert "--scope can't be used with --client codex" in refused.stderr
    assert not (sandbox.user_home / ".codex").exists()
    assert not sandbox.claude.exists()


def stop_hook(**fields):
    return {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true", **fields}]}]}}


def test_doctor_and_codex_agree_on_which_files_are_ignored(codex):
    files = [
        *(stop_hook(timeout=value) for value in (5, None, 1.5, 1.0, -1, "5")),
        *(stop_hook(), stop_hook(type="http"), stop_hook(command=None), stop_hook(unknown=1)),
        *(stop_hook(**{"async": "yes"}), stop_hook(statusMessage=1), stop_hook(type="mcp_tool")),
        *(stop_hook(additionalContextLimit="9"), stop_hook(unknown=float("nan"))),
        stop_hook() | {"$schema": "x"},
        stop_hook() | {"description": "Mine"},
        {"hooks": stop_hook()["hooks"] | {"Notification": [{"hooks": [{"timeout": 1.5}]}]}},
        {"hooks": {"Stop": [{"matcher": ["a"], "hooks": [{"type": "command", "command": "x"}]}]}},
        stop_hook() | {"description": 1},
        *(
            {"hooks": stop_hook()["hooks"] | {"PreToolUse": groups}}
            for groups in (None, {"hooks": []}, ["true"], [{"hooks": {}}], [{"matcher": 1}], [{}])
        ),
        {"hooks": [{"event": "Stop", "command": "true"}]},
    ]
    contents = [json.dumps(file).encode() for file in files]
    event_twice = contents[0].replace(b'{"Stop"', b'{"Stop": [], "Stop"')
    for content in (*contents, event_twice, b"\xef\xbb\xbf" + contents[0], contents[0] + b",", b""):
        codex.hooks_file.write_bytes(content)
        assert bool(why_ignored(content)) == (not codex.list_hooks()["hooks"]), content


def test_doctor_and_codex_agree_on_trust(sandbox, codex):
    variants = [{}, {"timeout": 0}, {"timeout": 20}, {"statusMessage": "Tëst"}, {"async": True}]
    variants += [{"additionalContextLimit": limit} for limit in (100, 2500)]
    groups = [
        {**matcher, "hooks": [{"type": "command", "command": "echo é", **v} for v in variants]}
        for matcher in ({}, {"matcher": "Bash"})
    ]
    settings = {"hooks": dict.fromkeys(EVENTS, groups)}
    codex.hooks_file.write_text(json.dumps(settings))
    assert rules(sandbox) == [("codex-untrusted", "warning")]
    codex.trust_hooks()
    store = TrustStore(codex.hooks_file)
    assert [h for h in handlers(settings) if store.trust_in(h) != "trusted"] == []

    groups[0]["hooks"][2]["timeout"] = 2
    assert sum(store.trust_in(h) == "untrusted" for h in handlers(settings)) == len(EVENTS)


def test_a_plugin_that_also_runs_the_shim_is_named(sandbox):
    sandbox.run("install", "--client-version", CLIENT_VERSION)
    sandbox.run("install", "--client-version", CLIENT_VERSION, "--scope", "local")
    assert list(check_double_install(discover(sandbox.project))) == []

    plugin = sandbox.claude / "skills" / "watcher"
    for name, content in {
        ".claude-plugin/plugin.json": {"name": "watcher"},
        "hooks/hooks.json": stop_hook(command=installer.hook_command(sandbox.home)),
    }.items():
        (plugin / name).parent.mkdir(parents=True)
        (plugin / name).write_text(json.dumps(content))
    assert "installed twice" in sandbox.run("install", "--client-version", CLIENT_VERSION).stderr
    assert "double-install" in sandbox.run("doctor", "--json", check=False).stdout
