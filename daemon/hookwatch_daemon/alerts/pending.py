"""Which rows deserve an alert, and when. No I/O and no clock."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from hookwatch.home.config import Alerts
from hookwatch.rows import Agent, Permission, Row, Session, StopLoop, Turn
from hookwatch_daemon.alerts.alert import Subject, subject_id
from hookwatch_daemon.store.batch import RowKey, row_key

# A past event, such as a finished turn, gets an alert only if it is at most this old.
RECENT = timedelta(seconds=60)
# A row that arrives this late comes from a backlog, so its alert waits for later events. They
# may show that the prompt was answered, or that Claude Code has exited.
LATE = timedelta(seconds=2)
LATE_GRACE = timedelta(seconds=3)
# A turn looks finished at its Stop until another hook is seen to block that, and a denial looks
# like nobody's until the transcript names a hook. A fast loop is stuck just before it's capped.
REVISABLE = ("long_turn", "denied", "loop")
REVISION_GRACE = timedelta(seconds=2)


@dataclass(slots=True)
class PendingAlert:
    kind: str
    row: Subject
    happened_at: datetime
    not_before: datetime


class PendingAlerts:
    def __init__(self, started_at: datetime) -> None:
        self._started_at = started_at
        self._open: dict[tuple[str, str, str], PendingAlert] = {}
        self._live: dict[RowKey, Row] = {}
        # Live sessions, and those that ended recently enough to get an alert.
        self._sessions: dict[str, Session] = {}
        # When each of those last had its main thread's loop capped or broken.
        self._failed_loop_at: dict[str, datetime] = {}

    def update(self, live: Iterable[Row], changed: Iterable[Row], now: datetime) -> bool:
        """Return whether an alert was added. After a restart, open prompts are only in `live`."""
        before, self._live = self._live, {row_key(row): row for row in live}
        added = [*changed, *(row for key, row in self._live.items() if before.get(key) is not row)]
        gone = [row for key, row in before.items() if key not in self._live]
        replaced = {}
        for row in (*gone, *added):
            if isinstance(row, Session):
                self._sessions.pop(row.session_id, None)
            elif isinstance(row, Subject) and (alert := self._open.pop(_key(row), None)):
                replaced[_key(row)] = alert
        any_added = False
        for row in added:
            if isinstance(row, Session):
                if not row.imported and (
                    row.state != "ended" or row.last_activity_at > now - RECENT
                ):
                    self._sessions[row.session_id] = row
            elif isinstance(row, Subject) and (alert := self._alert_for(row, now)):
                # A running loop's row changes with every block, which must not put off its alert.
                if alert.kind == "loop" and _key(row) in replaced:
                    alert.not_before = min(alert.not_before, replaced[_key(row)].not_before)
                self._open[_key(row)] = alert
                any_added = True
        return any_added

    def next_due(self, config: Alerts) -> datetime | None:
        return min((_due(alert, config) for alert in self._open.values()), default=None)

    def take_due(
        self, config: Alerts, now: datetime
    ) -> Iterator[tuple[str, PendingAlert, Session]]:
        """Remove and yield the due alerts, each with a key for detecting duplicates."""
        for key, alert in list(self._open.items()):
            if _due(alert, config) > now:
                continue
            del self._open[key]
            session = self._sessions.get(alert.row.session_id)
            if session and self._should_send(alert, session, config, now):
                # Send one alert per process, however many of its calls are denied.
                subject = session.client_pid if alert.kind == "denied" else key[1:]
                ended = " ended" if _is_failed_loop(alert.row) else ""
                yield f"{alert.kind}{ended} {session.session_id} {subject}", alert, session
        self._sessions = {
            session_id: session
            for session_id, session in self._sessions.items()
            if session.state != "ended"
            or session.last_activity_at > now - RECENT - timedelta(seconds=config.prompt_after_s)
        }
        for session_id in self._failed_loop_at.keys() - self._sessions.keys():
            del self._failed_loop_at[session_id]

    def _alert_for(self, row: Subject, now: datetime) -> PendingAlert | None:
        match row:
            case Permission(outcome="pending"):
                kind, happened_at = "prompt", row.asked_at
            case Permission(outcome="denied", decided_by="nobody"):
                kind, happened_at = "denied", row.resolved_at or row.asked_at
            case StopLoop(ended_at=datetime() as happened_at) if _is_failed_loop(row):
                kind = "loop"
                if row.agent_id is None:
                    self._failed_loop_at[row.session_id] = happened_at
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
        if not self._is_recent(happened_at, now) and kind in ("long_turn", "denied"):
            return None
        if happened_at < max(self._started_at, now - LATE):
            return PendingAlert(kind, row, happened_at, now + LATE_GRACE)
        return PendingAlert(
            kind, row, happened_at, now + REVISION_GRACE if kind in REVISABLE else now
        )

    def _is_recent(self, happened_at: datetime, now: datetime) -> bool:
        return happened_at >= max(self._started_at, now - RECENT)

    def _should_send(
        self, alert: PendingAlert, session: Session, config: Alerts, now: datetime
    ) -> bool:
        row, recent = alert.row, self._is_recent(alert.happened_at, now)
        if alert.kind not in config.kinds:
            return False
        match row:
            case Permission(outcome="pending"):
                return True
            case StopLoop() if _is_failed_loop(row):
                return recent or session.flagged_loop is not None
            case StopLoop():
                return recent or (row.outcome == "running" and session.state != "ended")
            case Turn(outcome="completed"):
                # The loop's own alert says how this turn ended.
                failed_at = self._failed_loop_at.get(row.session_id)
                if failed_at and failed_at >= row.started_at and "loop" in config.kinds:
                    return False
                return (alert.happened_at - row.started_at).total_seconds() >= config.long_turn_s
            case Turn():
                # If the session has been idle since this error, alert however old the error is.
                idle = session.state == "idle" and session.state_since <= alert.happened_at + LATE
                return recent or (idle and session.error is not None)
        return recent


def _is_failed_loop(row: Subject) -> bool:
    return isinstance(row, StopLoop) and row.outcome in ("capped", "broken")


def _key(row: Subject) -> tuple[str, str, str]:
    return row.session_id, row.TABLE, subject_id(row)


def _due(alert: PendingAlert, config: Alerts) -> datetime:
    if alert.kind != "prompt":
        return alert.not_before
    return max(alert.not_before, alert.happened_at + timedelta(seconds=config.prompt_after_s))
