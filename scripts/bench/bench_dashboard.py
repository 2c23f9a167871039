"""The dashboard in a 160x48 terminal, with 50 live sessions and a large history.

python scripts/bench/bench_dashboard.py [--events N | --database FILE] [--samples N] [--idle S]
"""

import argparse
import os
import random
import select
import statistics
import sys
import termios
import threading
import time
from itertools import count
from pathlib import Path

import psutil
from history import build_history, use_history
from measuring import verdict

from tests.support.sandbox import HOOKWATCH, Sandbox
from tests.support.scripted import ScriptedSession, install

SESSIONS = 50
EVENTS_PER_S = 200
PAINTS = 7
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("painted")

Empty().run()
"""


class Screen:
    """A program's raw output. Emulating a terminal would cost more than what is measured."""

    def __init__(self, sandbox, argv):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (48, 160))
        self.started = time.perf_counter()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        self.process = sandbox.spawn(argv, env={"TERM": "xterm-256color"}, **streams)
        os.close(slave)

    def wait_for(self, text):
        """Returns when the text was written."""
        sought, seen = text.encode(), b""
        while sought not in seen:
            if not select.select([self._master], [], [], 60)[0]:
                raise SystemExit(f"{text!r} never appeared")
            seen = seen[-len(sought) :] + os.read(self._master, 1 << 16)
        return time.perf_counter()

    def drain(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self._master], [], [], left)[0]:
                os.read(self._master, 1 << 16)

    def press(self, key):
        os.write(self._master, key.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


def call(command, call_id):
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call_id}


def first_paint(sandbox, argv, text):
    with Screen(sandbox, argv) as screen:
        return screen.wait_for(text) - screen.started


def hook_to_screen(screen, session, samples):
    """From starting the shim to the call's text on the Overview."""
    for number in range(samples):
        text = f"probe-{number:05}"
        started = time.perf_counter()
        session.hook("PreToolUse", **call(text, text))
        yield screen.wait_for(text) - started
        session.hook("PostToolUse", **call("done", text))
        screen.drain(random.uniform(0.05, 0.25))


def flood(sandbox, sessions, stop):
    started = time.monotonic()
    for number in count():
        if stop.wait(max(0, started + number / EVENTS_PER_S - time.monotonic())):
            return
        session = sessions[number // 2 % len(sessions)]
        event = "PostToolUse" if number % 2 else "PreToolUse"
        fields = call(f"make part-{number // 2}", f"flood-{number // 2}")
        sandbox.spool(session.payload(event, **fields), pid=session.pid)


def key_latency(screen, sessions, samples):
    """From j or k to the newly selected session's id in the details."""
    screen.press("g")
    screen.drain(1)
    for number in range(samples):
        key, session = ("k", sessions[0]) if number % 2 else ("j", sessions[1])
        started = time.perf_counter()
        screen.press(key)
        yield screen.wait_for(session.id) - started
        screen.drain(random.uniform(0.03, 0.1))


def idle_share(screen, seconds):
    process = psutil.Process(screen.process.pid)
    screen.drain(4)
    before = sum(process.cpu_times()[:2])
    screen.drain(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds


def milliseconds(samples):
    cuts = statistics.quantiles(samples, n=20, method="inclusive")
    return cuts[9] * 1000, cuts[18] * 1000


def measure(sandbox, options):
    client = install(sandbox)
    sessions = [ScriptedSession(sandbox) for _ in range(SESSIONS)]
    for number, session in enumerate(sessions):
        session.hook("UserPromptSubmit", prompt=f"Task number {number}")
    # The first paint includes a finished session, so that it pays for rendering Markdown.
    finished = ScriptedSession(sandbox)
    finished.hook("UserPromptSubmit", prompt="Port it")
    finished.stop(False, last_assistant_message="## Done\n\n- Ported **all** of `port.py`")
    stored = client.sql("select count(*) from events").fetchone()[0]
    print(f"{len(client.status().sessions)} live sessions, {stored:,} stored events")

    empty, ours = [], []
    for _ in range(PAINTS):
        empty.append(first_paint(sandbox, [sys.executable, "-c", EMPTY_APP], "painted"))
        ours.append(first_paint(sandbox, [*HOOKWATCH, "tui"], "Task number"))
    client.mark_seen(finished.id)
    base, paint = statistics.median(empty), statistics.median(ours)
    detail = f"{paint * 1000:.0f} ms / an empty app's {base * 1000:.0f} ms"
    verdict("First paint, sessions included", detail, paint / base, at_most=2)

    with Screen(sandbox, [*HOOKWATCH, "tui"]) as screen:
        screen.wait_for("Today")
        p50, p95 = milliseconds(list(hook_to_screen(screen, sessions[0], options.samples)))
        verdict("Hook to screen", f"p50 {p50:.0f} ms, p95", p95, at_most=100, unit=" ms")

        stop = threading.Event()
        threading.Thread(target=flood, args=(sandbox, sessions, stop), daemon=True).start()
        p50, p95 = milliseconds(list(key_latency(screen, sessions, options.samples)))
        stop.set()
        print(
            f"Key to screen at {EVENTS_PER_S} events a second: p50 {p50:.0f} ms, p95 {p95:.0f} ms"
        )

        sessions[0].ask()
        share = idle_share(screen, options.idle)
        verdict("Idle CPU", "with a wait's clock running", share * 100, at_most=2, unit="%")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--database", type=Path, help="a history made by scripts/bench/history.py")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--idle", type=float, default=30, help="seconds")
    options = parser.parse_args()
    with Sandbox() as sandbox:
        if options.database:
            use_history(sandbox, options.database)
        elif options.events:
            build_history(sandbox, options.events, days=100)
        measure(sandbox, options)


if __name__ == "__main__":
    main()
