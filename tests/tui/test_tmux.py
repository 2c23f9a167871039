"""tmux habits: visits, jumps, popups, new windows, and alerts for a pane that is in front."""

import json
import shlex
import time
from dataclasses import replace

import pytest

from hookwatch import HookwatchError
from hookwatch.tmux.jump import jump_to
from tests.support.sandbox import HOOKWATCH, wait_for
from tests.support.scripted import ScriptedSession, install
from tests.support.tmux import Tmux

pytestmark = pytest.mark.slow


@pytest.fixture
def tmux(sandbox):
    return Tmux(sandbox)


def program(sandbox, name, script):
    (sandbox.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (sandbox.bin / name).chmod(0o755)


def finished(sandbox, env):
    session = ScriptedSession(sandbox, env)
    session.hook("UserPromptSubmit", prompt="Go")
    session.stop(False)
    return session


def unseen(client):
    return {row.tmux_pane for row in client.status().sessions if row.unseen}


def test_a_visit_marks_a_session_seen_but_being_left_in_front_does_not(sandbox, tmux, client):
    behind, never = tmux.window(), tmux.window()
    with tmux.attach() as terminal:
        for pane in ("%0", behind, never):
            finished(sandbox, tmux.env(pane))
        time.sleep(2.5)  # Only a poll that finds nothing can show that nothing is marked.
        assert unseen(client) == {"%0", behind, never}
        terminal.type("x")
        wait_for(lambda: unseen(client) == {behind, never}, "typing to count")
        tmux("select-window", "-t", behind)
        wait_for(lambda: unseen(client) == {never}, "the switch to count")


def test_only_the_desktop_and_the_bell_skip_the_pane_that_is_typed_in(sandbox, tmux):
    desktop, command = sandbox.root / "desktop", sandbox.root / "command"
    for name in ("notify-send", "osascript"):
        program(sandbox, name, f'echo "$*" >>{desktop}')
    settings = f'desktop = true\nbell = true\nprompt_after_s = 0\ncommand = "cat >>{command}"'
    sandbox.write_config(f"[alerts]\n{settings}")
    install(sandbox)
    behind = tmux.window()
    with tmux.attach() as terminal:
        terminal.type("typing")
        terminal.wait_for("typing")
        ScriptedSession(sandbox, tmux.env("%0")).ask(tool_input={"command": "in front"})
        wait_for(lambda: command.exists() and "in front" in command.read_text())
        session = ScriptedSession(sandbox, tmux.env(behind))
        session.write(type="user", gitBranch="fix-cart", message={"content": "Go"})
        session.ask(tool_input={"command": "behind"})
        wait_for(lambda: tmux.show("window_bell_flag", behind) == "1", "the bell")
        wait_for(lambda: desktop.exists() and "behind" in desktop.read_text())
        wait_for(lambda: b"\a" in terminal.output)
        assert terminal.output.count(b"\a") == 1
    assert "in front" not in desktop.read_text()
    assert "shop@fix-cart needs permission" in desktop.read_text()
    wait_for(lambda: command.read_text().count("\n") == 2)
    assert json.loads(command.read_text().splitlines()[1])["branch"] == "fix-cart"


def test_jump_goes_to_the_longest_wait_and_then_to_what_has_finished(sandbox, tmux, client):
    done, older, newer = tmux.window(), tmux.window(), tmux.window()
    with tmux.attach() as terminal:

        def press_jump():
            terminal.type("\x02j")

        tmux("bind", "j", "run-shell", shlex.join([*HOOKWATCH, "jump"]))
        press_jump()
        terminal.wait_for("No session is waiting for you.")
        finished(sandbox, tmux.env(done))
        ScriptedSession(sandbox).ask()
        waiting = {pane: ScriptedSession(sandbox, tmux.env(pane)) for pane in (older, newer)}
        for session in waiting.values():
            session.ask()
        for pane in (older, newer, done):
            press_jump()
            wait_for(lambda pane=pane: tmux.show("pane_id") == pane, f"pane {pane}")
            if pane in waiting:
                waiting[pane].hook("SessionEnd", reason="other")
        wait_for(lambda: not unseen(client))


def test_in_a_popup_a_jump_closes_the_dashboard(sandbox, tmux, client):
    pane = tmux.window("echo the session; cat")
    finished(sandbox, tmux.env(pane))
    with tmux.attach() as terminal:
        tmux("bind", "h", "display-popup", "-E", "-w90%", "-h90%", shlex.join(HOOKWATCH))
        terminal.type("\x02h")
        terminal.wait_for("t tmux")
        terminal.type("t")
        terminal.wait_for("the session")
        terminal.wait_gone("Overview")
    assert unseen(client) == set()


def test_a_session_is_resumed_or_attached_once_in_a_new_window_in_its_folder(
    sandbox, tmux, client, monkeypatch
):
    folder, log = sandbox.user_home / "a #(touch x) #{pid} $HOME;", sandbox.root / "log"
    folder.mkdir()
    program(sandbox, "claude", f'echo "$PWD $*" >>{log}; cat')
    finished(sandbox, tmux.env("%0"))
    live = replace(client.status().sessions[0], start_folder=str(folder))
    ended = replace(live, state="ended")
    with pytest.raises(HookwatchError, match=r"needs tmux\. Run this: cd .* claude --resume"):
        jump_to(ended, local=True)
    monkeypatch.setenv("TMUX", tmux.env("%0")["TMUX"])
    for change, why in (({"start_folder": "/gone"}, "is gone"), ({"session_id": "-p"}, "how to")):
        with pytest.raises(HookwatchError, match=why):
            jump_to(replace(ended, **change), local=True)

    background = replace(live, session_id="job", background=True, attach_command="claude attach 7")
    # Codex's ids start with the time, so those of one day start alike.
    alike = replace(ended, session_id=f"{live.session_id[:8]}-other")
    for session, windows in ((ended, "2"), (ended, "2"), (background, "3"), (alike, "4")):
        jump_to(session, local=True)
        assert tmux.show("session_windows") == windows
    expected = {f"{folder} --resume {one.session_id}" for one in (ended, alike)}
    expected.add(f"{folder} attach 7")
    wait_for(lambda: log.exists() and set(log.read_text().splitlines()) == expected)
