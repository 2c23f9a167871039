"""What the installed hook command costs: against /bin/true, and for a tool call in the real client.

.venv/bin/python scripts/bench/bench_shim.py [--runs N] [--tool-calls N] [--python]
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import shutil
import signal
import socket
import sys
import time
from statistics import median

from measuring import verdict

from hookwatch_shims import installer
from hookwatch_shims.installer.program import python_shim
from tests.support.mock_api import call
from tests.support.real_client import CLIENT_VERSION, RealClient
from tests.support.sandbox import Sandbox

TARGET_ALONE = 1.5
TARGET_IN_CLIENT = 1.05
CLIENT_ROUNDS = 5
STOPS = 5
STOP = b'{"session_id": "bench", "hook_event_name": "Stop"}'
TRUE = shutil.which("true", path="/bin:/usr/bin") or "true"


def tool_event(number: int) -> bytes:
    """About 1 KB."""
    event = {
        "session_id": "bench",
        "cwd": "/home/dev/shop",
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_use_id": f"toolu_{number}",
        "tool_input": {"command": "make test"},
        "tool_response": {"stdout": "ok 12 tests\n" * 64},
    }
    return json.dumps(event).encode()


def time_hook(command: str, stdin: bytes, env: dict[str, str]) -> float:
    """Milliseconds for `sh -c command`, with a socket for stdin as the client gives it."""
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(stdin)
    with theirs:
        redirect = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
        started = time.perf_counter()
        os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", command], env, file_actions=redirect), 0)
        return (time.perf_counter() - started) * 1000


def compare_with_true(sandbox: Sandbox, runs: int) -> None:
    command = installer.hook_command(sandbox.home)
    commands = [command, command.replace(str(sandbox.home.shim), TRUE)]
    # Given one argument, GNU true loads the locale. That would flatter the shim, so there is none.
    env = sandbox.env | {"LANG": "C", "CLAUDE_PROJECT_DIR": "/home/dev/shop", "TMUX_PANE": "%1"}
    numbers = itertools.count()

    def measure(state: str) -> None:
        times: dict[str, list[float]] = {name: [] for name in commands}
        for run in range(runs):
            # Taking turns to go first shares out whatever the daemon does after an event.
            for name in commands[:: 1 if run % 2 else -1]:
                times[name].append(time_hook(name, tool_event(next(numbers)), env))
        shim, true = (median(times[name]) for name in commands)
        detail = f"{shim:.2f} ms / {true:.2f} ms for {TRUE}"
        verdict(f"daemon {state}", detail, shim / true, at_most=TARGET_ALONE)

    daemon = sandbox.start_daemon().health().pid
    measure("up")
    os.kill(daemon, signal.SIGSTOP)
    measure("frozen")
    sandbox.home.control_switch.touch()
    slowest = max(time_hook(command, STOP, env) for _ in range(STOPS))
    verdict("a Stop under control, frozen", "slowest", slowest, at_most=250, unit=" ms")
    sandbox.home.control_switch.unlink()
    sandbox.run("daemon", "stop")
    measure("down")
    stored = sandbox.sql("select count(*) as n from events")[0]["n"]
    print(f"stored {stored} of {3 * runs + STOPS} events")
    if stored != 3 * runs + STOPS:
        sys.exit("events were lost, so the times above mean nothing")


def compare_in_client(sandbox: Sandbox, tool_calls: int) -> None:
    settings = sandbox.claude / "settings.json"
    installed = settings.read_text()
    variants = {
        "no hooks": "{}",
        f"{TRUE} hooks": installed.replace(str(sandbox.home.shim), TRUE),
        "hookwatch": installed,
    }
    gaps: dict[str, list[float]] = {name: [] for name in variants}
    for _, (name, text) in itertools.product(range(CLIENT_ROUNDS), variants.items()):
        settings.write_text(text)
        gaps[name] += time_tool_calls(sandbox, tool_calls)
    bare = median(gaps["no hooks"])
    for name, times in gaps.items():
        cost = median(times)
        print(f"tool call, {name:16} {cost:6.1f} ms: {cost / bare:.2f}x, {cost - bare:+.1f} ms")
    shim, true = median(gaps["hookwatch"]), median(gaps[f"{TRUE} hooks"])
    detail = f"{shim:.1f} ms / {true:.1f} ms with {TRUE} as the hook"
    verdict("a tool call in Claude Code", detail, shim / true, at_most=TARGET_IN_CLIENT)


def time_tool_calls(sandbox: Sandbox, tool_calls: int) -> list[float]:
    """Milliseconds from each request to the next, with one Read between them."""
    files = [sandbox.project / f"{number}.txt" for number in range(tool_calls)]
    for file in files:
        file.write_text("one line\n")
    with RealClient(sandbox, *(call("Read", file_path=str(file)) for file in files)) as claude:
        claude.run("Go")
        times = [request.time_ns for request in claude.api.requests if request.lane == "main"]
    return [(later - earlier) / 1e6 for earlier, later in itertools.pairwise(times)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the installed hook command.")
    parser.add_argument("--runs", type=int, default=1000, help="for each state of the daemon")
    parser.add_argument("--tool-calls", type=int, default=30, help="for each run of the client")
    parser.add_argument("--python", action="store_true", help="measure the Python shim")
    arguments = parser.parse_args()
    with Sandbox() as sandbox:
        sandbox.run("install", "--client-version", CLIENT_VERSION)
        if arguments.python:
            sandbox.home.shim.write_bytes(python_shim())
        print(f"{installer.shim_state(sandbox.home).kind} shim, medians")
        if arguments.runs:
            compare_with_true(sandbox, arguments.runs)
        if arguments.tool_calls:
            compare_in_client(sandbox, arguments.tool_calls)


if __name__ == "__main__":
    main()
