"""Whether a year of history slows the daemon down or makes it heavier."""

import argparse
import os
import statistics
import sys
import time
from subprocess import PIPE

import orjson
import psutil
from history import build_history, use_history
from measuring import medians, seconds, verdict

from hookwatch.rows import ROW_TYPES
from tests.support.sandbox import Sandbox
from tests.support.workload import Workload

EVENTS_A_DAY = 27_400
LIVE_SESSIONS = 10
IDLE_S = 30
BARE_IMPORTS = """
import sys, aiohttp.web, duckdb, orjson, psutil, watchfiles
database = duckdb.connect(sys.argv[1])
print(flush=True)
input()
"""


def add_live_sessions(user):
    user.run("install", "--client-version", "2.1.358")
    for seed in range(LIVE_SESSIONS):
        session = Workload(f"live-{seed}", time.time() - 600, user.claude)
        pid = user.fake_client().pid
        session.transcript.parent.mkdir(parents=True, exist_ok=True)
        with session.transcript.open("wb") as transcript:
            for step in list(session.session(turns=5))[:-1]:
                if step.kind == "line":
                    transcript.write(orjson.dumps(step.value) + b"\n")
                else:
                    user.spool(step.value, time_ns=int(step.ts * 1e9))
        shim = user.spawn([user.home.shim], env={"CLAUDE_PID": str(pid)}, stdin=PIPE)
        shim.communicate(orjson.dumps(session.hook("UserPromptSubmit", prompt="Go on.").value))
    assert len(user.start_daemon().status().sessions) == LIVE_SESSIONS


def start_up(user):
    user.run("daemon", "stop")
    return seconds(lambda: user.run("status"))


def session_opener(user):
    """Every row of a session from the middle of the history, fetched as the dashboard does."""
    client = user.client()
    middle = "select session_id from sessions where not imported order by started_at"
    sessions = [row[0] for row in client.sql(middle)]

    def open_session():
        session = sessions[len(sessions) // 2]
        (span,) = client.sql(
            "select started_at, ended_at from sessions where session_id = ?", [session]
        )
        for table, column in [("events", "ts"), *((kind.TABLE, kind.TIME) for kind in ROW_TYPES)]:
            query = f"from {table} where {column} between ? and ? and session_id = ?"
            list(client.sql(query, [*span, session]))

    return open_session


def idle(user):
    user.run("daemon", "restart")
    daemon = psutil.Process(user.client().status().daemon.pid)
    time.sleep(10)
    before = sum(daemon.cpu_times()[:2])
    time.sleep(IDLE_S)
    used, memory = sum(daemon.cpu_times()[:2]) - before, daemon.memory_info().rss
    bare = user.spawn([sys.executable, "-c", BARE_IMPORTS, "bare.duckdb"], stdin=PIPE, stdout=PIPE)
    bare.stdout.readline()
    least = psutil.Process(bare.pid).memory_info().rss
    detail = f"{memory / 1e6:.0f} / {least / 1e6:.0f} MB"
    verdict("Idle memory against bare imports", detail, memory / least, at_most=2)
    detail = f"{used * 1000:.0f} ms in {IDLE_S} s, {LIVE_SESSIONS} live sessions"
    verdict("Idle CPU", detail, 100 * used / IDLE_S, at_most=0.5, unit="%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--database", help="a file made by history.py, instead of building one")
    options = parser.parse_args()
    with Sandbox() as large, Sandbox() as small:
        if options.database:
            use_history(large, options.database)
        else:
            build_history(large, options.events, max(1, options.events // EVENTS_A_DAY))
        build_history(small, 100_000, 4)
        os.sync()
        for user in (large, small):
            add_live_sessions(user)
            print(f"{user.sql('select count(*) as n from events')[0]['n']:,} events")
        starts = [[start_up(user) for user in (large, small)] for _ in range(7)]
        for name, (slow, quick) in {
            "Daemon start": [statistics.median(times) for times in zip(*starts, strict=True)],
            "status": medians(15, lambda: large.run("status"), lambda: small.run("status")),
            "Opening a session": medians(15, session_opener(large), session_opener(small)),
        }.items():
            verdict(name, f"{slow * 1000:.0f} / {quick * 1000:.0f} ms", slow / quick, at_most=1.5)
        small.run("daemon", "stop")
        idle(large)


if __name__ == "__main__":
    main()
