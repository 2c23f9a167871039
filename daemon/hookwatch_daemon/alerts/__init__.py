"""Tell the user what needs them, whether or not a dashboard is open."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime

from aiohttp import web

from hookwatch.errors import DaemonUnavailable
from hookwatch_daemon.alerts.alert import word_alert
from hookwatch_daemon.alerts.channels import Channels
from hookwatch_daemon.alerts.concerns import Concerns
from hookwatch_daemon.alerts.sent import SentAlerts
from hookwatch_daemon.live import Update
from hookwatch_daemon.services import SERVICES, Services

log = logging.getLogger(__name__)

# So that a changed config, or a machine that slept, is noticed.
LONGEST_NAP_S = 1.0


def setup(app: web.Application) -> None:
    app.cleanup_ctx.append(Alerter(app[SERVICES]).running)


class Alerter:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._concerns = Concerns(services.started_at)
        self._sent = SentAlerts(services.home.root / "alerts.sent")
        self._channels = Channels(services.problems)
        self._raised = asyncio.Event()
        services.live.subscribe(self._follow)

    async def running(self, _app: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run())
        yield
        task.cancel()
        await self._channels.close()

    def _follow(self, update: Update) -> None:
        if (rows := update.rows) is None:
            return
        live = (*rows.sessions, *rows.pending, *rows.loops)
        if self._concerns.follow(live, update.changed, datetime.now(UTC)):
            self._raised.set()

    async def _run(self) -> None:
        config = self._services.config.alerts
        while True:
            if config != self._services.config.alerts:
                config = self._services.config.alerts
                self._channels.forget_failures()
            now = datetime.now(UTC)
            due = self._concerns.next_due(config)
            nap_s = LONGEST_NAP_S if due is None else (due - now).total_seconds()
            if nap_s <= 0:
                try:
                    await self._send_due(now)
                    continue
                except DaemonUnavailable:
                    pass  # Nothing is being recorded, so the rows may be out of date.
                except Exception:
                    log.exception("alerts failed")
                nap_s = LONGEST_NAP_S
            self._raised.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(nap_s, LONGEST_NAP_S)):
                    await self._raised.wait()

    async def _send_due(self, now: datetime) -> None:
        # What is still in the spool or a transcript may show that the matter is over.
        if problem := await self._services.recorder.settle():
            raise DaemonUnavailable(problem.message)
        config = self._services.config
        for key, concern, session in self._concerns.take_due(config.alerts, now):
            if key not in self._sent:
                self._sent.add(key)
                self._channels.send(word_alert(concern.kind, concern.row, session, now), config)
