"""A tmux server of a test's own, on a socket in its sandbox."""

import subprocess

from tests.support.programs import require
from tests.support.sandbox import wait_for
from tests.support.scripted import INTERACTIVE
from tests.support.terminal import Terminal


class Tmux:
    """It starts with one window, whose pane is %0, and ends with the sandbox."""

    def __init__(self, sandbox, env=None):
        self._sandbox = sandbox
        self.socket = sandbox.root / "tmux"
        (sandbox.bin / "tmux").symlink_to(require("tmux"))
        server = ["tmux", "-D", "-f", "/dev/null", "-S", self.socket]
        sandbox.spawn(server, env={"SHELL": "/bin/sh", **(env or {})}, stdin=subprocess.DEVNULL)
        wait_for(self.socket.exists)
        self("new-session", "-d", "-s", "main", "cat", ";", "set", "-s", "escape-time", "0")

    def __call__(self, *arguments):
        command = ["tmux", "-S", self.socket, *arguments]
        options = {"env": self._sandbox.env, "cwd": self._sandbox.project, "text": True}
        return subprocess.check_output(command, **options).strip()

    def window(self, *arguments):
        """Open one behind the others, and return its pane."""
        return self("new-window", "-dP", "-F", "#{pane_id}", *(arguments or ["cat"]))

    def env(self, pane):
        """The variables of an interactive session in this pane."""
        return {**INTERACTIVE, "TMUX": f"{self.socket},1,0", "TMUX_PANE": pane}

    def show(self, variable, target="main:"):
        return self("display", "-p", "-t", target, f"#{{{variable}}}")

    def attach(self, **size):
        terminal = Terminal(self._sandbox, ["tmux", "-S", self.socket, "attach"], **size)
        wait_for(lambda: self("list-clients"), "a terminal to attach")
        return terminal
