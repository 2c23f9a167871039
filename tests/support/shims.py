"""The shim's builds, and a scripted stand-in for the daemon's socket."""

import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hookwatch.events import EVENT_ID
from hookwatch.home.paths import check_socket_folder
from hookwatch.home.upgrade import record_build
from hookwatch_shims.installer.program import PACKAGE, python_shim

BUILDS = ("c", "sanitized", "python")
CASES = Path(__file__).parent.parent / "data" / "cases"
# Read on import, before a test's sandbox replaces the environment.
TOOL_PATH = os.environ.get("PATH", os.defpath)
COMPILER = shutil.which("cc")
FLAGS = {
    "c": ["-O2", "-Wall", "-Wextra", "-Werror=implicit-function-declaration"],
    "sanitized": ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
}
OK = b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"


def build(name, folder, source="shim.c"):
    """The program's bytes, or None without a compiler or its sanitizers."""
    if name == "python":
        return python_shim()
    if COMPILER is None:
        return None
    (folder / "empty.c").write_text("int main(void) { return 0; }\n")

    def compile_(source):
        command = [COMPILER, "-std=c11", *FLAGS[name], "-o", folder / name, source]
        return subprocess.run(command, env={"PATH": TOOL_PATH}, capture_output=True, text=True)

    if compile_(folder / "empty.c").returncode or subprocess.run([folder / name]).returncode:
        return None
    built = compile_(PACKAGE / source)
    assert built.returncode == 0, built.stderr
    return (folder / name).read_bytes()


def payload(event="PreToolUse", **fields):
    return json.dumps({"session_id": "s1", "hook_event_name": event, **fields}).encode()


@dataclass
class Spooled:
    header: dict
    stdin: bytes
    content: bytes

    @classmethod
    def parse(cls, content):
        head, _, stdin = content.partition(b"\n")
        return cls(json.loads(head.decode(errors="replace")), stdin, content)


class Shim:
    """A build in a home. It is run bare: the installed command would hide its faults."""

    def __init__(self, sandbox, kind, program, home=None):
        self.sandbox = sandbox
        self.kind = kind
        self.program = program
        self.home = home or sandbox.home
        self.home.create()
        self.home.shim.parent.mkdir(exist_ok=True)
        self.home.shim.write_bytes(program)
        self.home.shim.chmod(0o700)
        # Or a starting daemon would put the packaged shim in its place.
        record_build(self.home)

    def start(self, *args, env=None, prefix=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*prefix, self.home.shim, *map(str, args)]
        return self.sandbox.spawn(command, env=env, **{"cwd": "/", **pipes, **options})

    def ask(self, stdin, *args, **options):
        """Run it to its end, and return its stdout."""
        child = self.start(*args, **options)
        stdout, stderr = child.communicate(stdin, timeout=60)
        assert (child.returncode, stderr) == (0, b"")
        return stdout

    def fire(self, stdin, *args, **options):
        assert self.ask(stdin, *args, **options) == b""

    def ends_silently(self, child):
        """Wait for it without closing its stdin."""
        assert child.wait(timeout=60) == 0
        assert child.stdout.read() + child.stderr.read() == b""

    def spooled(self):
        files = sorted(self.home.spool.iterdir())
        assert all(EVENT_ID.fullmatch(file.name) for file in files), files
        return [Spooled.parse(file.read_bytes()) for file in files]

    def refusals(self):
        return self.home.refusals.stat().st_size if self.home.refusals.exists() else 0


def listen(home, backlog=128):
    """A socket that is never read stands for a frozen daemon, and a closed one for a killed one."""
    home.create()
    check_socket_folder(home)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(home.socket))
    listener.listen(backlog)
    return listener


class FakeDaemon:
    """Keeps each request as (route, body), and lets `respond(connection)` answer it."""

    def __init__(self, home, respond=lambda peer: None):
        self.requests = []
        self.respond = respond
        self._home = home
        self._listener = listen(home)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        while True:
            peer = self._listener.accept()[0]
            with peer, peer.makefile("rb") as stream:
                if not (first := stream.readline()):
                    return
                method, route, version = first.decode().split()
                assert (method, version) == ("POST", "HTTP/1.0")
                headers = dict(line.split(b": ") for line in iter(stream.readline, b"\r\n"))
                self.requests.append((route, stream.read(int(headers.get(b"Content-Length", 0)))))
                with suppress(OSError):
                    self.respond(peer)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Connections are served in order, so `requests` is complete after this empty one."""
        with socket.socket(socket.AF_UNIX) as last:
            last.connect(str(self._home.socket))
        self._thread.join(60)
        self._listener.close()
        self._home.socket.unlink()
