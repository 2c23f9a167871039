"""The current time, and the periods that `+` and `-` step through."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from hookwatch.events import EPOCH

# None is all of history.
DAYS = (1, 7, 30, 90, 365, None)


def now() -> datetime:
    return datetime.now(UTC)


def today() -> date:
    return now().astimezone().date()


def midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()


@dataclass(frozen=True, slots=True)
class Period:
    days: int | None = 30

    def __str__(self) -> str:
        return {None: "all time", 1: "today"}.get(self.days, f"last {self.days} days")

    @property
    def start(self) -> datetime:
        return midnight(today() - timedelta(self.days - 1)) if self.days else EPOCH

    def stepped(self, step: int) -> Period:
        return Period(DAYS[max(0, min(DAYS.index(self.days) + step, len(DAYS) - 1))])
