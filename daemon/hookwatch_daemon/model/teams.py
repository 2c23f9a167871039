"""What a team's lead and a teammate with a session of its own, as in tmux, imply for each other.

The teammate's work keeps its row in the lead's `agents` open. Its permission prompts are shown by
the lead, and fire no hook in the teammate's session.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.session_model import SessionModel

_STARTS_WORK = (s.PromptSubmitted, s.StopBlocked)
_ENDS_WORK = (s.StopAttempted, s.TurnEnded, s.SessionEnded, s.ProcessExited)


def team_signals(
    signal: s.Signal, session: SessionModel, others: Iterable[SessionModel]
) -> list[s.Signal]:
    """What a new signal of `session` implies for its lead or its teammates."""
    # Such a signal may be the first to link two sessions, so look at all that they have so far.
    links = isinstance(signal, s.AgentLinked | s.SessionDetails) and signal.teammate
    if not links and not isinstance(signal, (s.TeammateAsked, *_STARTS_WORK, *_ENDS_WORK)):
        return []
    implied: list[s.Signal] = []
    for other in others:
        lead, member = (other, session) if session.member else (session, other)
        if member.member and member.member in lead.teammates:
            signals = [*lead.own_signals(), *member.own_signals()] if links else [signal]
            implied += _implied(signals, lead, member.session_id, member.member)
    return implied


def _implied(
    signals: list[s.Signal], lead: SessionModel, member_id: str, member: s.TeamMember
) -> Iterator[s.Signal]:
    for signal in signals:
        on_main = not isinstance(signal, s.ActivitySignal) or signal.agent_id is None
        if isinstance(signal, s.TeammateAsked) and signal.teammate == member.name:
            header = s.Header(member_id, signal.ts, signal.id, None, True)
            yield s.PermissionRequested(
                *header, signal.kind, signal.tool_name, None, None, False, relayed=True
            )
        elif (
            signal.session_id == member_id
            and on_main
            and isinstance(signal, _STARTS_WORK + _ENDS_WORK)
        ):
            working = isinstance(signal, _STARTS_WORK)
            yield s.TeammateChanged(lead.session_id, signal.ts, lead.teammates[member], working)
