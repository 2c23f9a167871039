import asyncio
import json
import threading
from dataclasses import replace
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from hookwatch.home.config import parse_config
from hookwatch_daemon.alerts import channels
from hookwatch_daemon.alerts.alert import Alert
from hookwatch_daemon.alerts.channels import Channels, deliveries, desktop_argv
from hookwatch_daemon.alerts.sent import SentAlerts
from hookwatch_daemon.alerts.terminal import SessionTerminal
from hookwatch_daemon.problems import Problems
from tests.support.sandbox import wait_for

TEXT = '" & (do shell script "touch x") <a href="y">z</a> $(touch x) \\074b>'
ALERT = Alert("prompt", "--help", TEXT, datetime.now(UTC), "s", "/shop", None, "id", None)


async def until(check):
    return await asyncio.to_thread(wait_for, check)


@pytest.fixture
def problems():
    return Problems(lambda: None)


def test_recorded_text_is_neither_markup_nor_an_option_nor_script():
    assert desktop_argv(replace(ALERT, message="<b>&\\074"), "linux")[-3:] == [
        "--",
        "--help",
        "&lt;b&gt;&amp;\\\\074",
    ]
    *script, dashes, title, message = desktop_argv(ALERT, "darwin")
    assert (dashes, title, message) == ("--", "--help", TEXT)
    assert "touch" not in "".join(script)


async def test_a_missing_desktop_is_a_problem_only_if_it_was_asked_for(problems, monkeypatch):
    monkeypatch.setattr(channels.sys, "platform", "linux")
    assert list(deliveries(ALERT, parse_config(""), SessionTerminal())) == []
    Channels(problems).send(ALERT, parse_config("alerts.desktop = true"), SessionTerminal())
    (problem,) = await until(problems.current)
    assert "notify-send: No such file" in problem.message


@pytest.mark.slow
async def test_a_hung_command_is_killed_with_its_children(sandbox, problems, monkeypatch):
    monkeypatch.setattr(channels, "TIMEOUT_S", 2)
    noted = sandbox.root / "pid"
    config = parse_config(f"alerts.command = 'sleep 600 & echo $! >{noted}; wait'")
    Channels(problems).send(ALERT, config, SessionTerminal())
    child = psutil.Process(int(await until(lambda: noted.exists() and noted.read_text())))
    (problem,) = await until(problems.current)
    assert "killed after 2 s" in problem.message
    await until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.slow
async def test_apprise_delivers_and_a_bad_url_stays_secret(problems):
    received = []

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        urls = ["nonsense://hunter2@127.0.0.1", f"json://127.0.0.1:{server.server_port}"]
        sender = Channels(problems)
        sender.send(ALERT, parse_config(f"alerts.urls = {urls}"), SessionTerminal())
        await until(lambda: received and problems.current())
        await sender.close()
    assert (received[0]["title"], received[0]["message"]) == ("--help", TEXT)
    (problem,) = problems.current()
    assert "item 1" in problem.message and "hunter2" not in problem.message


def test_the_record_of_sent_alerts_is_bounded_and_survives_a_torn_write(sandbox, monkeypatch):
    monkeypatch.setattr("hookwatch_daemon.alerts.sent.REMEMBERED", 5)
    file = sandbox.root / "sent"
    file.write_bytes(b"\n12ab\xff")
    SentAlerts(file).add("first")
    sent = SentAlerts(file)
    assert "first" in sent
    for n in range(50):
        sent.add(str(n))
    assert [str(n) in SentAlerts(file) for n in (0, 45, 49)] == [False, True, True]
