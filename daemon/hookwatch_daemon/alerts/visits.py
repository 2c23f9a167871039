"""Mark a finished session as seen when the user visits its tmux pane."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime

from aiohttp import web

from hookwatch.errors import DaemonUnavailable
from hookwatch.labels import is_unseen
from hookwatch.rows import Session
from hookwatch.tmux.server import Pane, local_pane, viewers
from hookwatch_daemon.model import Seen
from hookwatch_daemon.services import Services

POLL_S = 1.0


class PaneVisits:
    """A pane is visited when it comes to the front, or when the user types in it.

    Being in front is not enough: the user may have sent a prompt and left for lunch.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._unseen: dict[Pane, Session] = {}
        self._changed = asyncio.Event()
        services.live.subscribe(lambda _: self._on_update())

    async def running(self, _app: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run())
        yield
        task.cancel()

    def _on_update(self) -> None:
        sessions = filter(is_unseen, self._services.live.rows.sessions)
        unseen = {pane: session for session in sessions if (pane := local_pane(session))}
        if unseen.keys() - self._unseen.keys():
            self._changed.set()
        self._unseen = unseen

    async def _run(self) -> None:
        # The unseen panes that nobody had in front at the last poll.
        hidden: set[Pane] = set()
        while True:
            # With nothing unseen there is no timeout, so tmux is not polled.
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_S if self._unseen else None):
                    await self._changed.wait()
            self._changed.clear()
            with suppress(DaemonUnavailable):
                hidden = await self._poll(self._unseen, hidden)

    async def _poll(self, unseen: dict[Pane, Session], was_hidden: set[Pane]) -> set[Pane]:
        hidden, now = set(unseen), datetime.now(UTC)
        for server in {pane.server for pane in unseen}:
            for viewer in await asyncio.to_thread(viewers, server):
                hidden.discard(viewer.pane)
                if (session := unseen.get(viewer.pane)) and (
                    viewer.pane in was_hidden or viewer.typed_at > session.state_since.timestamp()
                ):
                    await self._services.recorder.signal(Seen(session.session_id, now))
        return hidden
