import json
import time

import pytest

from tests.daemon.support import payload

pytestmark = pytest.mark.slow


def test_a_wait_is_named_only_if_one_hook_in_the_settings_fits(sandbox):
    def group(matcher, command, **more):
        return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}

    hooks = [
        group("Edit|Write", "format.sh"),
        group("Write", "it's $lint"),
        group("Edit", "upload.sh", **{"async": True}),
    ]
    (sandbox.project / ".claude").mkdir()
    settings = sandbox.project / ".claude" / "settings.json"
    settings.write_text(json.dumps({"hooks": {"PostToolUse": hooks}}))
    start = time.time_ns() - 100 * 10**9
    for number, tool in enumerate(("Edit", "Write", "Read")):
        call = {"tool_name": tool, "tool_use_id": tool, "cwd": str(sandbox.project)}
        ended = start + number * 10**10
        sandbox.spool(payload("PostToolUse", **call), time_ns=ended)
        batch = payload("PostToolBatch", tool_calls=[call], cwd=call["cwd"])
        sandbox.spool(batch, time_ns=ended + (3 - number) * 10**9)

    report = json.loads(sandbox.run("report", "hooks", "-f", "json").stdout)
    assert [(row["command"], row["candidates"], row["wait_ms"]) for row in report] == [
        ("format.sh", None, 2990),
        (None, ["format.sh", "it's $lint"], 1990),
        (None, None, 990),
    ]
    assert sandbox.sql(sandbox.run("report", "hooks", "--show-sql").stdout) == report
    shown = sandbox.run("report", "hooks", "--by", "project")
    for text in ("format.sh †", "~3.0s", "one of: format.sh, it's $lint", "(unknown hook)"):
        assert text in shown.stdout
    assert "hookwatch install --mod" in shown.stderr
    sandbox.run("install", "--mod", "--client-version", "2.1.358")
    assert sandbox.run("report", "hooks").stderr == ""
