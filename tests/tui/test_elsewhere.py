"""tmux, and a daemon that may be on another machine."""

from dataclasses import replace

import pytest

import hookwatch
from hookwatch.home.launch import daemon_pid
from hookwatch.tmux.jump import jump_to
from tests.support.scripted import ScriptedSession
from tests.support.tmux import Tmux
from tests.tui.driver import dashboard, printed_by

pytestmark = pytest.mark.slow


async def test_one_key_brings_the_pane_to_the_front(sandbox, client):
    tmux = Tmux(sandbox)
    ScriptedSession(sandbox, tmux.env(tmux.window())).hook("UserPromptSubmit", prompt="Go")
    (session,) = client.status().sessions
    remote = replace(session, host="build-server", machine_id="another")
    for other, local, why in (
        (remote, True, "runs on build-server, in tmux pane %1"),
        (session, False, "in tmux pane %1"),
        (replace(session, tmux_pane="%1;kill-server"), True, "does not run in tmux"),
    ):
        with pytest.raises(hookwatch.HookwatchError, match=why):
            jump_to(other, local=local)
    assert tmux.show("pane_id") == "%0"
    async with dashboard(sandbox) as user:
        await user.sees("t tmux")
        await user.press("t")
        await user.sees("Pane %1 is now in front")
    assert tmux.show("pane_id") == "%1"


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


async def test_copying_claims_only_what_is_known(sandbox, session, monkeypatch):
    copied = sandbox.root / "copied"
    monkeypatch.setenv("DISPLAY", "none")
    async with dashboard(sandbox) as user:
        await user.sees("● working")
        for script, notice in (("exit 1", "! Asked the terminal"), (f"cat >{copied}", "✓ Copied")):
            for name in ("xclip", "pbcopy"):
                (sandbox.bin / name).write_text(f"#!/bin/sh\n{script}")
                (sandbox.bin / name).chmod(0o755)
            await user.press("c")
            await user.sees(notice)
    assert copied.read_text() == f"cd {sandbox.project} && claude --resume {session.id}"
