"""Send alerts when a session needs attention, whether or not a dashboard is open."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime

from aiohttp import web

from hookwatch.errors import DaemonUnavailable
from hookwatch_daemon.alerts.alert import build_alert
from hookwatch_daemon.alerts.channels import Channels
from hookwatch_daemon.alerts.pending import PendingAlerts
from hookwatch_daemon.alerts.sent import SentAlerts
from hookwatch_daemon.alerts.terminal import find_terminal
from hookwatch_daemon.alerts.visits import PaneVisits
from hookwatch_daemon.live import Update
from hookwatch_daemon.services import SERVICES, Services

log = logging.getLogger(__name__)

# Wake this often, to notice a changed config or that the machine was suspended.
MAX_SLEEP_S = 1.0


def setup(app: web.Application) -> None:
    app.cleanup_ctx.append(Alerter(app[SERVICES]).running)
    app.cleanup_ctx.append(PaneVisits(app[SERVICES]).running)


class Alerter:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._pending = PendingAlerts(services.started_at)
        self._sent = SentAlerts(services.home.root / "alerts.sent")
        self._channels = Channels(services.problems)
        self._added = asyncio.Event()
        services.live.subscribe(self._on_update)

    async def running(self, _app: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run())
        yield
        task.cancel()
        await self._channels.close()

    def _on_update(self, update: Update) -> None:
        if (rows := update.rows) is None:
            return
        live = (*rows.sessions, *rows.pending, *rows.loops)
        if self._pending.update(live, update.changed, datetime.now(UTC)):
            self._added.set()

    async def _run(self) -> None:
        config = self._services.config.alerts
        while True:
            if config != self._services.config.alerts:
                config = self._services.config.alerts
                self._channels.clear_failures()
            now = datetime.now(UTC)
            due = self._pending.next_due(config)
            sleep_s = MAX_SLEEP_S if due is None else (due - now).total_seconds()
            if sleep_s <= 0:
                try:
                    await self._send_due(now)
                    continue
                except DaemonUnavailable:
                    pass  # Nothing is being recorded, so the rows may be out of date.
                except Exception:
                    log.exception("alerts failed")
                sleep_s = MAX_SLEEP_S
            self._added.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(sleep_s, MAX_SLEEP_S)):
                    await self._added.wait()

    async def _send_due(self, now: datetime) -> None:
        # Catch up first: an event still in the spool may show that a prompt was answered.
        if problem := await self._services.recorder.settle():
            raise DaemonUnavailable(problem.message)
        config = self._services.config
        for key, due, session in list(self._pending.take_due(config.alerts, now)):
            if key not in self._sent:
                self._sent.add(key)
                terminal = await asyncio.to_thread(find_terminal, session)
                self._channels.send(build_alert(due.kind, due.row, session, now), config, terminal)
