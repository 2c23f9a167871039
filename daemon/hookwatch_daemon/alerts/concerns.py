"""Which rows deserve an alert, and when. No I/O and no clock."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from hookwatch.home.config import Alerts
from hookwatch.rows import Agent, Permission, Row, Session, StopLoop, Turn
from hookwatch_daemon.alerts.alert import Subject, subject_id
from hookwatch_daemon.store.batch import RowKey, row_key

# Something that is over is still news for this long, if the daemon was running at the time.
NEWS = timedelta(seconds=60)
# A row that arrives late may be outdated by what follows it, or by its client being found dead.
LATE = timedelta(seconds=2)
LATE_GRACE = timedelta(seconds=3)
# A turn looks finished at its Stop until another hook is seen to block that, and a denial looks
# like nobody's until the transcript names a hook.
REVISABLE = ("long_turn", "denied")
REVISION_GRACE = timedelta(seconds=2)


@dataclass(slots=True)
class Concern:
    kind: str
    row: Subject
    happened_at: datetime
    not_before: datetime


class Concerns:
    def __init__(self, started_at: datetime) -> None:
        self._started_at = started_at
        self._open: dict[tuple[str, str, str], Concern] = {}
        self._live: dict[RowKey, Row] = {}
        # Live ones, and ended ones for as long as they can be in the news.
        self._sessions: dict[str, Session] = {}

    def follow(self, live: Iterable[Row], changed: Iterable[Row], now: datetime) -> bool:
        """Return whether a concern was raised. After a start, only `live` tells what is open."""
        before, self._live = self._live, {row_key(row): row for row in live}
        added = [*changed, *(row for key, row in self._live.items() if before.get(key) != row)]
        gone = [row for key, row in before.items() if key not in self._live]
        for row in (*gone, *added):
            if isinstance(row, Session):
                self._sessions.pop(row.session_id, None)
            elif isinstance(row, Subject):
                self._open.pop(_key(row), None)
        raised = False
        for row in added:
            if isinstance(row, Session):
                if not row.imported and (row.state != "ended" or row.last_activity_at > now - NEWS):
                    self._sessions[row.session_id] = row
            elif isinstance(row, Subject) and (concern := self._concern(row, now)):
                self._open[_key(row)] = concern
                raised = True
        return raised

    def next_due(self, config: Alerts) -> datetime | None:
        return min((_due(concern, config) for concern in self._open.values()), default=None)

    def take_due(self, config: Alerts, now: datetime) -> Iterator[tuple[str, Concern, Session]]:
        """Each with a key that is the same whenever it is the same alert."""
        for key, concern in list(self._open.items()):
            if _due(concern, config) > now:
                continue
            del self._open[key]
            session = self._sessions.get(concern.row.session_id)
            if session and self._is_worth_telling(concern, session, config, now):
                # However many of a run's calls are denied, once is enough.
                subject = session.client_pid if concern.kind == "denied" else key[1:]
                yield f"{concern.kind} {session.session_id} {subject}", concern, session
        self._sessions = {
            session_id: session
            for session_id, session in self._sessions.items()
            if session.state != "ended"
            or session.last_activity_at > now - NEWS - timedelta(seconds=config.prompt_after_s)
        }

    def _concern(self, row: Subject, now: datetime) -> Concern | None:
        match row:
            case Permission(outcome="pending"):
                kind, happened_at = "prompt", row.asked_at
            case Permission(outcome="denied", decided_by="nobody"):
                kind, happened_at = "denied", row.resolved_at or row.asked_at
            case StopLoop(stuck=True):
                kind, happened_at = "loop", row.last_block_at
            case Turn(outcome="failed", ended_at=datetime() as happened_at):
                kind = "api_error"
            case Turn(outcome="completed", ended_at=datetime() as happened_at):
                kind = "long_turn"
            case Agent(error=str(), ended_at=datetime() as happened_at):
                kind = "api_error"
            case _:
                return None
        if not self._is_news(happened_at, now) and kind in ("long_turn", "denied"):
            return None
        if happened_at < max(self._started_at, now - LATE):
            return Concern(kind, row, happened_at, now + LATE_GRACE)
        return Concern(kind, row, happened_at, now + REVISION_GRACE if kind in REVISABLE else now)

    def _is_news(self, happened_at: datetime, now: datetime) -> bool:
        return happened_at >= max(self._started_at, now - NEWS)

    def _is_worth_telling(
        self, concern: Concern, session: Session, config: Alerts, now: datetime
    ) -> bool:
        row, news = concern.row, self._is_news(concern.happened_at, now)
        if concern.kind not in config.kinds:
            return False
        match row:
            case Permission(outcome="pending"):
                return True
            case StopLoop():
                return news or (row.outcome == "running" and session.state != "ended")
            case Turn(outcome="completed"):
                return (concern.happened_at - row.started_at).total_seconds() >= config.long_turn_s
            case Turn():
                # A session that still sits on this error needs someone, however long ago it was.
                sits = session.state == "idle" and session.state_since <= concern.happened_at + LATE
                return news or (sits and session.error is not None)
        return news


def _key(row: Subject) -> tuple[str, str, str]:
    return row.session_id, row.TABLE, subject_id(row)


def _due(concern: Concern, config: Alerts) -> datetime:
    if concern.kind != "prompt":
        return concern.not_before
    return max(concern.not_before, concern.happened_at + timedelta(seconds=config.prompt_after_s))
