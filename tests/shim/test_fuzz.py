"""Seeded fuzzing of all that the shim reads. The sanitized build turns a slip into a failure."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.shims import OK, FakeDaemon, payload

pytestmark = pytest.mark.slow

HELD = ("Stop", "SubagentStop", "PermissionRequest")
FRAGMENTS = [b"{", b"}", b"[", b"]", b'"', b"\\", b":", b",", b"\n", b"\0", b"\xff", b"{" * 5000]
FRAGMENTS += [b'"hook_event_name"', b'{"hook_event_name":"Stop"', b'"Stop"']

words = st.sampled_from([*HELD, "hook_event_name", '"', "\\", "}", ":"]) | st.text(max_size=5)
values = st.recursive(
    words | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
members = st.dictionaries(words, values, max_size=3)
objects = st.builds(
    lambda before, name, after: {**before, "hook_event_name": name, **after},
    members,
    st.sampled_from(HELD) | values,
    members,
)
variables = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=20)


def soups(fragments):
    return st.lists(st.sampled_from(fragments) | st.binary(max_size=8), max_size=12).map(b"".join)


def send(shim, stdin, **options):
    shim.home.control_switch.touch()
    with FakeDaemon(shim.home) as daemon:
        shim.fire(stdin, **options)
    ((route, body),) = daemon.requests
    (event,) = shim.spooled()
    (shim.home.spool / event.header["id"]).unlink()
    assert body in (event.content, b"")
    return route.removesuffix(f"/{event.header['id']}"), event


@settings(max_examples=50)
@given(stdin=soups(FRAGMENTS).filter(bool), variable=variables, pid=variables)
def test_any_bytes_are_passed_on_unchanged(shim, stdin, variable, pid):
    _, event = send(shim, stdin, env={"TMUX": variable, "CLAUDE_PID": pid})
    assert (event.stdin, event.header["env"]) == (stdin, {"TMUX": variable})


@settings(max_examples=50)
@given(value=objects, indent=st.sampled_from([None, 1]))
def test_the_event_name_is_the_one_that_a_json_parser_finds(shim, value, indent):
    route, _ = send(shim, json.dumps(value, indent=indent).encode())
    assert (route == "/v1/holds") == (value["hook_event_name"] in HELD)


@settings(max_examples=40)
@given(head=st.sampled_from([OK, b""]), rest=soups([OK, b"\r\n\r\n", b"\n", b"{}\n", b"{", b"\0"]))
def test_any_response_gives_silence_or_one_whole_line(shim, head, rest):
    shim.home.control_switch.touch()
    with FakeDaemon(shim.home, lambda peer: peer.sendall(head + rest)):
        printed = shim.ask(payload("PermissionRequest"))
    if printed:
        assert printed in rest
        assert printed.startswith(b"{")
        assert printed.index(b"\n") == len(printed) - 1
