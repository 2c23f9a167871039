"""The client for the daemon's API, shared by the command line, the dashboard and user code."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote, urlencode

from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.events import Event
from hookwatch.home.build import Build, current_build
from hookwatch.home.paths import Home, check_socket_folder
from hookwatch.live import Decision, Delivery, Health, ImportProgress, Prompt, Status
from hookwatch.protocol.decode import decode
from hookwatch.protocol.transport import Exchange, NotListening, Unanswered, unsaved_events
from hookwatch.result import Result

T = TypeVar("T")

# Long enough for a daemon to catch up on a large spool before it answers.
ANSWER_TIMEOUT_S = 120.0
HEALTH_TIMEOUT_S = 15.0
# Short, so that the dashboard soon notices a frozen daemon and stops showing stale state.
WATCH_TIMEOUT_S = 6.0


def connect(
    socket: str | os.PathLike[str] | None = None,
    *,
    home: str | os.PathLike[str] | None = None,
    start: bool = True,
) -> Client:
    """Connect to the daemon of `home`, starting it if needed, or to the one behind `socket`."""
    if socket is not None:
        return Client(Path(socket).expanduser(), home=None, start=False)
    located = Home.locate() if home is None else Home(Path(home).expanduser())
    return Client(located.socket, home=located, start=start)


class Stream(Generic[T]):
    """An iterator over what the daemon pushes. `close()` ends it, from any thread."""

    def __init__(self, exchange: Exchange, items: Iterator[T], *, endless: bool = True) -> None:
        self._exchange = exchange
        self._items = items
        self._endless = endless
        self._closed = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        try:
            return next(self._items)
        except (DaemonUnavailable, StopIteration) as end:
            if self._closed or (isinstance(end, StopIteration) and not self._endless):
                raise StopIteration from None
            if isinstance(end, Unanswered):
                raise
            raise DaemonUnavailable("the daemon closed the live stream") from None

    def close(self) -> None:
        self._closed = True
        self._exchange.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client:
    """Each call has its own connection, so threads can share a client."""

    def __init__(self, socket: Path, *, home: Home | None, start: bool) -> None:
        self.socket = socket
        # None if only a socket was given: that daemon's files and pids may be on another machine.
        self.home = home
        self._start = start
        self._checked = False

    def close(self) -> None:
        """Does nothing: a client keeps no connection open between calls."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sql(
        self,
        query: str,
        parameters: Sequence[Any] | Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
    ) -> Result:
        """Run a read-only query, with `?` or `$name` parameters."""
        return Result(self, query, parameters, timeout)

    def status(self, *, settle: bool = True, timeout: float = ANSWER_TIMEOUT_S) -> Status:
        """Live sessions, prompts and loops. `settle=False` may miss the last second's events."""
        route = "/v1/status" if settle else "/v1/status?settle=false"
        return decode(Status, self.request("GET", route, timeout=timeout).json())

    def health(self) -> Health:
        return decode(Health, self.request("GET", "/v1/health", timeout=HEALTH_TIMEOUT_S).json())

    def event(self, event_id: str) -> Event:
        return decode(Event, self.request("GET", f"/v1/events/{quote(event_id, '')}").json())

    def events(
        self,
        *,
        session: str | None = None,
        event: Sequence[str] | str = (),
        tool: Sequence[str] | str = (),
        client: str | None = None,
        last: int = 0,
        after: str | None = None,
        follow: bool = True,
    ) -> Stream[Event]:
        """Events from now on, preceded by the `last` stored ones or by those `after` an id.

        `session` may be the start of an id.
        """
        filters: dict[str, object] = {"session": session or (), "event": event, "tool": tool}
        filters |= {"client": client} if client else {}
        filters |= {"after": after} if after else {"last": last}
        filters["follow"] = str(follow).lower()
        exchange = self._subscribe(f"/v1/events?{urlencode(filters, doseq=True)}")
        messages = takewhile(lambda message: "end" not in message, exchange.messages())
        events = (decode(Event, message) for message in messages)
        return Stream(exchange, events, endless=follow)

    def watch(self) -> Stream[Status | list[Event]]:
        """Yield the status now and after each change, and new events without their payloads."""
        exchange = self._subscribe("/v1/live", WATCH_TIMEOUT_S)
        updates: Iterator[Status | list[Event]] = (
            decode(Status, message["status"])
            if "status" in message
            else [decode(Event, event) for event in message.get("events", ())]
            for message in exchange.messages()
        )
        return Stream(exchange, updates)

    def prompt(self, permission_id: str) -> Prompt:
        route = f"/v1/permissions/{quote(permission_id, '')}"
        return decode(Prompt, self.request("GET", route).json())

    def decide(self, permission_id: str, decision: Decision) -> None:
        route = f"/v1/permissions/{quote(permission_id, '')}/decision"
        self.request("POST", route, decision).json()

    def dismiss(self, permission_id: str) -> None:
        """Take a deferred call off the pending list."""
        self.request("POST", f"/v1/permissions/{quote(permission_id, '')}/dismiss").json()

    def break_loop(self, session: str, loop_id: str | None = None) -> list[str]:
        """End a session's Stop loops, or one of them, at the next Stop. Returns the loops' ids."""
        route = f"/v1/sessions/{quote(session, '')}/break"
        return list(self.request("POST", route, {"loop_id": loop_id}).json()["loops"])

    def send(self, session: str, text: str, *, wait: float = 10) -> Delivery:
        """Give a session its next prompt, waiting up to `wait` seconds for it to be taken.

        Raises with the reason if it was not sent or was refused.
        """
        from hookwatch.live import Delivery

        route, body = f"/v1/sessions/{quote(session, '')}/send", {"text": text, "wait_s": wait}
        answer = self.request("POST", route, body, timeout=ANSWER_TIMEOUT_S + wait)
        return decode(Delivery, answer.json())

    def mark_seen(self, session_id: str) -> None:
        self.request("POST", f"/v1/sessions/{quote(session_id, '')}/seen").json()

    def import_history(self, paths: Sequence[Path] = ()) -> Iterator[ImportProgress]:
        """Import transcripts or spool folders; by default, all of Claude Code's transcripts."""
        body = {"paths": [os.path.abspath(path) for path in paths]}
        for message in self.request("POST", "/v1/import", body, timeout=None).messages():
            if "error" in message:
                raise HookwatchError(message["error"])
            progress = decode(ImportProgress, message)
            yield progress
            if progress.finished:
                return
        raise DaemonUnavailable("the daemon stopped during the import; run it again to continue")

    def probe_arrival(self, token: str) -> datetime | None:
        """When the shim saw the probe event that carried `token`, if the daemon got it."""
        seen = self.request("GET", f"/v1/probes/{quote(token, '')}").json()["seen_at"]
        return datetime.fromisoformat(seen) if seen else None

    def request(
        self,
        method: str,
        route: str,
        body: object = None,
        *,
        timeout: float | None = ANSWER_TIMEOUT_S,
    ) -> Exchange:
        """Send a request to any of the documented routes, without waiting for its answer."""
        if self.home is not None and not self._checked:
            check_socket_folder(self.home)
            if self._start:
                self._replace_older_daemon(self.home)
            self._checked = True
        try:
            return Exchange(self.socket, method, route, body, timeout)
        except NotListening:
            if self.home is None or not self._start:
                raise
        from hookwatch.home.launch import start_daemon

        start_daemon(self.home)
        return Exchange(self.socket, method, route, body, timeout)

    def _subscribe(self, route: str, silence_s: float = HEALTH_TIMEOUT_S) -> Exchange:
        exchange = self.request("GET", route)
        exchange.response()
        # The daemon sends a blank line every few seconds, so silence means that it is frozen.
        exchange.set_timeout(silence_s)
        return exchange

    def _replace_older_daemon(self, home: Home) -> None:
        try:
            running = Exchange(self.socket, "GET", "/v1/health", None, HEALTH_TIMEOUT_S).json()
        except NotListening:
            return
        is_older = current_build().is_newer_than(
            Build(running["version"], running.get("build_time", 0))
        )
        if is_older and not unsaved_events(self.socket):
            from hookwatch.home.launch import replace_daemon

            replace_daemon(home)
