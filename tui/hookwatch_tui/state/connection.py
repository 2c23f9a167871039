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
# A daemon that can't start is not tried again as eagerly as a socket is.
FAILED_START_RETRY_S = 10.0
MAX_QUEUED_EVENTS = 5_000


@dataclass(slots=True)
class News:
    """All that happened since the screen last looked."""

    status: Status | None = None
    events: deque[Event] = field(default_factory=lambda: deque(maxlen=MAX_QUEUED_EVENTS))
    # Why the stream is down, if it is.
    outage: str | None = None
    # Events may be missing before these.
    gap: bool = False


class DaemonConnection:
    def __init__(self, client: Client, wake: Callable[[], object]) -> None:
        # A client of our own never starts a daemon, so no query can undo `hookwatch daemon stop`.
        self.client = Client(client.socket, home=client.home, start=False)
        self._first_client: Client | None = client
        self._wake = wake
        self._lock = threading.Lock()
        self._news: News | None = None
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
        """At the user's word: at once, and even after they stopped the daemon."""
        self._start_asked = True
        self._retry.set()

    def take(self) -> News | None:
        with self._lock:
            news, self._news = self._news, None
        return news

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
                pause = max(pause, self._revive(str(error)))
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

    def _revive(self, reason: str) -> float:
        """Start a local daemon that died. Returns how long to wait at least."""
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

    def _post(self, update: Status | list[Event] | str) -> None:
        with self._lock:
            asleep = self._news is None
            news = self._news = self._news or News()
            if isinstance(update, Status):
                news.status, news.outage = update, None
            elif isinstance(update, str):
                news.outage, news.gap = update, True
            else:
                news.gap |= len(news.events) + len(update) > MAX_QUEUED_EVENTS
                news.events += update
        if asleep and not self._closed:
            self._wake()
