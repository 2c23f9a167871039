"""Find the events that match a filter, a page at a time, newest page first."""

from __future__ import annotations

from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any

from hookwatch.client import Client
from hookwatch.events import Event, event_time
from hookwatch.reports import parse_since
from hookwatch_tui.state.filtering import Filter
from hookwatch_tui.state.periods import now
from hookwatch_tui.state.queries import fetch, fetch_sql

PAGE = 400
# A search looks at the last 10 minutes, then the 80 before those, and so on until a page is full.
FIRST_SLICE = timedelta(minutes=10)
GROWTH = 8
# Later than any event, even one stamped by a clock that ran ahead. Sorts after any id, too.
END_OF_TIME, AFTER_ALL_IDS = datetime(9000, 1, 1, tzinfo=UTC), "z"
# DuckDB answers this from its statistics, without a scan.
_FIRST_EVENT = "SELECT min(ts) AS ts FROM events"
_EMPTY_EVENT = dict.fromkeys(field.name for field in fields(Event))


@dataclass(frozen=True, slots=True)
class EventSearch:
    words: Filter = Filter()  # noqa: RUF009
    session: str | None = None
    before: datetime | None = None

    @classmethod
    def parse(cls, text: str) -> EventSearch:
        """Raises `HookwatchError` for a `before:` that is no time."""
        words, named = [], {}
        for word in text.split():
            name, colon, value = word.partition(":")
            if colon and name in ("session", "before"):
                named[name] = value
            else:
                words.append(word)
        before = parse_since(named["before"]) if named.get("before") else None
        return cls(Filter.parse(" ".join(words)), named.get("session") or None, before)

    def matches(self, event: Event) -> bool:
        """For live events. `queries/events.sql` applies the same filter to stored ones."""
        texts = (
            event.event,
            event.tool_name,
            event.session_id,
            event.cwd,
            event.summary,
            event.fault,
        )
        return (
            (self.before is None or event.ts <= self.before)
            and (event.session_id or "").startswith(self.session or "")
            and self.words.matches(*texts)
        )

    async def page(
        self, client: Client, before_id: str | None = None, size: int = PAGE
    ) -> list[Event]:
        """Oldest first. Fewer than `size` means that history has no more."""
        first = (await fetch_sql(client, dict[str, datetime | None], _FIRST_EVENT, {}))[0]["ts"]
        until = event_time(before_id) if before_id else self.before or END_OF_TIME
        found: list[Event] = []
        length = FIRST_SLICE
        while first is not None and until >= first and len(found) < size:
            since = max(first, min(until, now()) - length)
            found += await fetch(
                client,
                _listed,
                "events",
                since=since,
                until=until,
                before=before_id or AFTER_ALL_IDS,
                wanted=self.words.wanted,
                unwanted=self.words.unwanted,
                session=self.session,
                limit=size - len(found),
            )
            until, length = since - timedelta(microseconds=1), length * GROWTH
        return found[::-1]


def _listed(**columns: Any) -> Event:
    """An event with the columns that a list needs, and None in the others."""
    values: dict[str, Any] = _EMPTY_EVENT | columns
    return Event(**values)
