"""Import and `report cost` beside ccusage, on the same generated transcripts.

It needs ccusage's program: `npm install ccusage@20.0.24`, then pass `node_modules/.bin/ccusage`.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import threading
import time
from random import Random

import orjson
import psutil
from measuring import medians, seconds, verdict

from tests.support.sandbox import HOOKWATCH, Sandbox
from tests.support.workload import Workload

KINDS = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadTokens": "cache_read_tokens",
    "cacheCreationTokens": "cache_write_tokens",
}


def write_transcripts(user, megabytes):
    """Returns the ids of the sessions that make up the newest tenth of the bytes."""
    size = lines = files = 0
    sessions = []
    random = Random(0)
    while size < megabytes * 1e6:
        start = time.time() - random.uniform(1, 29) * 86400
        session = Workload(files, start, user.claude, output_size=3000)
        steps = session.session(turns=1 + int(random.expovariate(1 / 20)))
        text = [orjson.dumps(step.value) + b"\n" for step in steps if step.kind == "line"]
        session.transcript.parent.mkdir(parents=True, exist_ok=True)
        written = session.transcript.write_bytes(b"".join(text))
        sessions.append((session.now, written, session.session_id))
        size += written
        lines, files = lines + len(text), files + 1
    print(f"{size / 1e6:.0f} MB in {files} files, {lines:,} lines of {size // lines:,} bytes")
    sessions.sort(reverse=True)
    sizes = itertools.accumulate((written for _, written, _ in sessions), initial=0)
    return [id for (_, _, id), newer in zip(sessions, sizes, strict=False) if newer < size / 10]


def time_until_stored(user, sessions):
    """Start an import in a new home, and time how long it takes until SQL has these sessions."""
    client = user.start_daemon()
    listed = ", ".join(f"'{session}'" for session in sessions)
    query = f"select count(*) from sessions where session_id in ({listed})"
    start = time.perf_counter()
    importing = user.spawn([*HOOKWATCH, "import"], stderr=subprocess.DEVNULL)
    while next(iter(client.sql(query)))[0] < len(sessions):
        time.sleep(0.1)
    took = time.perf_counter() - start
    importing.kill()
    user.run("daemon", "stop")
    shutil.rmtree(user.home.root)
    return took


def watch_import(user, stop, memory, delays):
    """The daemon's memory, and how long a live event takes to be pushed, during the import."""
    client = user.client()
    daemon = psutil.Process(client.health().pid)
    with client.events() as events:
        while not stop.wait(0.25):
            family = [daemon, *daemon.children(recursive=True)]
            memory.append(sum(process.memory_info().rss for process in family))
            user.spool({"hook_event_name": "Notification", "session_id": "live"})
            delays.append(seconds(lambda: next(events)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccusage")
    parser.add_argument("--megabytes", type=int, default=500)
    options = parser.parse_args()
    with Sandbox() as user:
        (user.bin / "node").symlink_to(shutil.which("node"))
        newest_sessions = write_transcripts(user, options.megabytes)
        os.sync()

        def peer():
            command = [os.path.abspath(options.ccusage), "claude", "daily", "--offline", "--json"]
            return orjson.loads(subprocess.check_output(command, env=user.env, cwd=user.project))

        totals = peer()["totals"]
        newest = time_until_stored(user, newest_sessions)
        user.sql("select 1")
        stop, memory, delays = threading.Event(), [], []
        watcher = threading.Thread(target=watch_import, args=(user, stop, memory, delays))
        watcher.start()
        first = seconds(lambda: user.run("import", timeout=None))
        stop.set()
        watcher.join()
        theirs, report, again = medians(
            7, peer, lambda: user.run("report", "cost"), lambda: user.run("import")
        )
        sums = ", ".join(f'sum({column}) as "{name}"' for name, column in KINDS.items())
        (ours,) = user.sql(f"select {sums} from usage where source = 'response'")
    equal = ours == {name: totals[name] for name in KINDS}
    print(f"Token totals: {'equal' if equal else f'DIFFERENT: {ours} and {totals}'}")
    verdict("First import", f"{first:.2f} / {theirs:.2f} s", first / theirs, at_most=9)
    verdict("The newest tenth", f"{newest:.2f} / {theirs:.2f} s", newest / theirs, at_most=2.5)
    verdict("report cost is faster", f"{theirs:.2f} / {report:.3f} s", theirs / report, at_least=5)
    verdict("Repeated import", f"{again:.2f} / {theirs:.2f} s", again / theirs, at_most=1)
    verdict("Memory", "the daemon's peak", max(memory) / 1e6, at_most=600, unit=" MB")
    delays.sort()
    print(
        f"Live events during the import: median {delays[len(delays) // 2] * 1000:.0f} ms, "
        f"slowest {delays[-1] * 1000:.0f} ms, of {len(delays)}"
    )


if __name__ == "__main__":
    main()
