"""The live stream, read by a thread that reconnects for as long as the dashboard is open."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from hookwatch.client import Client, Stream
from hookwatch.errors import HookwatchError
from hookwatch.events import Event
from hookwatch.home.launch import start_daemon
from hookwatch.live import Status
from hookwatch.protocol.transport import NotListening

FIRST_RETRY_S = 0.1
LAST_RETRY_S = 2.0
# Starting a daemon costs more than connecting to one, so a failed start is retried less often.
FAILED_START_RETRY_S = 10.0
MAX_QUEUED_EVENTS = 5_000


@dataclass(slots=True)
class LiveUpdate:
    """Everything that the daemon has sent since the last redraw."""

    status: Status | None = None
    events: deque[Event] = field(default_factory=lambda: deque(maxlen=MAX_QUEUED_EVENTS))
    # Why the stream is down, if it is.
    outage: str | None = None
    # Some events before these may have been missed, in an outage or because too many were queued.
    gap: bool = False


class DaemonConnection:
    def __init__(self, client: Client, wake: Callable[[], object]) -> None:
        # A client of our own never starts a daemon, so no query can undo `hookwatch daemon stop`.
        self.client = Client(client.socket, home=client.home, start=False)
        self._first_client: Client | None = client
        self._wake = wake
        self._lock = threading.Lock()
        self._update: LiveUpdate | None = None
        self._stream: Stream[Status | list[Event]] | None = None
        self._retry = threading.Event()
        self._start_asked = False
        self._closed = False

    def open(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._retry.set()
        if stream := self._stream:
            stream.close()

    def reconnect(self) -> None:
        """Retry now, and start the daemon even after `hookwatch daemon stop`: the user asked."""
        self._start_asked = True
        self._retry.set()

    def take(self) -> LiveUpdate | None:
        with self._lock:
            update, self._update = self._update, None
        return update

    def _run(self) -> None:
        pause = FIRST_RETRY_S
        while not self._closed:
            # The caller's client makes the first contact, which may start or upgrade the daemon.
            client, self._first_client = self._first_client or self.client, None
            try:
                with client.watch() as self._stream:
                    pause, self._start_asked = FIRST_RETRY_S, False
                    self._read(self._stream)
            except NotListening as error:
                pause = max(pause, self._restart_daemon(str(error)))
            except HookwatchError as error:
                self._post(str(error))
            except OSError as error:
                self._post(f"{error.filename or self.client.socket}: {error.strerror}")
            self._retry.wait(pause)
            self._retry.clear()
            pause = min(LAST_RETRY_S, pause * 2)

    def _read(self, stream: Stream[Status | list[Event]]) -> None:
        if not self._closed:
            for update in stream:
                self._post(update)

    def _restart_daemon(self, reason: str) -> float:
        """Start a local daemon that died. Returns the least time to wait before reconnecting."""
        home = self.client.home
        asked, self._start_asked = self._start_asked, False
        if home is None:
            self._post(reason)
        elif not asked and home.stopped.exists():
            self._post("the daemon was stopped; press r to start it")
        elif not asked and not home.root.is_dir():
            self._post(f"{home.root} was removed; press r to start afresh")
        elif not self._closed:
            try:
                start_daemon(home)
            except (HookwatchError, OSError) as error:
                self._post(str(error))
                return FAILED_START_RETRY_S
        return 0

    def _post(self, item: Status | list[Event] | str) -> None:
        """Add a status, events or the reason for an outage to the queued update."""
        with self._lock:
            was_empty = self._update is None
            update = self._update = self._update or LiveUpdate()
            if isinstance(item, Status):
                update.status, update.outage = item, None
            elif isinstance(item, str):
                update.outage, update.gap = item, True
            else:
                update.gap |= len(update.events) + len(item) > MAX_QUEUED_EVENTS
                update.events += item
        if was_empty and not self._closed:
            self._wake()
