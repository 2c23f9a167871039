"""The daemon's latest status and today's totals, which every screen draws from."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from hookwatch.clients import traits_of
from hookwatch.live import Status
from hookwatch.output.text import one_line
from hookwatch.rows import Permission, Session
from hookwatch_tui.state.connection import LiveUpdate


@dataclass(slots=True)
class Today:
    cost_usd: float | None
    unpriced: int
    tokens: int | None
    sessions: int
    tool_calls: int
    waited_ms: int | None


@dataclass(slots=True)
class LiveState:
    status: Status | None = None
    outage: str | None = None
    # Incremented when events may have been missed, so that a screen knows to query again.
    gaps: int = 0
    # Incremented on every update, so that a screen can tell whether its query results are stale.
    revision: int = 0
    sessions: dict[str, Session] = field(default_factory=dict)
    # Ended sessions that still have a pending row, as a deferred call does. None until fetched.
    ended: dict[str, Session | None] = field(default_factory=dict)
    today: Today | None = None
    # By session id, how many replies from this dashboard it has not taken yet.
    sending: Counter[str] = field(default_factory=Counter)

    @property
    def connected(self) -> bool:
        return self.status is not None and self.outage is None

    @property
    def pending(self) -> list[Permission]:
        """Oldest first."""
        return sorted(self.status.pending, key=lambda row: row.asked_at) if self.status else []

    def apply(self, update: LiveUpdate) -> None:
        if update.status is not None:
            self.status = update.status
            self.sessions = {session.session_id: session for session in update.status.sessions}
        if update.status is not None or update.outage is not None:
            self.outage = update.outage
        self.gaps += update.gap
        self.revision += 1

    def session(self, session_id: str) -> Session | None:
        return self.sessions.get(session_id) or self.ended.get(session_id)

    def client_name(self, session: Session) -> str:
        """`Claude` or `Codex`. Empty while all live sessions have this same client."""
        mixed = any(row.client != session.client for row in self.sessions.values())
        return one_line(traits_of(session.client).title.partition(" ")[0], 20) if mixed else ""

    def answerable(self, permission: Permission) -> bool:
        return (
            self.connected and self.status is not None and permission.id in self.status.answerable
        )

    def still_pending(self, permission: Permission) -> Permission | None:
        """The prompt's latest row, while it waits."""
        key = (permission.session_id, permission.id)
        return next((row for row in self.pending if (row.session_id, row.id) == key), None)
