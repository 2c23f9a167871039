"""tmux, and a daemon that may be on another machine."""

import subprocess
from dataclasses import replace

import pytest

import hookwatch
from hookwatch.home.launch import daemon_pid
from hookwatch.tmux.jump import jump_to
from tests.support.programs import require
from tests.support.sandbox import wait_for
from tests.support.scripted import INTERACTIVE, ScriptedSession
from tests.tui.driver import dashboard, printed_by


@pytest.fixture
def own_tmux(sandbox):
    """A server of this test's own, with the first of its two windows in front."""
    (sandbox.bin / "tmux").symlink_to(require("tmux"))
    socket = sandbox.root / "tmux"
    sandbox.spawn(["tmux", "-D", "-f", "/dev/null", "-S", socket], stdin=subprocess.DEVNULL)
    wait_for(socket.exists)

    def run(*arguments):
        command = ["tmux", "-S", socket, *arguments]
        return subprocess.check_output(command, env=sandbox.env, text=True).strip()

    run("new-session", "-d", "cat")
    run("new-window", "-d", "cat")
    run.env = {**INTERACTIVE, "TMUX": f"{socket},1,0", "TMUX_PANE": "%1"}
    return run


async def test_one_key_brings_the_pane_to_the_front(sandbox, client, own_tmux):
    ScriptedSession(sandbox, own_tmux.env).hook("UserPromptSubmit", prompt="Go")
    (session,) = client.status().sessions
    for other, local, why in (
        (replace(session, host="build-server"), True, "runs on build-server, in tmux pane %1"),
        (session, False, "in tmux pane %1"),
        (replace(session, tmux_pane="%1;kill-server"), True, "does not run in tmux"),
    ):
        with pytest.raises(hookwatch.HookwatchError, match=why):
            jump_to(other, local=local)
    assert own_tmux("display", "-p", "#{pane_id}") == "%0"
    async with dashboard(sandbox) as user:
        await user.sees("t tmux")
        await user.press("t")
        await user.sees("Pane %1 is now in front")
    assert own_tmux("display", "-p", "#{pane_id}") == "%1"


async def test_over_a_socket_nothing_local_is_assumed(sandbox, session):
    shim, _ = session.held()
    async with dashboard(sandbox, client=hookwatch.connect(sandbox.home.socket)) as user:
        await user.reads_prompt()
        await user.press("a")
        assert await printed_by(user, shim) == {"behavior": "allow"}
        await user.press("i", "I", "4")
        await user.sees("run hookwatch doctor there")
        await user.press("3")
        await user.sees("PermissionRequest")
        await user.press("enter")
        await user.sees("run hookwatch explain there")
        await user.press("escape")

        sandbox.run("daemon", "stop")
        await user.sees("Disconnected: no daemon listens")
        await user.press("r")
        assert daemon_pid(sandbox.home) is None
        sandbox.start_daemon()
        await user.sees("daemon ok")
