"""The command itself, in a terminal."""

import os
import signal

from hookwatch.launch import daemon_pid
from tests.support.mock_api import bash
from tests.support.real_client import PERMISSION_DIALOG, RealClient
from tests.support.sandbox import HOOKWATCH, wait_for
from tests.support.terminal import Terminal


def test_without_a_terminal_it_says_so(sandbox):
    for arguments in ((), ("tui",)):
        done = sandbox.run(*arguments, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        assert "the dashboard needs a terminal" in done.stderr


def test_a_real_session_appears_live_and_is_answered(sandbox, client):
    made = sandbox.project / "made"
    with (
        Terminal(sandbox, [*HOOKWATCH, "tui"]) as screen,
        RealClient(sandbox, bash("touch made")) as claude,
    ):
        screen.wait_for("No live sessions")
        terminal = claude.open()
        screen.wait_for("○ idle")
        terminal.submit("Make a file")
        terminal.wait_for(PERMISSION_DIALOG)
        screen.wait_for("answer here")
        screen.type("g")
        screen.wait_for("$ touch made")

        def allowed():
            # A key that comes too soon is refused, so press as a person would, with pauses.
            screen.type("a")
            try:
                return wait_for(made.exists, timeout=3)
            except AssertionError:
                return False

        screen.wait_until(allowed, "the command to run")
        screen.wait_for("✓ done")
        terminal.quit()
        screen.wait_for("No live sessions")
        screen.type("q")
        assert screen.wait_exit() == 0
    assert sandbox.sql("select prompt from turns") == [{"prompt": "Make a file"}]


def test_a_frozen_daemon_does_not_keep_it_from_quitting(sandbox, client):
    with Terminal(sandbox, HOOKWATCH) as screen:
        screen.wait_for("daemon ok")
        os.kill(daemon_pid(sandbox.home), signal.SIGSTOP)
        screen.type("5")
        screen.wait_for("Loading")
        screen.type("q")
        assert screen.wait_exit() == 0
