"""With control on, the shim waits for the daemon's word, and any failure means silence."""

import json
import signal
import time

import pytest

from tests.support.sandbox import wait_for
from tests.support.shims import OK, FakeDaemon, listen, payload

ANSWER = b'{"continue":false}\n'
REQUEST = payload("PermissionRequest")


@pytest.fixture(autouse=True)
def control(shim):
    shim.home.control_switch.touch()


def beat_forever(peer):
    peer.sendall(OK)
    while True:
        peer.sendall(b"\n")
        time.sleep(0.02)


def routes(shim, *payloads):
    with FakeDaemon(shim.home) as daemon:
        for stdin in payloads:
            shim.fire(stdin)
    return [route.split("/")[2] for route, _ in daemon.requests]


@pytest.mark.slow
def test_only_prompts_and_stops_are_held(shim):
    held = [payload(name) for name in ("PermissionRequest", "Stop", "SubagentStop")]
    held.append(b'\xef\xbb\xbf{ "a" : ["}"] ,\r\n "hook_event_name" : "Stop" }\r\n')
    held.append(payload("UserPromptSubmit", prompt="<task-notification>\n<summary>"))
    passed = [
        payload("UserPromptSubmit", prompt="What is a <task-notification>?"),
        payload("PreToolUse", tool_input={"hook_event_name": "Stop"}),
        payload("PostToolUse", text='"hook_event_name":"Stop"'),
        payload("StopFailure"),
        b'{"a":"hook_event_name","Stop":"Stop"}',
        b'["hook_event_name","Stop"]',
        payload("Stop")[:-1],
    ]
    assert routes(shim, *held, *passed) == ["holds"] * len(held) + ["events"] * len(passed)


def test_nothing_is_held_without_the_switch(shim):
    shim.home.control_switch.unlink()
    assert routes(shim, REQUEST, payload("Stop")) == ["events", "events"]


@pytest.mark.slow
def test_an_answer_is_printed_however_long_the_heartbeats_last(shim):
    def respond(peer):
        assert len(shim.spooled()) == 1
        for piece in (OK[:20], OK[20:], *[b"\n"] * 6, ANSWER[:5], ANSWER[5:]):
            peer.sendall(piece)
            time.sleep(0.25)

    with FakeDaemon(shim.home, respond):
        assert shim.ask(REQUEST) == ANSWER


def test_a_large_prompt_is_held_by_id_and_a_large_answer_arrives_whole(shim):
    answer = json.dumps({"plan": "x" * 2_000_000}).encode() + b"\n"
    with FakeDaemon(shim.home, lambda peer: peer.sendall(OK + answer)) as daemon:
        assert shim.ask(payload("PermissionRequest", plan="x" * 2_000_000)) == answer
    assert daemon.requests == [(f"/v1/holds/{shim.spooled()[0].header['id']}", b"")]


def test_a_stop_is_answered(shim):
    with FakeDaemon(shim.home, lambda peer: peer.sendall(OK + ANSWER)):
        # On a busy machine, one try may miss the Stop's short deadline.
        assert wait_for(lambda: shim.ask(payload("Stop"))) == ANSWER


@pytest.mark.parametrize(
    "response",
    [b"", OK, OK + b"\n\n", OK + ANSWER[:-1], OK + b"text\n", OK.replace(b"200", b"503") + ANSWER],
)
def test_anything_but_a_whole_answer_is_silence(shim, response):
    with FakeDaemon(shim.home, lambda peer: peer.sendall(response)):
        shim.fire(REQUEST)


@pytest.mark.slow
def test_an_absent_or_frozen_daemon_is_silence(shim):
    shim.fire(REQUEST)
    with listen(shim.home):
        shim.fire(REQUEST)
        shim.fire(payload("Stop"))
    assert len(shim.spooled()) == 3


@pytest.mark.slow
def test_heartbeats_never_prolong_a_stop(shim):
    with FakeDaemon(shim.home, beat_forever):
        shim.fire(payload("Stop"))


@pytest.mark.parametrize("ending", ["cancelled", "client gone"])
def test_a_wait_ends_with_the_client(shim, ending):
    with FakeDaemon(shim.home, beat_forever) as daemon:
        child = shim.start()
        child.stdin.write(REQUEST)
        child.stdin.close()
        wait_for(lambda: daemon.requests)
        if ending == "cancelled":
            child.send_signal(signal.SIGTERM)
        else:
            child.stdout.close()
        assert child.wait(timeout=60) == 0
