"""Refresh today's totals, but only after something has changed."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import date

from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch_tui.state.live_state import LiveState, Today
from hookwatch_tui.state.periods import midnight, today
from hookwatch_tui.state.queries import fetch

REFRESH_S = 2.0


class Totals:
    def __init__(self, client: Client, live: LiveState) -> None:
        self._client = client
        self._live = live
        self._known_for: tuple[int, date] | None = None
        self._not_before = 0.0

    @property
    def due(self) -> bool:
        stale = self._known_for != (self._live.revision, today())
        return stale and self._live.connected and time.monotonic() >= self._not_before

    async def refresh(self) -> None:
        started, self._not_before = time.monotonic(), float("inf")
        asked_for = (self._live.revision, today())
        # A failure needs no notice here: the banner or the screen's own query reports the cause.
        with suppress(HookwatchError):
            totals = await fetch(self._client, Today, "today", midnight=midnight(asked_for[1]))
            self._live.today, self._known_for = totals[0], asked_for
        self._not_before = started + max(REFRESH_S, 10 * (time.monotonic() - started))
