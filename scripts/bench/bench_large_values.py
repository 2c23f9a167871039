"""Memory and speed beside many screenshots.

.venv/bin/python scripts/bench/bench_large_values.py [--reads N]
"""

from __future__ import annotations

import argparse
import base64
import random
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil
from measuring import medians, verdict

from tests.daemon.support import payload
from tests.support.sandbox import Sandbox, wait_for

PNG_BYTES = 362_000
ROUNDS = 7


def call(user: Sandbox, session: str, number: int, response: object, pid: int) -> str:
    """Spool a tool call's three events, and return the id of the first."""
    fields = {"tool_name": "Read", "tool_use_id": f"t{number}", "tool_input": {"file_path": "/a"}}
    done = fields | {"tool_response": response}
    first: str = user.spool(payload("PreToolUse", session, **fields), pid=pid)
    user.spool(payload("PostToolUse", session, **done), pid=pid)
    user.spool(payload("PostToolBatch", session, tool_calls=[done]), pid=pid)
    return first


def fill(user: Sandbox, reads: int) -> str:
    """A live session of screenshots, with small sessions in its midst and after it."""
    user.start_daemon()
    pids = {name: user.fake_client().pid for name in ("shots", "small", "other")}
    event_id = call(user, "small", 0, "text", pids["small"])
    for number in range(reads):
        image = base64.b64encode(random.Random(number).randbytes(PNG_BYTES)).decode()
        call(user, "shots", number, {"type": "image", "file": {"base64": image}}, pids["shots"])
    call(user, "other", 0, "text", pids["other"])
    call(user, "small", 1, "text", pids["small"])
    wait_for(lambda: not any(user.home.spool.iterdir()), "the events to be stored", timeout=900)
    assert user.sql("select count(*) as n from events") == [{"n": 3 * reads + 9}]
    return event_id


def peak_mb(user: Sandbox, work: Callable[[], object]) -> int:
    """The most memory that the daemon, or a command, has during the work."""
    peak, done = 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        daemons: list[psutil.Process] = []
        while not done.wait(0.05):
            daemons = [daemon for daemon in daemons if daemon.is_running()] or user.daemons()
            for process in (*daemons, *psutil.Process().children()):
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        work()
    finally:
        done.set()
        sampler.join()
    return peak >> 20


def peaks(user: Sandbox, reads: int) -> tuple[dict[str, int], str]:
    ids: list[str] = []
    found = {"store": peak_mb(user, lambda: ids.append(fill(user, reads)))}
    for name, command in {
        "restart": ["status"],
        "export parquet": ["export", "out"],
        "export jsonl": ["export", "--format", "jsonl", "lines"],
        "export duckdb": ["export", "copy.duckdb"],
        "forget": ["forget", "other", "--yes"],
    }.items():
        user.run("daemon", "stop")

        def work(command: list[str] = command) -> None:
            user.run(*command, timeout=600)
            user.sql("select count(*) from sessions")

        found[name] = peak_mb(user, work)
    return found, ids[0]


def small_reads(user: Sandbox, event_id: str) -> dict[str, Callable[[], object]]:
    user.run("daemon", "restart")
    client = user.client()

    def open_session() -> None:
        for table in ("turns", "tool_calls", "permissions", "messages"):
            client.sql(f"from {table} where session_id = 'small'").fetchall()
        client.event(event_id)

    return {
        "tail --last 2": lambda: user.run("tail", "--last", "2", "--no-follow"),
        "explain": lambda: user.run("explain", event_id),
        "opening a small session": open_session,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure hookwatch beside many screenshots.")
    parser.add_argument("--reads", type=int, default=600, help="compared with a tenth as many")
    reads = parser.parse_args().reads
    with Sandbox() as empty, Sandbox() as few, Sandbox() as many:
        few_peaks, _ = peaks(few, reads // 10)
        few.run("daemon", "stop")
        many_peaks, event_id = peaks(many, reads)
        for name, peak in many_peaks.items():
            detail = f"{peak} MB / {few_peaks[name]} MB"
            verdict(f"peak memory to {name}", detail, peak / few_peaks[name], at_most=1.5)
        verdict("peak memory", "highest", max(many_peaks.values()), at_most=600, unit=" MB")
        alone = small_reads(empty, fill(empty, 0))
        for name, work in small_reads(many, event_id).items():
            beside, without = medians(ROUNDS, work, alone[name])
            detail = f"{beside * 1000:.0f} ms / {without * 1000:.0f} ms"
            verdict(name, detail, beside / without, at_most=1.5)


if __name__ == "__main__":
    main()
