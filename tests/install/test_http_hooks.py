"""`install --http` and the daemon's listener, on loopback."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from hookwatch.errors import HookwatchError
from hookwatch.home.http_hooks import ROUTE, Address, HttpListenerFiles
from tests.support.mock_api import bash
from tests.support.real_client import RealClient
from tests.support.sandbox import wait_for
from tests.support.shims import payload


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return Address(*probe.getsockname())


def post(files, body, *, method="POST", route=ROUTE, **headers):
    address = files.address()
    headers = {"Authorization": f"Bearer {files.token()}", **headers}
    with closing(HTTPConnection(address.host, address.port, timeout=60)) as connection:
        connection.request(method, route, body, {k: v for k, v in headers.items() if v})
        response = connection.getresponse()
        return response.status, response.read()


def ports(sandbox):
    daemon = psutil.Process(sandbox.client().health().pid)
    return [tuple(c.laddr) for c in daemon.net_connections("inet") if c.status == "LISTEN"]


@pytest.fixture
def files(sandbox, user):
    user.install(http=True, http_listen=free_address())
    return HttpListenerFiles(sandbox.home)


@pytest.mark.real_client
def test_the_real_client_is_recorded_as_a_witness_saw_it(sandbox, user, files):
    assert files.token().encode() not in user.bytes()
    with RealClient(sandbox, bash("touch x")) as claude:
        witness = claude.add_witness(user.events())
        result = claude.run("Go", "--allowedTools", "Bash", env={"HOOKWATCH_TOKEN": files.token()})
        assert "hook_non_blocking_error" not in json.dumps(claude.transcript(result["session_id"]))
    rows = sandbox.sql("select payload::varchar as payload from events order by id")
    assert [json.loads(row["payload"]) for row in rows] == witness.payloads()
    assert sandbox.sql("select outcome from tool_calls") == [{"outcome": "ok"}]
    assert sandbox.sql("select state from sessions") == [{"state": "ended"}]


@pytest.mark.real_client
def test_a_forgotten_token_harms_no_run_and_is_reported(sandbox, files):
    with RealClient(sandbox, bash("touch x")) as claude:
        claude.run("Go", "--allowedTools", "Bash")
    assert (sandbox.project / "x").exists()
    assert sandbox.sql("select id from events") == []
    assert "HOOKWATCH_TOKEN" in sandbox.client().health().problems[0].fix


@pytest.mark.slow
def test_it_takes_hook_posts_and_nothing_else(sandbox, files):
    refusals = [
        (401, {"Authorization": None}),
        (401, {"Authorization": "Bearer "}),
        (401, {"Authorization": f"Bearer {files.token()}é"}),
        (403, {"Origin": "null"}),
        (403, {"Sec-Fetch-Site": "none"}),
        (404, {"route": "/v1/sql"}),
        (404, {"route": "/v1/events"}),
        (405, {"method": "GET"}),
    ]
    assert [(post(files, payload(), **how)[0], how) for _, how in refusals] == refusals
    assert post(files, b"")[0] == 400
    assert sandbox.sql("select id from events") == []

    assert post(files, payload(pad="x" * 3_000_000), Expect="100-continue") == (200, b"")
    assert post(files, iter([b"not ", b"JSON"])) == (200, b"")
    assert post(files, b"x" * 100_000, **{"Content-Length": str(1 << 40)})[0] == 413
    rows = sandbox.sql("select fault is not null as marked from events order by id")
    assert [row["marked"] for row in rows] == [False, True, True]
    assert sum(sandbox.client().health().refused.values()) == 1

    files.token_file.unlink()
    assert post(files, payload())[0] == 401


@pytest.mark.slow
def test_an_answered_event_outlives_a_kill(sandbox, files):
    daemon = psutil.Process(sandbox.client().health().pid)
    assert post(files, payload(n=1))[0] == 200
    daemon.kill()
    wait_for(lambda: not sandbox.daemons())
    assert len(sandbox.sql("select id from events")) == 1
    wait_for(lambda: ports(sandbox))
    assert post(files, payload(n=2))[0] == 200


@pytest.mark.slow
def test_the_port_is_open_only_while_settings_use_it(sandbox, user):
    user.install()
    with_shim = user.json()
    sandbox.start_daemon()
    assert ports(sandbox) == []

    user.install(http=True)
    assert ports(sandbox) == [("127.0.0.1", HttpListenerFiles(sandbox.home).address().port)]
    assert {handler["type"] for _, handler in user.handlers(ours=True)} == {"http"}
    assert "SessionStart" not in user.events()
    installed = user.bytes()
    user.install()
    assert user.bytes() == installed

    user.install(http=False)
    assert (user.json(), ports(sandbox)) == (with_shim, [])
    user.install(http=True, http_listen=free_address())
    user.uninstall()
    assert (user.path.exists(), ports(sandbox)) == (False, [])


@pytest.mark.slow
def test_a_taken_port_fails_the_install_and_keeps_the_old_one(user, files):
    installed, address = user.bytes(), files.address()
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(HookwatchError, match="use"),
    ):
        user.install(http=True, http_listen=Address(*taken.getsockname()))
    assert (user.bytes(), files.address()) == (installed, address)
    assert post(files, payload())[0] == 200


@pytest.mark.parametrize("text", ["", "0", "70000", "name:80", "127.0.0.1", "::1:80", "80/x"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(HookwatchError, match="not a port"):
        Address.parse(text)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/box", "/box/", f"/box{ROUTE}"])
def test_a_url_keeps_the_path_of_a_proxy(sandbox, path):
    options = "--http", "--http-listen", free_address(), "--http-url", f"http://localhost:1{path}"
    diff = sandbox.run("install", "--dry-run", *options).stdout
    assert f'"http://localhost:1/box{ROUTE}"' in diff
