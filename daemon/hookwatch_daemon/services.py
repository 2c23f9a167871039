"""The objects that routes and background tasks share."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

from aiohttp import web

from hookwatch.errors import DaemonUnavailable
from hookwatch.home.config import Config
from hookwatch.home.paths import Home
from hookwatch_daemon.live import Live, Update
from hookwatch_daemon.lost_events import LostEvents
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.recorder import Recorder
from hookwatch_daemon.settings import Settings
from hookwatch_daemon.store.database import Database


@dataclass(frozen=True, slots=True)
class Shutdown:
    """Why the daemon stops. If both fields are None, it was asked to."""

    restart: str | None = None
    failure: str | None = None


class Services:
    def __init__(self, home: Home) -> None:
        self._loop = asyncio.get_running_loop()
        self.home = home
        self.started_at = datetime.now(UTC)
        self.shutdown: asyncio.Future[Shutdown] = self._loop.create_future()
        self.live = Live()
        self.problems = Problems(lambda: self._loop.call_soon_threadsafe(self.live.refresh))
        self.settings = Settings(home, self.problems)
        self.settings.refresh()
        self.lost_events = LostEvents(home.lost_events)
        self.database = Database(home)
        self.recorder = Recorder(
            home, self.database, self.settings, self.problems, self._publish, self._fail
        )

    @property
    def config(self) -> Config:
        return self.settings.config

    def save_events(self) -> int:
        """Spool the events that are only in memory. Returns how many the disk would not take."""
        unsaved = self.recorder.queue.spool_the_rest()
        self.lost_events.set_own(unsaved + self.recorder.queue.dropped)
        return unsaved

    def restart(self, reason: str) -> None:
        """Commit, then re-exec the daemon. Events that fire meanwhile wait in the spool."""
        self.end(Shutdown(restart=reason))

    def end(self, shutdown: Shutdown) -> None:
        if not self.shutdown.done():
            self.shutdown.set_result(shutdown)

    def _publish(self, update: Update) -> None:
        self._loop.call_soon_threadsafe(self.live.publish, update)

    def _fail(self, error: Exception) -> None:
        restart_helps = isinstance(error, DaemonUnavailable)
        shutdown = Shutdown(restart=str(error)) if restart_helps else Shutdown(failure=str(error))
        self._loop.call_soon_threadsafe(self.end, shutdown)


SERVICES = web.AppKey("services", Services)
