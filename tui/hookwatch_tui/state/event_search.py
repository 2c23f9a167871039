"""Find the events that match a filter, page by page, from the present backwards."""

from __future__ import annotations

from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any

from hookwatch.client import Client
from hookwatch.events import Event, event_time
from hookwatch.reports import parse_since
from hookwatch_tui.draw.figures import now
from hookwatch_tui.state.filtering import Filter
from hookwatch_tui.state.queries import fetch

PAGE = 400
# Each slice of time that gives too few is followed by a longer one.
FIRST_SLICE = timedelta(minutes=10)
GROWTH = 8
# Later than any event, even one stamped by a clock that ran ahead. Sorts after any id, too.
END_OF_TIME, AFTER_ALL_IDS = datetime(9000, 1, 1, tzinfo=UTC), "z"
_UNLISTED = dict.fromkeys(field.name for field in fields(Event))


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

    def admits(self, event: Event) -> bool:
        """As `queries/events.sql` does for stored events."""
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
            and self.words.admits(*texts)
        )

    async def page(
        self, client: Client, before_id: str | None = None, size: int = PAGE
    ) -> list[Event]:
        """Oldest first. Fewer than `size` means that history has no more."""
        first = (await fetch(client, dict[str, datetime | None], "first_event"))[0]["ts"]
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
    """An event with only what a list shows."""
    values: dict[str, Any] = _UNLISTED | columns
    return Event(**values)
