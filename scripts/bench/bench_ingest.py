"""How fast events are committed, live and from the spool, and how much disk they take."""

import argparse
import os
import statistics
import sys
import time
from itertools import islice

import orjson
from measuring import seconds, verdict

from tests.support.sandbox import Sandbox, wait_for
from tests.support.workload import Workload, leave_sessions

LANES = 4
DISCARDING_HANDLER = """
import sys
from aiohttp import web

async def discard(request):
    await request.read()
    return web.Response(status=202)

app = web.Application()
app.router.add_post("/v1/events", discard)
web.run_app(app, path=sys.argv[1], backlog=4096, access_log=None, print=None)
"""


def write_payloads(folder, count):
    """Sessions' events, averaging 1 KB, in a folder for each lane."""
    size = 0
    for lane in range(LANES):
        (folder / str(lane)).mkdir()
        session = Workload(lane, time.time(), folder / "claude", output_size=1650)
        events = (step.value for step in session.session(turns=count) if step.kind == "hook")
        for index, event in enumerate(islice(events, count // LANES)):
            size += (folder / f"{lane}/{index:07}").write_bytes(orjson.dumps(event))
    return size / count


def live_rate(folder, count, discard):
    with Sandbox() as user:
        user.run("install", "--client-version", "2.1.358")
        user.run("daemon", "stop")
        if discard:
            user.spawn([sys.executable, "-c", DISCARDING_HANDLER, user.home.socket])
            wait_for(user.home.socket.exists, "the handler")
        else:
            user.sql("select 1")

        def fire():
            loop = 'for file in "$1"/*; do "$0" < "$file"; done'
            env = {"CLAUDE_PID": str(os.getpid())}
            lanes = [
                user.spawn(["sh", "-c", loop, user.home.shim, folder / str(lane)], env=env)
                for lane in range(LANES)
            ]
            for lane in lanes:
                lane.wait()
            if not discard:
                assert next(iter(user.client().sql("select count(*) from events")))[0] == count

        return count / seconds(fire)


def catch_up(count):
    """Seconds per event from a listening daemon to the last commit, and disk over raw size."""
    with Sandbox() as user:
        user.sql("select 1")
        user.run("daemon", "stop")
        count, size = leave_sessions(user, count, time.time() - 86400, time.time() - 3600)
        os.sync()
        client = user.start_daemon()
        took = seconds(lambda: client.status(timeout=3600))
        assert user.sql("select count(*) as n from events") == [{"n": count}]
        user.run("daemon", "stop")
        return took / count, user.home.database.stat().st_size, size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--live", type=int, default=20_000, help="events fired through the shim")
    parser.add_argument("--spooled", type=int, default=100_000, help="events to catch up on")
    options = parser.parse_args()
    if count := options.live - options.live % LANES:
        with Sandbox() as scratch:
            mean = write_payloads(scratch.root, count)
            rounds = [[live_rate(scratch.root, count, kind) for kind in (0, 1)] for _ in range(3)]
        ours, bare = (statistics.median(rates) for rates in zip(*rounds, strict=True))
        detail = f"{ours:,.0f} / {bare:,.0f} a second, {mean:,.0f} bytes each"
        verdict("Committed against discarded", detail, ours / bare, at_least=0.7)
    if options.spooled:
        small, _, _ = catch_up(options.spooled // 10)
        large, disk, raw = catch_up(options.spooled)
        detail = f"{large * 1e6:.0f} / {small * 1e6:.0f} µs an event, with its transcript lines"
        verdict(
            f"Catching up on {options.spooled:,} against a tenth",
            detail,
            large / small,
            at_most=1.5,
        )
        detail = f"{disk / 1e6:.0f} / {raw / 1e6:.0f} MB"
        verdict("Database, all tables, against raw payloads", detail, disk / raw, at_most=0.5)


if __name__ == "__main__":
    main()
