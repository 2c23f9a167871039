import json
import socket
import ssl
import subprocess
import sys
import time
from email.utils import formatdate

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from hookwatch.extras import install_hint
from hookwatch_cli.export.otlp import sender
from tests.support.exporting import at
from tests.support.otlp_backend import Answer, Backend, attributes
from tests.support.programs import require

pytestmark = pytest.mark.slow

OTLP = "OTEL_EXPORTER_OTLP_"
SECRET = "tangerine"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_DELAY_S", 0.01)


def add_turn(machine, turn_id="t", start=0, **row):
    row = {"ended_at": at(start + 50), "outcome": "completed", **row}
    machine.add("turns", id=turn_id, started_at=at(start), **row)


def add_call(machine, call_id, start, name="Bash", **row):
    row = {"ended_at": at(start + 5), "outcome": "ok", **row}
    machine.add("tool_calls", tool_use_id=call_id, tool_name=name, started_at=at(start), **row)


@pytest.fixture
def one_turn(machine):
    machine.add_session(client_version="2.1.358")
    add_turn(machine)
    return machine


@pytest.fixture
def busy_turn(machine):
    """Every kind of span, with the secret in every text that could hold one."""
    machine.add_session(title=SECRET, activity=SECRET, error=SECRET)
    add_turn(machine, prompt=f"ask {SECRET}")
    text = json.dumps({"command": SECRET})
    add_call(machine, "bash", 1, input=text, outcome="failed", error=SECRET)
    add_call(machine, "spawn", 10, "Agent", input=text)
    add_call(machine, "read", 12, "Read", agent_id="a")
    agent = {"agent_type": "Explore", "description": SECRET, "parent_tool_use_id": "spawn"}
    machine.add("agents", agent_id="a", started_at=at(11), ended_at=at(19), error=SECRET, **agent)
    wait = {"tool_use_id": "bash", "tool_name": "Bash", "summary": SECRET, "note": SECRET}
    times = {"asked_at": at(2), "resolved_at": at(4)}
    machine.add("permissions", id="p", input=text, outcome="allowed", **wait, **times)
    loop = {"hooks": [SECRET], "reasons": [SECRET], "last_reason": SECRET, "blocks": 9}
    machine.add("stop_loops", id="l", started_at=at(30), ended_at=at(50), outcome="capped", **loop)
    hook = {"command": SECRET, "output": SECRET, "outcome": "success", "duration_ms": 250}
    machine.add("hook_runs", id="1", ts=at(2), event="PreToolUse", tool_use_id="bash", **hook)
    machine.add("hook_runs", id="2", ts=at(-0.01), event="UserPromptSubmit", **hook)
    machine.add("hook_runs", id="3", ts=at(days=2), event="SessionStart", **hook)
    tokens = {"input_tokens": 3, "cache_read_tokens": 100, "cache_write_tokens": 20}
    machine.add("usage", id="u", ts=at(1), model="sonnet", output_tokens=7, **tokens)
    machine.add("messages", id="m", ts=at(49), role="assistant", text=f"reply {SECRET}")
    return machine


def by_name(backend):
    return {span.name: span for span in backend.spans}


def turn_ids(backend):
    roots = (span for span in backend.spans if not span.parent_span_id)
    return [attributes(span)["hookwatch.turn.id"] for span in roots]


def test_a_turn_is_one_tree(busy_turn, backend):
    assert "1 turn (10 spans)" in busy_turn.export("--format", "otlp", backend.url).stdout
    names = {span.span_id: span.name for span in backend.spans}
    root = "invoke_agent claude-code"
    assert {span.name: names.get(span.parent_span_id) for span in backend.spans} == {
        root: None,
        "chat sonnet": root,
        "hook UserPromptSubmit": root,
        "stop_loop": root,
        "execute_tool Bash": root,
        "permission_wait Bash": "execute_tool Bash",
        "hook PreToolUse": "execute_tool Bash",
        "execute_tool Agent": root,
        "invoke_agent Explore": "execute_tool Agent",
        "execute_tool Read": "invoke_agent Explore",
    }
    [trace_id] = {span.trace_id for span in backend.spans}
    assert (len(trace_id), {len(span_id) for span_id in names}) == (16, {8})


def test_spans_follow_the_conventions(busy_turn, backend):
    busy_turn.export(backend.url)
    spans = by_name(backend)
    tool, hook = spans["execute_tool Bash"], spans["hook PreToolUse"]
    assert attributes(tool).items() >= {
        ("gen_ai.operation.name", "execute_tool"),
        ("gen_ai.tool.name", "Bash"),
        ("gen_ai.tool.call.id", "bash"),
        ("gen_ai.conversation.id", "s"),
        ("error.type", "failed"),
    }
    assert tool.status.code == tool.status.STATUS_CODE_ERROR
    assert not spans["execute_tool Read"].status.code
    assert tool.start_time_unix_nano == int(at(1).timestamp()) * 10**9
    assert hook.end_time_unix_nano - hook.start_time_unix_nano == 250_000_000
    assert attributes(spans["chat sonnet"])["gen_ai.usage.input_tokens"] == 123
    assert attributes(spans["stop_loop"])["hookwatch.loop.blocks"] == 9


def test_content_goes_only_when_asked_for(busy_turn, backend):
    busy_turn.export(backend.url)
    assert SECRET.encode() not in backend.requests[0].body
    busy_turn.export("--content", "--resend", backend.url)
    first, second = ([span.span_id for span in request.spans] for request in backend.requests)
    assert first == second
    spans = by_name(backend)
    root = attributes(spans["invoke_agent claude-code"])
    assert json.loads(root["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": f"ask {SECRET}"}]}
    ]
    assert f"reply {SECRET}" in root["gen_ai.output.messages"]
    arguments = attributes(spans["execute_tool Bash"])["gen_ai.tool.call.arguments"]
    assert json.loads(arguments) == {"command": SECRET}


def test_each_finished_turn_goes_once_however_late_it_arrives(one_turn, backend):
    add_turn(one_turn, "running", 100, outcome="running", ended_at=None)
    add_call(one_turn, "of the running turn", 101)
    one_turn.export(backend.url)
    assert "nothing new" in one_turn.export(f"{backend.url}/v1/traces").stdout
    assert (len(backend.requests), len(backend.spans)) == (1, 1)
    one_turn.execute("UPDATE turns SET outcome = 'interrupted' WHERE id = 'running'")
    one_turn.add_session("imported", host=None, started_at=at(days=-90))
    add_turn(one_turn, "long ago", -90 * 86400, session_id="imported")
    one_turn.export(backend.url)
    assert turn_ids(backend) == ["t", "long ago", "running"]
    assert len(backend.spans) == 4


def test_a_background_agent_joins_its_trace_when_it_ends(one_turn, backend):
    add_call(one_turn, "spawn", 10, "Agent")
    one_turn.add("agents", agent_id="a", parent_tool_use_id="spawn", started_at=at(11))
    add_turn(one_turn, "next", 100)
    add_call(one_turn, "read", 120, "Read", agent_id="a")
    one_turn.export(backend.url)
    one_turn.execute("UPDATE agents SET ended_at = ?", at(200))
    one_turn.export(backend.url)
    late = backend.requests[1].spans
    assert [span.name for span in late] == ["invoke_agent", "execute_tool Read"]
    assert {span.trace_id for span in late} == {by_name(backend)["execute_tool Agent"].trace_id}


def test_each_destination_has_its_own_record(one_turn, backend):
    with Backend() as other:
        one_turn.export(backend.url)
        one_turn.export(other.url)
    assert other.spans == backend.spans != []


def test_since_leaves_older_turns_for_later(one_turn, backend):
    add_turn(one_turn, "new", 5 * 86400)
    one_turn.export("--since", "2026-03-04", backend.url)
    one_turn.export(backend.url)
    assert turn_ids(backend) == ["new", "t"]


def test_an_outage_halfway_loses_and_repeats_nothing(one_turn, backend):
    for number in range(5):
        add_call(one_turn, str(number), number)
    add_turn(one_turn, "second", 100)
    small = {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "2"}
    backend.script, backend.otherwise = [Answer()], Answer(503)
    failed = one_turn.export("--retry-for", 0, backend.url, env=small, code=1)
    assert "503" in failed.stderr and len(backend.spans) == 2
    backend.otherwise = Answer()
    one_turn.export(backend.url, env=small)
    assert len({span.span_id for span in backend.spans}) == len(backend.spans) == 7


def test_a_port_that_refuses_is_tried_again_then_named(one_turn):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        failed = one_turn.export("--retry-for", 1, url, code=1)
    assert "trying again" in failed.stderr and f"Error: {url}" in failed.stderr


def test_transient_failures_are_retried_with_the_same_request(one_turn, backend):
    backend.script = [*map(Answer, (429, 502, 503, 504, None)), Answer(stall=True)]
    one_turn.export(backend.url, env={f"{OTLP}TIMEOUT": "1000"})
    assert len(backend.requests) >= 7
    assert len({request.body for request in backend.requests}) == 1


def test_retry_after_is_waited_out(one_turn, backend):
    backend.script = [Answer(429, headers={"Retry-After": "1"})]
    one_turn.export(backend.url)
    assert backend.requests[1].at - backend.requests[0].at >= 1


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_ends_the_run(one_turn, backend, as_date):
    wait = formatdate(time.time() + 3630, usegmt=True) if as_date else "3600"
    backend.script = [Answer(503, headers={"Retry-After": wait})]
    assert "asking for 1h00m" in one_turn.export(backend.url, code=1).stderr
    assert len(backend.requests) == 1


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer(400, b"\x08\x03\x12\x07too old"), "400 Bad Request: too old"),
        (Answer(401, b"who\x1b[2J?", {"Content-Type": "text/plain"}), "who\\x1b[2J?"),
        (Answer(413), "BATCH_SIZE"),
        (Answer(500), "500"),
        (Answer(302, headers={"Location": "/login"}), "/login"),
        (Answer(200, b"<html>", {"Content-Type": "text/html"}), "web page"),
    ],
)
def test_a_refusal_is_not_retried_and_its_turn_stays_unsent(one_turn, backend, answer, words):
    backend.script = [answer]
    assert words in one_turn.export(backend.url, code=1).stderr
    assert len(backend.requests) == 1
    assert "Sent 1 turn" in one_turn.export(backend.url).stdout


def test_a_turn_that_the_backend_calls_bad_holds_up_no_other(one_turn, backend):
    add_turn(one_turn, "poison", 100)
    add_turn(one_turn, "after", 200)
    backend.refuses = b"poison"
    pairs = {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "2"}
    assert "400" in one_turn.export(backend.url, env=pairs, code=1).stderr
    assert (turn_ids(backend), len(backend.requests)) == (["after"], 2)
    assert "rejected 1 span for good" in one_turn.export(backend.url).stderr
    assert turn_ids(backend) == ["after", "t"]
    assert "nothing new" in one_turn.export(backend.url).stdout


def test_no_turn_is_given_up_while_the_backend_takes_nothing(one_turn, backend):
    add_turn(one_turn, "second", 100)
    backend.otherwise = Answer(400)
    for _ in range(3):
        one_turn.export(backend.url, code=1)
    backend.otherwise = Answer()
    one_turn.export(backend.url)
    assert turn_ids(backend) == ["t", "second"]


@pytest.mark.parametrize("protocol", ["http/protobuf", "http/json"])
def test_a_partial_success_is_reported_and_never_sent_again(one_turn, backend, protocol):
    partial = {"rejected_spans": 1, "error_message": "over quota"}
    body = ExportTraceServiceResponse(partial_success=partial).SerializeToString()
    if protocol == "http/json":
        body = b'{"partialSuccess": {"rejectedSpans": "1", "errorMessage": "over quota"}}'
    backend.script = [Answer(200, body)]
    done = one_turn.export(backend.url, env={f"{OTLP}PROTOCOL": protocol})
    assert "rejected 1 span for good: over quota" in done.stderr
    one_turn.export(backend.url)
    assert len(backend.requests) == 1


def test_json_carries_the_same_spans(busy_turn, backend):
    busy_turn.export(backend.url)
    busy_turn.export("--resend", backend.url, env={f"{OTLP}TRACES_PROTOCOL": "http/json"})
    binary, text = backend.requests
    assert binary.message == text.message
    assert b'"kind":1' in text.body


@pytest.mark.parametrize(
    ("argument", "variables", "path"),
    [
        ("", {}, "/v1/traces"),
        ("/otlp/", {}, "/otlp/v1/traces"),
        ("/api/v1/traces?key=1", {"TRACES_ENDPOINT": "/unused"}, "/api/v1/traces?key=1"),
        (None, {"ENDPOINT": "/base"}, "/base/v1/traces"),
        (None, {"ENDPOINT": "/base", "TRACES_ENDPOINT": "/exact"}, "/exact"),
        (None, {"TRACES_ENDPOINT": ""}, "/"),
    ],
)
def test_the_url_is_built_by_the_standard_rules(one_turn, backend, argument, variables, path):
    env = {OTLP + name: backend.url + value for name, value in variables.items()}
    one_turn.export("-f", "otlp", *([] if argument is None else [backend.url + argument]), env=env)
    assert [request.path for request in backend.requests] == [path]


def test_the_standard_variables_are_honoured(one_turn, backend):
    env = {
        f"{OTLP}HEADERS": "general=1",
        f"{OTLP}TRACES_HEADERS": " Authorization = Basic%20YQ== , x-team=a%2Cb,",
        f"{OTLP}COMPRESSION": "GZIP",
        f"{OTLP}TIMEOUT": "",
        "OTEL_SERVICE_NAME": "agents",
        "OTEL_RESOURCE_ATTRIBUTES": "team=pay%20ments,service.name=loses",
    }
    one_turn.export(backend.url, env=env)
    [request] = backend.requests
    sent = [request.headers[name] for name in ("authorization", "x-team", "content-encoding")]
    assert sent == ["Basic YQ==", "a,b", "gzip"] and "general" not in request.headers
    assert attributes(request.message.resource_spans[0].resource) == {
        "service.name": "agents",
        "service.version": "2.1.358",
        "host.name": "laptop",
        "team": "pay ments",
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PROTOCOL", "thrift"),
        ("COMPRESSION", "zip"),
        ("TIMEOUT", "10s"),
        ("HEADERS", f"Bearer {SECRET}"),
        ("HEADERS", f"a={SECRET}%0d%0ab: c"),
    ],
)
def test_a_wrong_variable_is_named_and_nothing_is_sent(one_turn, backend, name, value):
    failed = one_turn.export(backend.url, env={OTLP + name: value}, code=1)
    assert OTLP + name in failed.stderr and SECRET not in failed.stderr
    assert not backend.requests


@pytest.mark.parametrize(
    ("variables", "sends_them"),
    [
        ({}, True),
        ({"ENDPOINT": "{url}/other/path"}, True),
        ({"ENDPOINT": "https://other.invalid:4317", "PROTOCOL": "grpc"}, False),
        ({"LOGS_ENDPOINT": "https://other.invalid"}, False),
        ({"PROTOCOL": "grpc"}, False),
    ],
)
def test_credentials_go_only_to_their_own_endpoint(one_turn, backend, variables, sends_them):
    env = {OTLP + name: value.format(url=backend.url) for name, value in variables.items()}
    done = one_turn.export(backend.url, env=env | {f"{OTLP}HEADERS": f"x-key={SECRET}"})
    [request] = backend.requests
    assert (request.headers.get("x-key") == SECRET) == sends_them
    assert (f"not using {OTLP}HEADERS" in done.stderr) != sends_them


def test_grpc_is_refused_for_the_endpoint_that_it_was_set_for(one_turn, backend):
    env = {f"{OTLP}ENDPOINT": backend.url, f"{OTLP}PROTOCOL": "grpc"}
    assert f"{OTLP}PROTOCOL" in one_turn.export("-f", "otlp", env=env, code=1).stderr


def test_a_url_without_its_scheme_is_refused(one_turn, backend):
    failed = one_turn.export("-f", "otlp", backend.url.removeprefix("http://"), code=1)
    assert "must look like http://" in failed.stderr


def test_tls_checks_the_server_and_presents_the_clients_certificate(one_turn, sandbox):
    certificate, key = str(sandbox.root / "cert.pem"), str(sandbox.root / "key.pem")
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    make = [require("openssl"), *options.split(), "-out", certificate, "-keyout", key]
    subprocess.run(make, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    files = {"CERTIFICATE": certificate, "CLIENT_CERTIFICATE": certificate, "CLIENT_KEY": key}
    with Backend(tls) as backend:
        assert "certificate verify failed" in one_turn.export(backend.url, code=1).stderr
        one_turn.export(backend.url, env={OTLP + name: path for name, path in files.items()})
    assert turn_ids(backend) == ["t"]


def test_without_the_extra_it_says_what_to_install(one_turn, backend, monkeypatch):
    for name in list(sys.modules):
        if name.startswith("opentelemetry"):
            monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, "hookwatch_cli.export.otlp.exporter", raising=False)
    assert install_hint("opentelemetry-proto") in one_turn.export(backend.url, code=1).stderr
