"""Any program in a pseudo-terminal, with its screen as text.

with Terminal(sandbox, [*HOOKWATCH, "tui"]) as terminal:
    terminal.wait_for("Sessions")
    terminal.press("down", "enter")
    terminal.type("q")
    assert terminal.wait_exit() == 0
"""

import os
import re
import signal
import sys
import termios
import threading
from contextlib import suppress

import psutil
import pyte

from tests.support.sandbox import wait_for

KEYS = {
    "enter": "\r",
    "escape": "\x1b",
    "tab": "\t",
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "ctrl+c": "\x03",
    "ctrl+d": "\x04",
}
# Popen can start a session but can't give it a controlling terminal, which Ctrl-C needs.
_ON_TERMINAL = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
# Keyboard-protocol and version queries, which pyte would draw or take for text styles.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[(?:[<>=][\d;]*[a-zA-Z]|\?u|\?[\d;]*(?:\$p|[nm]))")
_UNFINISHED = re.compile(rb"\x1b(?:\[[\d;<>=?$]*)?\Z")


def spawn_on_terminal(sandbox, argv, env=None, cwd=None, size=(40, 120)):
    """The terminal's other end, and the process."""
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, size)
    process = sandbox.spawn(
        [sys.executable, "-ISc", _ON_TERMINAL, *map(str, argv)],
        env={"TERM": "xterm-256color", **(env or {})},
        cwd=cwd or sandbox.project,
        stdin=slave,
    )
    os.close(slave)
    return master, process


class Terminal:
    def __init__(self, sandbox, argv, *, env=None, cwd=None, columns=120, rows=40):
        self.output = bytearray()  # every byte that the program wrote
        self._screen = pyte.Screen(columns, rows)
        self._lock = threading.Lock()
        self._master, self.process = spawn_on_terminal(sandbox, argv, env, cwd, (rows, columns))
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def text(self):
        with self._lock:
            return "\n".join(line.rstrip() for line in self._screen.display)

    def wait_for(self, text, timeout=60):
        self.wait_until(lambda: text in self.text, repr(text), timeout)

    def wait_gone(self, text, timeout=60):
        self.wait_until(lambda: text not in self.text, f"{text!r} to go", timeout)

    def wait_until(self, check, what="a condition", timeout=60):
        """Like `sandbox.wait_for`, but a failure shows the screen."""
        try:
            return wait_for(check, what, timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen:\n{self.text.rstrip()}") from None

    def wait_exit(self, timeout=60):
        self.wait_until(lambda: self.process.poll() is not None, "the program to exit", timeout)
        self._reader.join(2)
        return self.process.returncode

    def type(self, text):
        os.write(self._master, text.encode())

    def press(self, *keys):
        for key in keys:
            self.type(KEYS[key])

    def resize(self, columns, rows):
        with self._lock:
            self._screen.resize(rows, columns)
        termios.tcsetwinsize(self._master, (rows, columns))

    def close(self):
        if self._master is None:
            return
        kill_tree(self.process)
        self._reader.join(2)
        os.close(self._master)
        self._master = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _read(self):
        stream = pyte.ByteStream(self._screen)
        held = b""
        # Linux ends a pseudo-terminal with EIO, macOS with an empty read.
        with suppress(OSError):
            while data := os.read(self._master, 65536):
                self.output += data
                data = held + data
                tail = _UNFINISHED.search(data)
                data, held = (data[: tail.start()], tail[0]) if tail else (data, b"")
                with self._lock:
                    stream.feed(_UNKNOWN_TO_PYTE.sub(b"", data))


def kill_tree(child):
    """End a child of ours together with the hooks and tools that it still runs."""
    if child.poll() is not None:
        return
    descendants = psutil.Process(child.pid).children(recursive=True)
    child.kill()
    child.wait()
    for process in descendants:
        with suppress(psutil.Error):
            process.send_signal(signal.SIGKILL)
