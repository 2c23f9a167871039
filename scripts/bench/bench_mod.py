"""What the mod costs a tool call in the real client, and how exactly it times a hook.

.venv/bin/python scripts/bench/bench_mod.py [--rounds N] [--tool-calls N]
"""

from __future__ import annotations

import argparse
import subprocess
from statistics import median

from bench_shim import time_tool_calls
from measuring import verdict

from tests.support.mock_api import call
from tests.support.real_client import CLAUDE, CLIENT_VERSION, RealClient
from tests.support.sandbox import Sandbox

# For each number of the user's own hooks on a tool call, how many times as long it may take.
TARGETS = {3: 1.5, 0: 1.2}
EVENTS = ("PreToolUse", "PostToolUse", "PostToolBatch")
TARGET_ERROR_MS = 20
# What Claude Code charges any mod for being told of the same events.
EMPTY_MOD = """export const register = on => {
  on('classic.*', ($, e, next) => next(e))
  on('telemetry.log', { to: 'collector', event: 'hook_execution_complete' }, ($, e, next) =>
    next(e))
}"""
# It prints when it began and ended.
TIMED_HOOK = "bash -c 'start=$EPOCHREALTIME; sleep 0.1; echo $start $EPOCHREALTIME'"


def prepare(sandbox: Sandbox, flag: str, commands: dict[str, str]) -> None:
    sandbox.run("install", flag, "--client-version", CLIENT_VERSION)
    sandbox.start_daemon()
    with RealClient(sandbox) as claude:
        for event, command in commands.items():
            claude.add_hook(event, command)


def compare(hooks: int, rounds: int, tool_calls: int) -> None:
    commands = dict.fromkeys(EVENTS[:hooks], "cat >/dev/null")
    with Sandbox() as plain, Sandbox() as modded, Sandbox() as empty:
        prepare(plain, "--no-mod", commands)
        prepare(modded, "--mod", commands)
        prepare(empty, "--mod", commands)
        mod = empty.claude / "skills/hookwatch"
        (mod / "hooks/register.ts").write_text(EMPTY_MOD)
        # A mod that is rejected would cost nothing.
        with RealClient(empty) as claude:
            subprocess.check_output([CLAUDE, "plugin", "validate", mod], env=empty.env | claude.env)
        times: dict[Sandbox, list[float]] = {plain: [], modded: [], empty: []}
        for _ in range(rounds):
            for sandbox, gaps in times.items():
                gaps += time_tool_calls(sandbox, tool_calls)
        (traced,) = modded.sql("select count(*) as n from hook_runs where source = 'traced'")
        assert traced["n"] == hooks * rounds * tool_calls, traced
    without, with_mod = median(times[plain]), median(times[modded])
    detail = f"{with_mod:.1f} ms with the mod / {without:.1f} ms without"
    name = f"a tool call with {hooks} trivial hooks"
    verdict(name, detail, with_mod / without, at_most=TARGETS[hooks])
    print(f"  with a mod that only passes events on: {median(times[empty]) / without:.2f}x")


def check_timing(tool_calls: int) -> None:
    with Sandbox() as sandbox:
        prepare(sandbox, "--mod", {"PreToolUse": TIMED_HOOK})
        with RealClient(sandbox, *[call("Read", file_path="/dev/null")] * tool_calls) as claude:
            claude.run("Go")
        errors = []
        for run in sandbox.sql("select duration_ms, stdout from hook_runs"):
            start, end = map(float, run["stdout"].split())
            errors.append(abs(run["duration_ms"] - (end - start) * 1000))
    detail = f"median {median(errors):.1f} ms over {len(errors)} runs, worst"
    name = "a traced duration against the hook's own clock"
    verdict(name, detail, max(errors), at_most=TARGET_ERROR_MS, unit=" ms")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time tool calls with and without the mod.")
    parser.add_argument("--rounds", type=int, default=8, help="runs of the client for each case")
    parser.add_argument("--tool-calls", type=int, default=30, help="for each run of the client")
    arguments = parser.parse_args()
    for hooks in TARGETS:
        compare(hooks, arguments.rounds, arguments.tool_calls)
    check_timing(arguments.tool_calls)


if __name__ == "__main__":
    main()
