"""The queue of incoming events. Each arrives by socket and by spool, and is passed on once."""

from __future__ import annotations

import heapq
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from hookwatch.live import Problem
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.sources.spool import Envelope, Spool

CHUNK_EVENTS = 500
CHUNK_BYTES = 8 << 20
# Once the queued payloads exceed this, only ids are queued, and read from the spool later.
MEMORY_BYTES = 128 << 20
# An event that comes by socket within this time needs no duplicate check in the database: had
# this daemon stored it, its id would still be among the recent ones.
_FRESH_NS = 5 * 10**9
_REMEMBER_S = 15.0


class EventQueue:
    def __init__(self, spool: Spool, problems: Problems) -> None:
        self._spool = spool
        self._problems = problems
        self._inbox: deque[Envelope | str] = deque()
        self._bytes_in = self._bytes_out = 0
        self._order: list[str] = []
        # None stands for an event that is only in the spool.
        self._waiting: dict[str, Envelope | None] = {}
        # Likewise. An event that came by socket is kept, as the spool may have had no room for it.
        self._uncommitted: dict[str, Envelope | None] = {}
        self._recent: set[str] = set()
        self._older: set[str] = set()
        self._rotated_at = time.monotonic()
        self._started_ns = time.time_ns()
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._inbox) + len(self._waiting)

    def offer(self, arrival: Envelope | str) -> None:
        """Add an event, or the id of a spooled one. Safe to call from the event loop."""
        if isinstance(arrival, Envelope):
            if self._bytes_in - self._bytes_out + len(arrival.stdin) <= MEMORY_BYTES:
                self._bytes_in += len(arrival.stdin)
            elif self._spool.holds(arrival.id):
                arrival = arrival.id
            else:
                self.dropped += 1
                return
        self._inbox.append(arrival)

    def gather(self, *, scan: bool) -> str:
        """Sort new arrivals into the queue; with `scan`, the spool too. Returns the newest id."""
        spooled = self._spool.ids() if scan else ()
        for _ in range(len(self._inbox)):
            arrival = self._inbox.popleft()
            if isinstance(arrival, str):
                self._queue(arrival, None)
            elif arrival.id in self._recent or arrival.id in self._older:
                self._bytes_out += len(arrival.stdin)
            else:
                self._queue(arrival.id, arrival)
        for event_id in spooled:
            self._queue(event_id, None)
        if time.monotonic() - self._rotated_at > _REMEMBER_S:
            self._older, self._recent, self._rotated_at = self._recent, set(), time.monotonic()
        return max(self._order, default="")

    def has_up_to(self, newest: str) -> bool:
        return bool(self._order) and self._order[0] <= newest

    def next_chunk(self) -> tuple[list[Envelope], list[str]]:
        """The oldest events, and the ids among them that may be in the database already."""
        chunk, maybe_stored, size, now = list[Envelope](), list[str](), 0, time.time_ns()
        while self._order and len(chunk) < CHUNK_EVENTS and size < CHUNK_BYTES:
            event_id = heapq.heappop(self._order)
            sent = self._waiting.pop(event_id)
            if sent is not None:
                self._bytes_out += len(sent.stdin)
            if envelope := sent or self._read(event_id):
                fired = int(event_id[:16], 16)
                if sent is None or fired < self._started_ns or abs(now - fired) > _FRESH_NS:
                    maybe_stored.append(event_id)
                chunk.append(envelope)
                size += len(envelope.stdin)
                self._uncommitted[event_id] = sent
                self._recent.add(event_id)
        return chunk, maybe_stored

    def put_back(self, chunk: list[Envelope]) -> None:
        for envelope in chunk:
            self._uncommitted.pop(envelope.id, None)
            self._bytes_out -= len(envelope.stdin)
            self._queue(envelope.id, envelope)

    def committed(self, ids: Iterable[str]) -> None:
        for event_id in ids:
            self._uncommitted.pop(event_id, None)

    def forget_uncommitted(self) -> None:
        """Their batch was dropped, so queue them again. The next scan finds the spooled ones."""
        sent = [envelope for envelope in self._uncommitted.values() if envelope]
        self._uncommitted.clear()
        self.put_back(sent)

    def spool_the_rest(self) -> int:
        """Spool the events that are only in memory, from any thread. Returns how many are left."""
        held = (
            *self._inbox.copy(),
            *self._waiting.copy().values(),
            *self._uncommitted.copy().values(),
        )
        spooled = set(self._spool.ids())
        unsaved = [one for one in held if isinstance(one, Envelope) and one.id not in spooled]
        with suppress(OSError):
            while unsaved:
                self._spool.write(unsaved[-1])
                unsaved.pop()
        return len({envelope.id for envelope in unsaved})

    def _queue(self, event_id: str, envelope: Envelope | None) -> None:
        if event_id in self._uncommitted or event_id in self._waiting:
            self._bytes_out += len(envelope.stdin) if envelope else 0
        else:
            self._waiting[event_id] = envelope
            heapq.heappush(self._order, event_id)

    def _read(self, event_id: str) -> Envelope | None:
        try:
            return self._spool.read(event_id)
        except OSError as error:
            message = f"can't read {error.filename}: {error.strerror}"
            self._problems.report(
                Problem("spool", "warning", message, "Make the file readable."), for_s=5
            )
            return None
