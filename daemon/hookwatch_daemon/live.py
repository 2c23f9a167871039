"""The model's latest live rows, and the subscribers to notify when they change."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hookwatch.events import Event
from hookwatch.live import LimitUse
from hookwatch.rows import Row
from hookwatch_daemon.model import LiveRows

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Update:
    # None if they haven't changed, or are not known yet because the daemon is catching up.
    rows: LiveRows | None
    # The rows of any table that live signals have added or changed.
    changed: list[Row]
    events: list[Event]


class Live:
    """Used on the event loop only."""

    def __init__(self) -> None:
        self.rows = LiveRows()
        self.known = False
        self.answerable: list[str] = []
        self.breaking: list[str] = []
        self.reachable: set[str] = set()
        self.limits: list[LimitUse] = []
        self._subscribers: list[Callable[[Update], None]] = []

    def subscribe(self, callback: Callable[[Update], None]) -> Callable[[], None]:
        """Returns the function that ends the subscription."""
        self._subscribers.append(callback)
        return lambda: self._subscribers.remove(callback)

    def publish(self, update: Update) -> None:
        if update.rows is not None:
            self.rows, self.known = update.rows, True
        for callback in list(self._subscribers):
            try:
                callback(update)
            except Exception:
                log.exception("a subscriber failed")

    def set_control(self, answerable: Iterable[str], breaking: Iterable[str]) -> None:
        control = list(answerable), list(breaking)
        if control != (self.answerable, self.breaking):
            self.answerable, self.breaking = control
            self.refresh()

    def set_reachable(self, session_ids: Iterable[str]) -> None:
        if (reachable := set(session_ids)) != self.reachable:
            self.reachable = reachable
            self.refresh()

    def set_limits(self, limits: list[LimitUse]) -> None:
        if limits != self.limits:
            self.limits = limits
            self.refresh()

    def refresh(self) -> None:
        """Notify subscribers that something other than the rows has changed, such as health."""
        self.publish(Update(self.rows if self.known else None, [], []))
