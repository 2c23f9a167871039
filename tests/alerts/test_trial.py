"""`hookwatch doctor --test-alerts`."""

import json

import pytest

pytestmark = pytest.mark.slow


def test_each_channel_is_tried_and_reported(sandbox):
    sandbox.write_config("[alerts]\ndesktop = false")
    nothing = sandbox.run("doctor", "--test-alerts", check=False)
    assert nothing.returncode == 1 and "no alert was sent" in nothing.stderr

    received = sandbox.root / "received"
    for program in ("notify-send", "osascript"):
        (sandbox.bin / program).write_text("#!/bin/sh\necho no display >&2; exit 3\n")
        (sandbox.bin / program).chmod(0o755)
    sandbox.write_config(f"[alerts]\ndesktop = true\ncommand = 'cat >{received}'")
    done = sandbox.run("doctor", "--test-alerts", check=False)
    assert done.returncode == 1
    assert "failed   alerts.desktop: exit status 3: no display" in done.stdout
    assert "sent     alerts.command\n         If it didn't appear:" in done.stdout
    assert json.loads(received.read_text())["kind"] == "test"
