"""The command itself, in a terminal."""

import os
import select
import signal

import pytest

from hookwatch.home.launch import daemon_pid
from tests.support.mock_api import bash
from tests.support.real_client import PERMISSION_DIALOG, RealClient
from tests.support.sandbox import HOOKWATCH, wait_for
from tests.support.terminal import Terminal, spawn_on_terminal

pytestmark = pytest.mark.slow


def test_without_a_terminal_it_says_so(sandbox):
    for arguments in ((), ("tui",)):
        done = sandbox.run(*arguments, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        assert "the dashboard needs a terminal" in done.stderr


@pytest.mark.real_client
@pytest.mark.smoke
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


def test_a_frozen_daemon_is_named_and_does_not_keep_it_from_quitting(sandbox, client):
    with Terminal(sandbox, HOOKWATCH) as screen:
        screen.wait_for("daemon ok")
        os.kill(daemon_pid(sandbox.home), signal.SIGSTOP)
        screen.type("5")
        screen.wait_for("does not answer")
        screen.type("q")
        assert screen.wait_exit() == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_gives_the_terminal_back(sandbox, client, ending):
    with Terminal(sandbox, HOOKWATCH) as screen:
        screen.wait_for("daemon ok")
        screen.process.send_signal(ending)
        assert screen.wait_exit() == 128 + ending
        assert screen.output.rfind(b"\x1b[?1049l") > screen.output.rfind(b"\x1b[?1049h")


def close_once_drawn(master):
    seen = b""
    while b"daemon ok" not in seen:
        assert select.select([master], [], [], 60)[0]
        seen += os.read(master, 65536)
    os.close(master)


def test_it_ends_when_its_terminal_is_closed(sandbox, client):
    master, process = spawn_on_terminal(sandbox, HOOKWATCH)
    close_once_drawn(master)
    assert process.wait(60) != 0


def test_it_ends_when_its_terminal_is_closed_and_no_signal_says_so(sandbox, client):
    """The kernel signals only the session's leader, which may be a wrapper that ignores it."""
    master, slave = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    process = sandbox.spawn(HOOKWATCH, env={"TERM": "xterm"}, start_new_session=True, **streams)
    os.close(slave)
    close_once_drawn(master)
    assert process.wait(20) != 0
