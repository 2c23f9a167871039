"""Installing and removing the mod, and what install and doctor say of it."""

import json
import shutil
import time

import pytest

from hookwatch import HookwatchError
from hookwatch.claude.version import Version
from hookwatch_doctor.checks import mod as doctor
from hookwatch_shims import installer
from tests.mod.conftest import install
from tests.support.real_client import CLAUDE


@pytest.fixture
def folder(sandbox):
    return sandbox.claude / "skills/hookwatch"


def rules(sandbox, version=None):
    return [finding.rule for finding in doctor.check_mod(sandbox.client(), sandbox.home, version)]


@pytest.mark.slow
def test_the_choice_is_kept_and_never_touches_the_settings(sandbox, folder):
    assert "--mod turns it on" in sandbox.run("install").stdout
    settings = (sandbox.claude / "settings.json").read_bytes()
    sandbox.run("install", "--mod", "--dry-run")
    assert not folder.exists()
    assert str(folder) in sandbox.run("install", "--mod").stdout
    assert (sandbox.claude / "settings.json").read_bytes() == settings
    assert "The mod is on" in sandbox.run("install").stdout
    assert installer.mod_state(sandbox.home) == installer.ModState(folder, True, False, True)
    sandbox.run("install", "--no-mod")
    assert not folder.parent.exists()


@pytest.mark.slow
def test_uninstall_removes_it_with_the_last_scope_and_purge_leaves_nothing(sandbox, folder):
    install(sandbox)
    install(sandbox, scope="local")
    installer.uninstall(sandbox.home, sandbox.project, "user")
    assert folder.exists()
    installer.uninstall(sandbox.home, sandbox.project, "local")
    assert not folder.exists()
    install(sandbox)
    installer.purge(sandbox.home, sandbox.project)
    assert not folder.exists()
    assert not sandbox.home.root.exists()


def test_a_skill_of_the_same_name_is_left_alone(sandbox, folder):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("Mine")
    with pytest.raises(HookwatchError, match="not hookwatch's mod"):
        install(sandbox)
    install(sandbox, mod=False)
    installer.purge(sandbox.home, sandbox.project)
    assert [file.name for file in folder.iterdir()] == ["SKILL.md"]


def test_an_old_claude_code_gets_no_mod(sandbox, folder):
    old = Version(2, 1, 200)
    install(sandbox)
    assert rules(sandbox, old) == ["mod-refused"]
    (warning,) = install(sandbox, client_version=old).warnings
    assert "needs Claude Code 2.1.358" in warning
    assert not folder.exists()
    assert sandbox.home.shim.exists()


def test_without_a_compiler_there_is_no_wrapper(sandbox, monkeypatch):
    install(sandbox)
    monkeypatch.setattr(installer.mod, "packaged_wrapper", lambda: None)
    assert rules(sandbox) == ["mod-stale"]
    assert "no wrapper" in install(sandbox).warnings[0]
    assert rules(sandbox) == ["mod-no-wrapper"]


@pytest.mark.real_client
def test_claude_codes_refusal_is_passed_on(sandbox, folder, monkeypatch, tmp_path):
    (sandbox.bin / "claude").symlink_to(CLAUDE)
    assert install(sandbox).warnings == []
    shutil.copytree(installer.mod.PACKAGE / "mod", tmp_path / "mod")
    for mod in (tmp_path / "mod", folder):
        (mod / "hooks/register.ts").write_text("export const register = (((")
    monkeypatch.setattr(installer.mod, "PACKAGE", tmp_path)
    monkeypatch.setattr(installer.mod, "packaged_wrapper", sandbox.home.wrapper.read_bytes)
    assert rules(sandbox) == ["mod-refused"]
    (warning,) = install(sandbox).warnings
    assert "does not parse" in warning
    assert not folder.exists()


@pytest.mark.slow
def test_a_live_session_without_the_mod_is_named_and_gets_no_prompt(sandbox, monkeypatch):
    install(sandbox, control=True)
    client = sandbox.start_daemon()
    start = {"session_id": "s1", "hook_event_name": "SessionStart"}
    sandbox.spool(start, pid=sandbox.fake_client().pid, time_ns=time.time_ns() - 10**9)
    monkeypatch.setattr(doctor, "CONNECT_TIME", doctor.CONNECT_TIME * 0)
    assert rules(sandbox) == ["mod-not-loaded"]

    failed = sandbox.run("send", "s1", "-", input="\ufeffKeep\r\nthis\r\n", check=False)
    assert (failed.returncode, failed.stdout) == (1, "Keep\nthis\n")
    assert "install --mod" in failed.stderr
    # A mod that turns up later must not get what the user was told had not been sent.
    assert client.request("POST", "/v1/mod/poll", {"session_id": "s1"}).json() == {"id": None}
    assert rules(sandbox) == []

    for text, reason in (("/clear", "slash command"), (" ", "no text"), ("x" * 100_001, "at most")):
        with pytest.raises(HookwatchError, match=reason):
            client.send("s1", text)
    assert "not UTF-8" in sandbox.run("send", "s1", "caf\udce9", check=False).stderr

    sandbox.home.control_switch.unlink()
    with pytest.raises(HookwatchError, match="Control is off"):
        client.send("s1", "Hello")
    assert json.loads(sandbox.run("status", "--json").stdout)["limits"] == []
