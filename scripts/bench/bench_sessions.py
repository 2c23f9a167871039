"""What a very long session, many live sessions and many subagents cost the others."""

import argparse
import itertools
import json
import statistics
import time

import orjson
import psutil
from measuring import seconds, verdict

from tests.support.sandbox import Sandbox
from tests.support.workload import Workload

EVENTS_PER_S = 100


def play(user, session, steps, pid, *, agent=None, notify=False):
    """Spool the hook events and append the lines, yielding after each event."""
    path = session.transcript
    if agent:
        path = path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as transcript:
        for step in steps:
            if step.kind == "line":
                sidechain = {"isSidechain": True, "agentId": agent} if agent else {}
                transcript.write(orjson.dumps(step.value | sidechain) + b"\n")
            else:
                body = orjson.dumps(step.value | ({"agent_id": agent} if agent else {}))
                user.spool(body, pid=pid, time_ns=int(step.ts * 1e9), notify=notify)
                yield


def subagent_steps(session):
    yield session.hook("SubagentStart", agent_type="general-purpose")
    yield from session.call()
    yield session.hook("SubagentStop", agent_type="general-purpose")


def start_session(user, seed, pid, turns=1, subagents=0):
    """A session that began yesterday, and has just got another prompt."""
    session = Workload(seed, time.time() - 86400, user.claude, output_size=300)
    steps = itertools.chain(
        [session.hook("SessionStart", source="startup")],
        *(session.turn(calls=10) for _ in range(turns)),
    )
    list(play(user, session, steps, pid))
    for number in range(subagents):
        list(play(user, session, subagent_steps(session), pid, agent=f"old{number}"))
    session.now = time.time()
    list(play(user, session, [session.hook("UserPromptSubmit", prompt="go on")], pid))
    return session


def prompt_delay(user, pid, name):
    """Seconds from a new session's prompt until `hookwatch status` lists it, and that status."""
    request = {"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {}}
    start = time.perf_counter()
    user.spool({"session_id": name, **request}, pid=pid)
    status = json.loads(user.run("status", "--json").stdout)
    assert name in [row["session_id"] for row in status["pending"]]
    return time.perf_counter() - start, status


def long_session(calls):
    with Sandbox() as busy, Sandbox() as empty:
        pid = busy.fake_client().pid
        start_session(busy, "long", pid, turns=calls // 10)
        busy.start_daemon().status(timeout=3600)
        busy.sql("select 1")
        empty.sql("select 1")
        loading, alone, names = [], [], (f"small-{n}" for n in itertools.count())
        for _ in range(2):
            busy.run("daemon", "restart")
            while True:
                delay, status = prompt_delay(busy, pid, next(names))
                loading.append(delay)
                if all(problem["key"] != "loading" for problem in status["daemon"]["problems"]):
                    break
        empty.run("daemon", "restart")
        alone = [prompt_delay(empty, pid, next(names))[0] for _ in range(max(5, len(loading)))]
        busy.write_config("[alerts]\nprompt_after_s = 7\n")
        edit = seconds(lambda: busy.run("status"))
    ours, bare = statistics.median(loading), statistics.median(alone)
    detail = f"{ours:.2f} / {bare:.2f} s, medians of {len(loading)}; slowest {max(loading):.2f} s"
    verdict(f"A prompt while {calls:,} calls load, against none", detail, ours / bare, at_most=2)
    print(f"status after an edit of config.toml: {edit:.2f} s")


def cpu_per_event(sessions, subagents, events):
    """The daemon's CPU seconds for each of a steady stream of events."""
    with Sandbox() as user:
        pid = user.fake_client().pid
        live = [start_session(user, seed, pid, 1, subagents) for seed in range(sessions)]

        def stream():
            for number, session in enumerate(itertools.cycle(live)):
                agent = f"new{number}" if subagents else None
                steps = subagent_steps(session) if agent else session.call()
                yield from play(user, session, steps, pid, agent=agent, notify=True)

        client = user.start_daemon()
        list(client.sql("select 1", timeout=600))
        assert len(client.status().sessions) == sessions
        daemon = psutil.Process(client.health().pid)
        time.sleep(2)
        before = sum(daemon.cpu_times()[:2])
        for _ in itertools.islice(stream(), events):
            time.sleep(1 / EVENTS_PER_S)
        client.status()
        return (sum(daemon.cpu_times()[:2]) - before) / events


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000, help="in the long session; 0 skips")
    parser.add_argument("--sessions", type=int, default=200, help="against a tenth; 0 skips")
    parser.add_argument("--subagents", type=int, default=1000, help="against a tenth; 0 skips")
    parser.add_argument("--events", type=int, default=500, help="for each measure of CPU")
    options = parser.parse_args()
    if options.calls:
        long_session(options.calls)
    for what, many, few in (
        ("live sessions", (options.sessions, 0), (options.sessions // 10, 0)),
        ("subagents", (1, options.subagents), (1, options.subagents // 10)),
    ):
        if count := getattr(options, what.split()[-1]):
            large, small = (cpu_per_event(*size, options.events) for size in (many, few))
            name = f"CPU per event at {count:,} {what} against a tenth"
            verdict(name, f"{large * 1e3:.2f} / {small * 1e3:.2f} ms", large / small, at_most=1.3)


if __name__ == "__main__":
    main()
