"""A shim is kept waiting only where that is known to be safe, or was asked for."""

import math

import orjson
import pytest

from hookwatch.claude.summary import describe_call
from hookwatch.output.text import short_id
from hookwatch_daemon.control.request import BadAsk, hold_timeout_s, read_request
from hookwatch_daemon.sources.spool import parse_envelope
from tests.codex.recordings import hook_calls
from tests.codex.test_other_clients import MARKED

ASK = {"HOOKWATCH_ASK": "30"}


def request(payload, env):
    header = {"id": "1" * 24, "env": env}
    return read_request(parse_envelope(orjson.dumps(header) + b"\n" + orjson.dumps(payload)))


def recorded_request(name):
    return next(p for _, p, _ in hook_calls(name) if p["hook_event_name"] == "PermissionRequest")


def test_codex_is_held_only_on_request():
    payload = recorded_request("hook-answers")
    assert hold_timeout_s(request(payload, {})) == 0
    assert hold_timeout_s(request(payload, {"CLAUDE_CODE_ENTRYPOINT": "cli"})) == 0
    assert hold_timeout_s(request(payload, ASK)) == 30
    from_claude_code = {"session_id": "s", "hook_event_name": "PermissionRequest"}
    assert hold_timeout_s(request(from_claude_code, {})) == math.inf


def test_the_shared_server_is_never_held_and_says_why():
    payload = recorded_request("two-terminals")
    assert hold_timeout_s(request(payload, {})) == 0
    with pytest.raises(BadAsk, match="shared server"):
        hold_timeout_s(request(payload, ASK))


@pytest.mark.parametrize("event", ["PermissionRequest", "Stop"])
def test_a_client_without_an_adapter_is_never_answered(event):
    for payload, client in MARKED:
        asked = request(payload | {"session_id": "s", "hook_event_name": event}, ASK)
        assert (asked is not None) == (client == "codex")


def test_a_patch_is_described_by_its_files():
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** Delete File: b.py\n*** End Patch\n"
    assert describe_call("apply_patch", {"command": patch}) == "apply_patch: a.py, b.py"


def test_sessions_that_start_together_get_different_short_ids():
    assert short_id("01a2b714-ed33-7dc3-bbdc-f63bbf71262b") == "01a2b714-ed33"
    assert short_id("01a2b714-fdbe-71f3-8fa9-343e0148d583") == "01a2b714-fdbe"
    assert short_id("2f28c838-741c-445d-8151-ec0eb7ea83e9") == "2f28c838"
