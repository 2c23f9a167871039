"""Which status files stand for a session that hookwatch was installed too late for."""

import json
import time

import pytest

from hookwatch.claude.version import parse_version
from hookwatch.home.paths import Home
from hookwatch_daemon.adapters import find_running
from hookwatch_shims import installer
from tests.support.real_client import CLIENT_VERSION


@pytest.mark.parametrize(("scope", "expected"), [("user", ["here", "there"]), ("local", ["here"])])
def test_only_earlier_sessions_that_the_install_covers_are_found(sandbox, scope, expected):
    home = Home(sandbox.root / "Zoë's data")
    (sandbox.claude / "sessions").mkdir(parents=True)
    now_ms = time.time() * 1000
    sessions = {
        "here": (sandbox.project, now_ms - 60_000),
        "there": (sandbox.user_home / "blog", now_ms - 60_000),
        "later": (sandbox.project, now_ms + 3_600_000),
    }
    for pid, (name, (cwd, started_at)) in enumerate(sessions.items(), 100):
        status = {"pid": pid, "sessionId": name, "cwd": str(cwd), "startedAt": started_at}
        (sandbox.claude / f"sessions/{pid}.json").write_text(json.dumps(status))
    (sandbox.claude / "sessions/99.json").write_text('{"pid": 99, "sess')

    def found(shim):
        return sorted(one.session_id for one in find_running(sandbox.claude, shim, ()))

    assert found(home.shim) == []
    options = installer.Options(scope=scope, client_version=parse_version(CLIENT_VERSION))
    installer.install(home, sandbox.project, options)
    assert found(home.shim) == expected
    assert found(sandbox.home.shim) == []
