"""A throw-away user: an empty environment, a home of its own and a minimal PATH."""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import hookwatch
from hookwatch.events import new_event_id
from hookwatch.home.paths import Home

HOOKWATCH = [sys.executable, "-P", "-m", "hookwatch_cli"]
# Enough for hooks and tools in tests. A client installed on the machine must never be found.
PROGRAMS = (
    *("sh", "bash", "env", "cat", "sleep", "touch", "true", "false", "ls", "mkdir", "rm"),
    *("grep", "sed", "head", "tail", "wc", "tr", "uname", "dirname", "basename", "git", "ps"),
)


def wait_for(check, what="a condition", timeout=30):
    """Return the first true value of `check()`. The timeout only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Sandbox:
    def __init__(self):
        # Under pytest's folder or a Mac's TMPDIR, a socket's path would be too long for its home.
        self.root = Path(tempfile.mkdtemp(prefix="hw", dir="/tmp")).resolve()
        self.user_home = self.root / "home"
        self.claude = self.user_home / ".claude"
        self.project = self.user_home / "shop"
        self.bin = self.root / "bin"
        for folder in (self.project, self.bin, self.root / "tmp"):
            folder.mkdir(parents=True)
        for name in PROGRAMS:
            if found := shutil.which(name, path="/usr/bin:/bin"):
                (self.bin / name).symlink_to(found)
        (self.bin / "python3").symlink_to(Path(sys.executable).resolve())
        self.home = Home(self.user_home / ".local/share/hookwatch")
        self.env = {
            "HOME": str(self.user_home),
            "PATH": str(self.bin),
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        self._children = []

    def run(self, *args, check=True, env=None, **options):
        """Run the command line as this user, in their project."""
        options = {"cwd": self.project, "text": True, "timeout": 120, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [*HOOKWATCH, *map(str, args)],
            env=self.env | (env or {}),
            capture_output=True,
            **options,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def spawn(self, argv, env=None, **options):
        """Start a process that `close` will end."""
        options.setdefault("cwd", self.project)
        child = subprocess.Popen(argv, env=self.env | (env or {}), **options)
        self._children.append(child)
        return child

    def fake_client(self):
        """A process whose pid can stand for the client's."""
        return self.spawn(["sleep", "3600"])

    def start_daemon(self):
        self.run("daemon", "start")
        return self.client()

    def client(self):
        """It never starts a daemon, which would inherit the test's own environment."""
        return hookwatch.connect(home=self.home.root, start=False)

    def sql(self, query):
        return json.loads(self.run("sql", "--format", "json", query).stdout)

    def write_config(self, text):
        self.home.create()
        self.home.config.write_text(text)

    def spool(self, payload, *, pid=None, time_ns=None, env=None, notify=True):
        """Leave an event as the shim would, with a time and pid of the test's choosing."""
        self.home.create()
        event_id = new_event_id(time_ns or time.time_ns())
        header = {
            "v": 1,
            "id": event_id,
            "host": socket.gethostname(),
            "pid": pid,
            "env": env or {},
        }
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        draft = self.home.spool / f"{event_id}.tmp"
        draft.write_bytes(json.dumps(header).encode() + b"\n" + body)
        draft.rename(self.home.spool / event_id)
        if notify:
            with socket.socket(socket.AF_UNIX) as peer, suppress(OSError):
                peer.connect(str(self.home.socket))
                peer.sendall(f"POST /v1/events/{event_id} HTTP/1.0\r\n\r\n".encode())
        return event_id

    def daemons(self):
        """Daemons whose home lies in this sandbox, so ones that this test caused."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if "hookwatch_daemon" in process.cmdline() and any(
                    argument.startswith(f"{self.root}/") for argument in process.cmdline()
                ):
                    found.append(process)
        return found

    def close(self):
        for child in self._children:
            child.kill()
            child.wait()
            for pipe in (child.stdin, child.stdout, child.stderr):
                if pipe:
                    with suppress(OSError):
                        pipe.close()
        while daemons := self.daemons():
            for process in daemons:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.01)
        shutil.rmtree(self.root, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
