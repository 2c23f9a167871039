"""A subagent's call that runs across `/clear` starts in one session and ends in the next."""

from __future__ import annotations

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.session_model import SessionModel


def join_split_calls(earlier: SessionModel, later: SessionModel) -> list[s.Signal]:
    """Give each such call one row, in the session where it started."""
    started = _started_calls(earlier) - _started_calls(later)
    joined: list[s.Signal] = []
    for end in later.own_signals():
        if type(end) is s.CallEnded and end.agent_id and (end.agent_id, end.id) in started:
            outcome = end.result, end.error, end.ran, end.duration_ms
            joined += (
                s.CallEndedElsewhere(earlier.session_id, end.ts, end.id, end.from_hook, *outcome),
                s.CallStartedElsewhere(later.session_id, end.ts, end.id),
            )
    return joined


def _started_calls(session: SessionModel) -> set[tuple[str | None, str]]:
    return {(one.agent_id, one.id) for one in session.own_signals() if type(one) is s.CallStarted}
