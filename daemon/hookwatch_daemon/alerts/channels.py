"""Deliver alerts, each in a process of its own, so one that fails or hangs delays nothing."""

from __future__ import annotations

import asyncio
import html
import os
import shutil
import signal
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from hookwatch.home.config import Config
from hookwatch.live import Problem
from hookwatch.output.text import one_line
from hookwatch_daemon.alerts.alert import Alert
from hookwatch_daemon.alerts.terminal import SessionTerminal
from hookwatch_daemon.privacy import mask
from hookwatch_daemon.problems import Problems

TIMEOUT_S = 30
RUNNING_PER_CHANNEL = 8
CLOSING_GRACE_S = 1.0
_DESKTOP_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
# The text arrives as arguments, and is never part of the script.
_APPLESCRIPT = (
    *("-e", "on run argv"),
    *("-e", "display notification (item 2 of argv) with title (item 1 of argv)"),
    *("-e", "end run"),
)


@dataclass(frozen=True, slots=True)
class AlertDelivery:
    # The config key, such as `alerts.desktop`.
    channel: str
    argv: list[str]
    stdin: bytes = field(default=b"", repr=False)


def deliveries(alert: Alert, config: Config, terminal: SessionTerminal) -> Iterator[AlertDelivery]:
    # It is on by default, so skip it silently if there is no desktop and the user didn't ask.
    desktop = config.alerts.desktop and (("alerts", "desktop") in config.given or _has_desktop())
    if desktop and not terminal.attended:
        yield AlertDelivery("alerts.desktop", desktop_argv(alert, sys.platform))
    for tty in terminal.ttys if config.alerts.bell and not terminal.attended else ():
        yield AlertDelivery("alerts.bell", ["/bin/sh", "-c", r'printf "\a" >"$0"', tty])
    if command := config.alerts.command:
        line = orjson.dumps(alert, option=orjson.OPT_APPEND_NEWLINE)
        yield AlertDelivery("alerts.command", ["/bin/sh", "-c", command], line)
    sender = [sys.executable, "-P", str(Path(__file__).with_name("send_apprise.py"))]
    for number, url in enumerate(config.alerts.urls, 1):
        job = {"url": url, "title": alert.title, "message": alert.message}
        yield AlertDelivery(f"alerts.urls, item {number}", sender, orjson.dumps(job))


def desktop_argv(alert: Alert, platform: str) -> list[str]:
    if platform == "darwin":
        return ["osascript", *_APPLESCRIPT, "--", alert.title, alert.message]
    # The body is markup, and notify-send first expands its backslash escapes. The title is plain.
    body = html.escape(alert.message, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=hookwatch", "--", alert.title, body]


def _has_desktop() -> bool:
    if sys.platform == "darwin":
        return True
    return bool(shutil.which("notify-send")) and any(map(os.environ.get, _DESKTOP_VARIABLES))


class Channels:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._tasks: set[asyncio.Task[None]] = set()
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(RUNNING_PER_CHANNEL)
        )

    def send(self, alert: Alert, config: Config, terminal: SessionTerminal) -> None:
        for delivery in deliveries(alert, config, terminal):
            task = asyncio.create_task(self._deliver(delivery))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def clear_failures(self) -> None:
        for channel in self._slots:
            self._problems.clear(channel)

    async def close(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=CLOSING_GRACE_S)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _deliver(self, delivery: AlertDelivery) -> None:
        async with self._slots[delivery.channel]:
            fault = await attempt(delivery)
        if fault is None:
            self._problems.clear(delivery.channel)
        else:
            message = f"An alert was not delivered ({delivery.channel}): {fault}"
            fix = "Fix or remove it under [alerts] in config.toml."
            self._problems.report(Problem(delivery.channel, "warning", message, fix))


async def attempt(delivery: AlertDelivery) -> str | None:
    """Returns the error, masked and on one line, or None on success."""
    try:
        fault = await _run(delivery)
    except OSError as error:
        fault = f"{error.filename or delivery.argv[0]}: {error.strerror}"
    except ValueError as error:
        fault = str(error)
    return fault and one_line(mask(fault))


async def _run(delivery: AlertDelivery) -> str | None:
    # Not a pipe: we would wait for any background process that inherited it.
    with tempfile.TemporaryFile() as stderr:
        process = await asyncio.create_subprocess_exec(
            *delivery.argv,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(TIMEOUT_S):
                await process.communicate(delivery.stdin)
        except TimeoutError:
            return f"it was killed after {TIMEOUT_S} s"
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if process.returncode == 0:
            return None
        stderr.seek(0)
        said = stderr.read(4096).decode(errors="replace").strip()
        return f"exit status {process.returncode}{f': {said}' if said else ''}"
