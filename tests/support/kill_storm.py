"""Fire events through the real shim while the daemon is killed, then compare with a calm run."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

import orjson

from hookwatch.home.launch import daemon_command, daemon_environment, daemon_pid
from hookwatch.rows import ROW_TYPES
from hookwatch_shims.fallback import this_machine
from tests.support.sandbox import Sandbox, wait_for
from tests.support.workload import Workload


@dataclass
class Storm:
    kills: int
    # Payloads, sorted.
    fired: list
    stored: list
    differing_tables: list


def run_storm(*, shims, events, kills, seed):
    with Sandbox() as stormy, Sandbox() as calm:
        stormy.run("install", "--client-version", "2.1.358")
        stormy.start_daemon()
        # Each lane fires its share between two kills, so the kills are spread over all events.
        allowed = [0]
        with ThreadPoolExecutor(shims) as pool:
            lanes = [
                pool.submit(_fire, stormy, f"{seed}-{lane}", events // shims, allowed)
                for lane in range(shims)
            ]
            try:
                killed = _kill(stormy, kills, Random(seed), allowed, events // shims)
            finally:
                allowed[0] = events
            fired = sorted(text for lane in lanes for text in lane.result())
        client = stormy.start_daemon()
        stored = sorted(row[0].encode() for row in client.sql("select payload::text from events"))
        _replay(client, calm)
        expected, found = derived_tables(calm.start_daemon()), derived_tables(client)
        return Storm(
            killed, fired, stored, [name for name in found if found[name] != expected[name]]
        )


def _fire(sandbox, seed, count, allowed):
    fired = []
    while len(fired) < count:
        session = Workload(f"{seed}-{len(fired)}", time.time(), sandbox.claude)
        session.transcript.parent.mkdir(parents=True, exist_ok=True)
        for step in session.session(turns=4):
            if step.kind == "line":
                line = step.value | {"timestamp": datetime.now(UTC).isoformat()}
                with session.transcript.open("ab") as transcript:
                    transcript.write(orjson.dumps(line) + b"\n")
            elif len(fired) < count:
                wait_for(lambda: len(fired) < allowed[0], "the next round", timeout=300)
                fired.append(text := orjson.dumps(step.value))
                env = sandbox.env | {"CLAUDE_PID": str(os.getpid())}
                subprocess.run([sandbox.home.shim], input=text, env=env, check=True)
            else:
                break
    return fired


def _kill(sandbox, kills, random, allowed, per_lane):
    killed = 0
    for round_number in range(1, kills + 1):
        sandbox.spawn(daemon_command(sandbox.home), env=daemon_environment(sandbox.home))
        pid = wait_for(lambda: daemon_pid(sandbox.home), "a daemon", timeout=120)
        # Some kills land during start-up, most while events flow and are committed.
        if random.random() < 0.8:
            sandbox.start_daemon()
        allowed[0] = per_lane * round_number // (kills + 1)
        time.sleep(random.uniform(0, 1.3))
        with suppress(ProcessLookupError):
            os.kill(pid := daemon_pid(sandbox.home) or pid, signal.SIGKILL)
            killed += 1
        wait_for(lambda pid=pid: daemon_pid(sandbox.home) != pid, "the daemon to die")
    return killed


def _replay(client, calm):
    """The same events, with the same times, for a daemon that nobody disturbs."""
    calm.home.create()
    machine = dict(zip(("machine_id", "boot_id", "pid_namespace"), this_machine(), strict=True))
    columns = "id, host, client_pid, client_started, uptime_us, env::text, payload::text"
    for event_id, host, pid, started, uptime, env, text in client.sql(
        f"select {columns} from events"
    ):
        header = {"v": 1, "id": event_id, "host": host, "pid": pid, "pid_start": started}
        header |= {**machine, "uptime_us": uptime, "env": orjson.loads(env)}
        (calm.home.spool / event_id).write_bytes(orjson.dumps(header) + b"\n" + text.encode())


def derived_tables(client):
    return {
        kind.TABLE: sorted(row[0] for row in client.sql(f"select t::text from {kind.TABLE} t"))
        for kind in ROW_TYPES
    }
