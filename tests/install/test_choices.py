"""Events, control, scopes and the copy of the shim."""

import time

import pytest

from hookwatch.claude.version import Version
from hookwatch.errors import HookwatchError
from hookwatch_shims import installer
from tests.support.real_client import CLAUDE, CLIENT_VERSION, RealClient
from tests.support.sandbox import wait_for


def prompt_timeout(settings):
    return dict(settings.handlers(ours=True))["PermissionRequest"]["timeout"]


@pytest.mark.slow
def test_the_version_comes_from_the_client(sandbox, user):
    (sandbox.bin / "claude").symlink_to(CLAUDE)
    done = sandbox.run("install")
    assert f"32 events, for Claude Code {CLIENT_VERSION}" in done.stdout
    for name in ("WorktreeCreate", "WorktreeRemove", "MessageDisplay"):
        assert f"Left out {name}: " in done.stdout
    assert "hookwatch import" not in done.stderr


@pytest.mark.slow
def test_a_client_that_fails_is_an_unknown_version(sandbox, user):
    (sandbox.bin / "claude").write_text("#!/bin/sh\necho needs node 18.0.0; exit 1")
    (sandbox.bin / "claude").chmod(0o755)
    assert "--client-version" in sandbox.run("install").stderr
    assert "PostCompact" not in user.events()


@pytest.mark.real_client
def test_with_no_client_on_path_the_version_comes_from_its_transcripts(sandbox):
    with RealClient(sandbox) as claude:
        claude.run("Go")
    assert f"for Claude Code {CLIENT_VERSION}" in sandbox.run("install").stdout


def test_an_opt_in_needs_no_version_after_an_install_that_had_one(user):
    user.install()
    user.install(client_version=None, include=["MessageDisplay"], watch_files=[".env"])
    assert len(user.events()) == 33


@pytest.mark.slow
def test_a_plain_install_keeps_every_earlier_choice(user):
    user.install(
        control=True, include=["MessageDisplay", "NextBigThing"], watch_files=[".env", "a b"]
    )
    installed = user.bytes()
    assert {"MessageDisplay", "NextBigThing"} <= set(user.events())
    assert user.json()["hooks"]["FileChanged"][0]["matcher"] == ".env|a b"
    for version in (Version(2, 1, 358), None):
        user.install(client_version=version)
        assert user.bytes() == installed
    assert user.home.control_switch.exists()


@pytest.mark.slow
def test_an_older_client_loses_the_events_that_would_void_its_settings(user):
    user.install(include=["MessageDisplay", "NextBigThing"])
    user.install(client_version=Version(2, 1, 70))
    assert not {"MessageDisplay", "NextBigThing", "PostCompact"} & set(user.json()["hooks"])


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"include": ["WorktreeCreate"]}, "--worktree would fail"),
        ({"include": ["messagedisplay"]}, "Did you mean MessageDisplay"),
        ({"include": ["MessageDisplay"], "client_version": Version(2, 1, 70)}, "needs Claude Code"),
        ({"include": ["MessageDisplay"], "client_version": None}, "--client-version"),
        ({"include": ["NextBigThing"], "client_version": Version(2, 1, 100)}, "whole file"),
        ({"watch_files": [".env"], "client_version": Version(2, 1, 70)}, "FileChanged needs"),
        ({"watch_files": ["*.py"]}, "can't watch"),
        ({"watch_files": ["src/a.py"]}, "can't watch"),
    ],
)
def test_a_choice_that_cannot_work_is_refused(user, options, why):
    with pytest.raises(HookwatchError, match=why):
        user.install(**options)
    assert not user.path.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "args", [("--client-version", "new"), ("--http-listen", "80"), ("--http", "--control")]
)
def test_wrong_usage_exits_2(sandbox, args):
    assert sandbox.run("install", *args, check=False).returncode == 2


@pytest.mark.slow
def test_control_sets_the_switch_and_the_prompts_timeout(user):
    user.install()
    plain = user.bytes()
    user.install(control=True)
    assert (user.home.control_switch.exists(), prompt_timeout(user)) == (True, 3600)
    user.install(control=False)
    assert (user.home.control_switch.exists(), user.bytes()) == (False, plain)


@pytest.mark.slow
def test_scopes_are_told_of_each_other(user, local):
    user.install()
    (warning,) = (text for text in local.install(control=True).warnings if "control" in text)
    assert "--scope user" in warning
    assert "--scope local" in user.uninstall().next_steps[0]
    assert user.home.control_switch.exists()
    local.uninstall()
    assert not user.home.control_switch.exists()


@pytest.mark.slow
def test_only_the_project_scope_warns_of_a_personal_path(user, project, local):
    warned = [
        any("personal path" in w for w in s.install().warnings) for s in (user, project, local)
    ]
    assert warned == [False, True, False]


def test_a_stale_or_missing_shim_is_noticed_and_replaced(user):
    assert installer.shim_state(user.home).kind is None
    user.install()
    user.home.shim.write_text("#!/bin/sh")
    assert installer.shim_state(user.home) == installer.ShimState("python", stale=True)
    user.install()
    assert not installer.shim_state(user.home).stale


def test_a_shim_that_cannot_run_is_never_installed(user, monkeypatch):
    monkeypatch.setattr(installer.program, "packaged_shim", lambda: b"for another machine")
    with pytest.raises(HookwatchError, match="can't run here"):
        user.install()
    assert not user.path.exists()


@pytest.mark.real_client
def test_the_real_client_runs_the_shim_once_for_three_scopes(sandbox, user, project, local):
    for settings in (user, project, local):
        settings.install()
    with RealClient(sandbox) as claude:
        claude.run("Go")
    events = [row["event"] for row in sandbox.sql("select event from events order by id")]
    assert events == ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]


@pytest.mark.real_client
def test_the_real_client_sends_the_opt_in_events(sandbox, user):
    def recorded(event):
        return sandbox.sql(
            f"select payload->>'file_path' as file from events where event = '{event}'"
        )

    def change_file():
        watched.write_text("a")
        # The client reports a file only once it has stopped changing.
        time.sleep(2)
        return recorded("FileChanged")

    watched = sandbox.project / ".envrc"
    watched.touch()
    user.install(include=["MessageDisplay"], watch_files=[".envrc"])
    with RealClient(sandbox) as claude:
        claude.open().submit("Go")
        wait_for(lambda: recorded("MessageDisplay"))
        changed = wait_for(change_file)
    assert changed[0] == {"file": str(watched)}


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"hooks": {"PreToolUse": [{"hooks": [{"type": "command"}]}]}}, "ignores all of"),
        ({"disableAllHooks": True}, "disableAllHooks"),
    ],
)
def test_settings_in_which_no_hook_can_run_are_warned_of(user, settings, warning):
    assert not any(warning in text for text in user.install().warnings)
    user.write(settings)
    assert any(warning in text for text in user.install().warnings)


@pytest.mark.slow
def test_a_home_that_cannot_hold_a_database_is_refused(sandbox, user):
    done = sandbox.run("install", env={"HOOKWATCH_HOME": "a\\b"}, check=False)
    assert (done.returncode, "backslash" in done.stderr) == (1, True)
    assert not user.path.exists()
