"""A day at the desk: real clients in three worktrees, and the dashboard, all in one tmux."""

import json
import subprocess
import time

import pytest

from hookwatch_tui import keyboard
from tests.mod.conftest import install
from tests.support.mock_api import Lane, bash, call, say
from tests.support.real_client import CLAUDE, MODEL, RealClient
from tests.support.sandbox import HOOKWATCH, wait_for
from tests.support.tmux import Tmux

pytestmark = pytest.mark.real_client


def make_worktrees(sandbox, *branches):
    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=sandbox.project, env=sandbox.env, check=True)

    (sandbox.user_home / ".gitconfig").write_text(
        "[user]\nname = test\nemail = test@example.com\n[core]\npager = cat\n"
    )
    (sandbox.project / "cart.py").write_text("total = 1\n")
    git("init", "-qb", "main")
    git("add", ".")
    git("commit", "-qm", "Start")
    folders = {branch: sandbox.user_home / f"tree{n}" for n, branch in enumerate(branches)}
    for branch, folder in folders.items():
        git("worktree", "add", "-qb", branch, folder)
    trusted = {
        str(f): {"hasTrustDialogAccepted": True} for f in [sandbox.project, *folders.values()]
    }
    state = {"hasCompletedOnboarding": True, "theme": "dark", "projects": trusted}
    (sandbox.user_home / ".claude.json").write_text(json.dumps(state))
    return folders


def test_notice_read_review_reply_approve_and_resume_without_leaving_the_dashboard(sandbox):
    folders = make_worktrees(sandbox, "cart", "gifts", "search")
    file = str(folders["cart"] / "cart.py")
    edit = call("Edit", file_path=file, old_string="= 1", new_string="= 2")
    commit = bash("git commit -qam Round")
    lanes = {
        "cart": [call("Read", file_path=file), edit, say("It **rounds** now. Commit?"), commit],
        "gifts": [bash("git commit -q --allow-empty -m Gifts")],
        "search": [say("Search is fine.")],
    }
    install(sandbox, control=True)
    (sandbox.bin / "claude").symlink_to(CLAUDE)
    with RealClient(sandbox, **{b: Lane(r, first=f"Do {b}") for b, r in lanes.items()}) as claude:
        tmux, client = Tmux(sandbox, claude.env), sandbox.start_daemon()
        with tmux.attach(columns=100, rows=32) as screen:

            def press(key, then):
                time.sleep(keyboard.REPEAT_DELAY_S)  # As a person does, who reads before pressing.
                screen.type(key)
                screen.wait_for(then)

            def select(*texts):
                def selected():
                    rows = (line for line in screen.text.splitlines() if line.startswith("▌"))
                    return any(all(text in row for text in texts) for row in rows)

                screen.wait_until(lambda: all(text in screen.text for text in texts), texts)
                press(f"/{texts[0].partition('@')[2]}\r", texts[0])
                screen.type("g")
                screen.wait_until(selected, f"the row of {texts}")

            panes = {}
            for branch, mode in (
                ("cart", "acceptEdits"),
                ("gifts", "default"),
                ("search", "default"),
            ):
                argv = ["claude", "--model", MODEL, "--permission-mode", mode, f"Do {branch}"]
                panes[branch] = tmux.window("-c", folders[branch], *argv)
            desk = tmux.window(*HOOKWATCH)
            tmux("select-window", "-t", desk)

            select("shop@gifts", "answer here")
            screen.wait_for("$ git commit -q --allow-empty")
            press("a", "Allowed Bash")
            press("\x1b", "shop@search")

            select("shop@cart", "It rounds now. Commit?")
            press("v", "1 + total = 2")
            assert "+1 -1  cart.py" in screen.text
            press("D", "Press Enter to return")
            assert "+total = 2" in screen.text
            press("\r", "p reply")
            wait_for(lambda: len(client.status().reachable) == 3, "the mods")
            press("p", "next prompt")
            press("Yes, commit it\r", "Delivered to shop@cart")
            screen.wait_for("$ git commit -qam Round")
            press("a", "esc close")
            screen.wait_for("a allow")
            press("a", "Allowed Bash")
            log = ["git", "log", "--format=%s", "-1", "cart"]
            options = {"cwd": sandbox.project, "env": sandbox.env}
            wait_for(lambda: subprocess.check_output(log, **options) == b"Round\n", "the commit")
            assert tmux.show("pane_id") == desk

            tmux("kill-pane", "-t", panes["search"])
            wait_for(lambda: len(client.status().sessions) == 2, "the session to end")
            press("5", "Cost by day")
            select("shop@search", "ended")
            press("t", "❯ Do search")
            screen.wait_for("Search is fine.")
            assert tmux.show("pane_current_path") == str(folders["search"])
            wait_for(lambda: len(client.status().sessions) == 3, "the session to be resumed")
            tmux("kill-server")
    assert sandbox.sql("select path, added, removed from file_changes") == [
        {"path": file, "added": 1, "removed": 1}
    ]
