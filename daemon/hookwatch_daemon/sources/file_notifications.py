"""Report the files that change. Notifications can be lost, so the follower also polls."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Iterable

import watchfiles

log = logging.getLogger(__name__)


class FileNotifications:
    def __init__(self, on_change: Callable[[set[str]], None]) -> None:
        self._on_change = on_change
        self._folders: frozenset[str] = frozenset()
        self._stop = threading.Event()

    def watch(self, folders: Iterable[str]) -> None:
        """Paths can't be added to a running watch, so a new one takes its place."""
        wanted = frozenset(filter(os.path.isdir, folders))
        if wanted == self._folders:
            return
        self._stop.set()
        self._folders, self._stop = wanted, threading.Event()
        if wanted:
            threading.Thread(
                target=self._run, args=(wanted, self._stop), name="notifications", daemon=True
            ).start()

    def _run(self, folders: frozenset[str], stop: threading.Event) -> None:
        try:
            for changes in watchfiles.watch(
                *folders,
                watch_filter=None,
                step=40,
                debounce=80,
                stop_event=stop,
                recursive=False,
                raise_interrupt=False,
            ):
                self._on_change({path for _, path in changes})
        except Exception as error:
            log.info("no file notifications, so changes show within a second: %s", error)
