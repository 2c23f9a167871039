import json
import socket
import time

import pytest

from hookwatch.errors import HookwatchError
from hookwatch.events import new_event_id
from tests.daemon.support import column, kill_daemon, payload, request_for, rows
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow


def post(sandbox, event_id, body):
    """Send as the shim does when it can't write to the spool."""
    content = json.dumps({"v": 1, "id": event_id}).encode() + b"\n" + body
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(sandbox.home.socket))
        peer.sendall(request_for(content))


def test_events_fired_while_down_and_up_are_stored_once_in_order(sandbox):
    ids = [sandbox.spool(payload("Notification", n=n)) for n in range(20)]
    client = sandbox.start_daemon()
    ids += [sandbox.spool(payload("Notification", n=n), notify=n % 2) for n in range(20, 40)]
    stored = rows(client, "select id, (payload->>'n')::int from events order by ts")
    assert stored == list(zip(ids, range(40), strict=True))
    assert list(sandbox.home.spool.iterdir()) == []


def test_a_spool_file_that_outlived_its_commit_is_not_stored_again(sandbox):
    event_id = sandbox.spool(payload("Stop"))
    content = (sandbox.home.spool / event_id).read_bytes()
    assert column(sandbox.start_daemon(), "select id from events") == [event_id]
    kill_daemon(sandbox)
    (sandbox.home.spool / event_id).write_bytes(content)
    client = sandbox.start_daemon()
    post(sandbox, event_id, b"{}")
    assert column(client, "select id from events") == [event_id]


def test_the_socket_alone_brings_events_from_a_sender_that_hangs_up_at_once(sandbox):
    client = sandbox.start_daemon()
    ids = [new_event_id(time.time_ns()) for _ in range(300)]
    for event_id in ids + ids[:50]:
        post(sandbox, event_id, json.dumps(payload("Notification")).encode())
    assert column(client, "select id from events order by id") == ids


@pytest.mark.parametrize(
    ("stdin", "fault", "kept"),
    [
        (b"not json", "not JSON", "not json"),
        (b'{"session_id":"s1","cut', "not JSON", '{"session_id":"s1","cut'),
        (b"\xff\x00\xfe", "not JSON", "\\xff\x00\\xfe"),
        (b"[1, 2]", "not a JSON object", [1, 2]),
        (b"null", "not a JSON object", None),
        (b'{"a":' * 201 + b"1" + b"}" * 201, "nested deeper", '{"a":' * 201 + "1" + "}" * 201),
        (b"[" * 100_000, "nested deeper", "[" * 100_000),
    ],
    ids=range(7),
)
def test_a_bad_payload_is_kept_and_marked_and_stops_nothing(sandbox, stdin, fault, kept):
    bad = sandbox.spool(stdin)
    good = sandbox.spool(payload("Stop"))
    client = sandbox.start_daemon()
    assert client.event(bad).fault.startswith(fault)
    assert client.event(bad).payload == kept
    assert client.event(good).fault is None


def test_odd_but_valid_payloads_are_stored_whole(sandbox):
    deep = b'{"tool_input":' + b"[" * 199 + b"]" * 199 + b',"session_id":"s1",'
    ids = [
        sandbox.spool(
            b'{"hook_event_name":"Brand\\u0000New","big":123456789012345678901234567890}'
        ),
        sandbox.spool(b'{"prompt":"cut \\ud83d and whole \\ud83d\\ude00 and \\\\ud83d"}'),
        sandbox.spool(b'\xef\xbb\xbf{"session_id": 7, "cwd": [], "hook_event_name": {}}\r\n'),
        sandbox.spool(deep + b'"hook_event_name":"PermissionRequest","tool_name":"T"}'),
    ]
    client = sandbox.start_daemon()
    assert column(client, "select fault from events") == [None] * 4
    assert client.event(ids[0]).event == "Brand\0New"
    assert "123456789012345678901234567890" in column(client, "select payload::text from events")[0]
    assert client.event(ids[1]).payload["prompt"] == "cut \ufffd and whole 😀 and \\ud83d"
    assert client.event(ids[2]).session_id is None
    assert len(client.status().pending) == 1


def test_a_file_emptied_by_a_power_cut_is_marked(sandbox):
    sandbox.home.create()
    (sandbox.home.spool / (event_id := new_event_id(time.time_ns()))).touch()
    assert sandbox.start_daemon().event(event_id).fault.startswith("not JSON")


def test_payloads_up_to_the_limit_are_whole_and_larger_ones_are_counted(sandbox):
    whole = sandbox.spool(payload("PostToolUse", tool_response="a " * (20 << 20)))
    over = sandbox.spool(payload("PostToolUse", tool_response="a" * (65 << 20)))
    client = sandbox.start_daemon()
    assert len(client.event(whole).payload["tool_response"]) == 40 << 20
    cut = client.event(over)
    assert (cut.session_id, cut.event, len(cut.payload)) == ("s1", "PostToolUse", 64 << 10)
    sandbox.run("daemon", "restart")
    assert client.status().daemon.refused == {"payload size": 1}
    assert "1 event passed the limit on payload size" in sandbox.run("status").stderr


def test_sigterm_commits_what_the_spool_does_not_have(sandbox):
    client = sandbox.start_daemon()
    with client.events() as stream:
        post(sandbox, event_id := new_event_id(time.time_ns()), b"{}")
        assert next(stream).id == event_id
    sandbox.run("daemon", "stop")
    assert sandbox.sql("select id from events") == [{"id": event_id}]


def test_a_probe_is_noted_and_not_stored(sandbox):
    client = sandbox.start_daemon()
    sandbox.spool({"hook_event_name": "HookwatchProbe", "token": "a1b2c3d4e5f6a7b8"})
    assert client.probe_arrival("a1b2c3d4e5f6a7b8") is not None
    assert client.probe_arrival("t2") is None
    assert column(client, "select count(*) from events") == [0]


def test_an_unknown_event_id_is_named(sandbox):
    client = sandbox.start_daemon()
    with pytest.raises(HookwatchError, match="not an event id"):
        client.event("12")
    with pytest.raises(HookwatchError, match="no event has the id"):
        client.event("0" * 24)


def test_a_dashboard_that_stops_reading_holds_up_nothing(sandbox):
    client = sandbox.start_daemon()
    with client.watch():
        for n in range(6000):
            sandbox.spool(payload("Notification", message=f"{n} " * 60), notify=False)
        assert column(client, "select count(*) from events") == [6000]
        wait_for(lambda: "stopped reading" in sandbox.run("status").stderr, "the warning")
