"""`POST /v1/alerts/test`: send a test alert, in the environment that real ones are sent from."""

from __future__ import annotations

import asyncio
import sys
from contextlib import suppress
from datetime import UTC, datetime

import psutil
from aiohttp import web

from hookwatch.errors import HookwatchError
from hookwatch.protocol.alert_tests import ChannelTest
from hookwatch_daemon.alerts.alert import Alert
from hookwatch_daemon.alerts.channels import AlertDelivery, attempt, deliveries
from hookwatch_daemon.alerts.terminal import SessionTerminal
from hookwatch_daemon.api.peer import peer_pid
from hookwatch_daemon.api.replies import json_reply
from hookwatch_daemon.services import SERVICES

_IF_UNSEEN = {
    "alerts.desktop": (
        "macOS shows it as coming from Script Editor, and drops it silently unless that may "
        'notify. In Script Editor, run `display notification "test"` once and allow it, or turn '
        "it on in System Settings > Notifications. Also check Focus."
        if sys.platform == "darwin"
        else "Check Do Not Disturb, and that `notify-send test` works. The daemon uses the "
        "display that `hookwatch install` was run on; run that again from your desktop."
    ),
    "alerts.bell": "Turn on the bell in your terminal's settings, and check tmux's bell-action.",
    "alerts.command": (
        "The command gets the alert as JSON on stdin. It runs in /, with only a few variables "
        "such as HOME and PATH, so use absolute paths."
    ),
    "alerts.urls": "Check the URL's token and channel against Apprise's page for the service.",
}


def setup(app: web.Application) -> None:
    app.router.add_post("/v1/alerts/test", _test)


async def _test(request: web.Request) -> web.Response:
    services = request.app[SERVICES]
    # This also loads a config that was saved a moment ago.
    if (problem := await services.recorder.settle()) and problem.key == "config":
        raise HookwatchError(problem.with_fix)
    alert = Alert(
        kind="test",
        title="hookwatch test",
        message="If you can read this, alerts reach you.",
        ts=datetime.now(UTC),
        session_id="test",
        project=None,
        session_title=None,
        id="test",
        tmux_pane=None,
    )
    terminal, config = _terminal_of(request), services.config
    tests = list(await asyncio.gather(*map(_try, deliveries(alert, config, terminal))))
    tried = {test.channel for test in tests}
    for channel, is_on, reason in (
        ("alerts.desktop", config.alerts.desktop, "the daemon has no desktop or no notify-send"),
        ("alerts.bell", config.alerts.bell, "this command has no terminal to ring"),
    ):
        if is_on and channel not in tried:
            tests.append(ChannelTest(channel, "skipped", reason, _IF_UNSEEN[channel]))
    return json_reply({"channels": tests})


async def _try(delivery: AlertDelivery) -> ChannelTest:
    error, advice = await attempt(delivery), _IF_UNSEEN[delivery.channel.partition(",")[0]]
    return ChannelTest(delivery.channel, "failed" if error else "sent", error, advice)


def _terminal_of(request: web.Request) -> SessionTerminal:
    with suppress(psutil.Error):
        pid = peer_pid(request.get_extra_info("socket"))
        if pid and (tty := psutil.Process(pid).terminal()):
            return SessionTerminal(ttys=(tty,))
    return SessionTerminal()
