"""Find the session and the subagent that a transcript line belongs to.

A subagent's file, or an old fork's, starts with a copy of its parent's lines.
"""

from __future__ import annotations

from datetime import datetime, timedelta

from hookwatch_daemon.adapters.codex.layout import session_and_agent, subagent_source
from hookwatch_daemon.adapters.codex.transcript_state import TranscriptState
from hookwatch_daemon.adapters.values import Json, mapping, number, string

# Copied lines are written in one go, when the file is made.
_COPYING_TAKES = timedelta(seconds=2)


def locate_line(line: Json, ts: datetime, state: TranscriptState) -> bool:
    """Note whose line this is and where it ran. Return False for a copy of another file's line."""
    payload, kind = mapping(line.get("payload")), line.get("type")
    if kind == "session_meta" and state.session_id is None:
        state.session_id, state.agent_id = session_and_agent(payload)
        state.opened_at = ts.isoformat()
        state.start_folder = state.cwd = string(payload.get("cwd"))
        state.first_own_ordinal = number(payload.get("subagent_history_start_ordinal"))
        state.copying = state.first_own_ordinal is not None
        state.is_approval_reviewer = subagent_source(payload) == {"other": "guardian"}
        return True
    if kind == "session_meta":
        state.copying |= payload.get("id") != (state.agent_id or state.session_id)
        return False
    state.copying = state.copying and _is_copy(line, ts, state)
    if kind == "turn_context" and not state.copying:
        state.cwd = string(payload.get("cwd")) or state.cwd
    return not state.copying


def _is_copy(line: Json, ts: datetime, state: TranscriptState) -> bool:
    if state.first_own_ordinal is not None:
        return (number(line.get("ordinal")) or 0) < state.first_own_ordinal
    # Thread and turn ids are version 7 UUIDs, which sort by the time at which they were made.
    turn = string(mapping(line.get("payload")).get("turn_id")) or ""
    if turn[14:15] == "7":
        return turn < (state.agent_id or state.session_id or "")
    return ts < datetime.fromisoformat(state.opened_at or "") + _COPYING_TAKES
