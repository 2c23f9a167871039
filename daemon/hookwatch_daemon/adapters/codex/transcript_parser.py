"""Signals from one of Codex's transcript files, as far as the privacy policy allows."""

from __future__ import annotations

from datetime import datetime

import orjson

from hookwatch_daemon.adapters.codex.line_owner import locate_line
from hookwatch_daemon.adapters.codex.transcript_lines import line_signals
from hookwatch_daemon.adapters.codex.transcript_state import TranscriptState
from hookwatch_daemon.adapters.values import Json, Scrub, iso_time
from hookwatch_daemon.model import Signal
from hookwatch_daemon.privacy import Policy


class RolloutParser:
    is_one_object = False

    def __init__(self, path: str, policy: Policy, state: str | None) -> None:
        """`state` is what `save` returned after the lines that were read before."""
        self._policy = policy
        self._state = TranscriptState(**orjson.loads(state)) if state else TranscriptState(path)

    def may_record_file(self) -> bool:
        """Without its first line, nothing shows that the file isn't an excluded project's."""
        if self._state.session_id is None:
            return not self._policy.is_selective
        return self._scrub_at(iso_time(self._state.opened_at)) is not None

    def needs_depth_check(self, line: Json) -> bool:
        return True

    def line_signals(self, line: Json) -> list[Signal]:
        ts = iso_time(line.get("timestamp"))
        if ts and locate_line(line, ts, self._state) and (scrub := self._scrub_at(ts)):
            return line_signals(line, ts, self._state, scrub)
        return []

    def object_signals(self, content: Json, modified: datetime) -> list[Signal]:
        return []

    def save(self) -> str:
        return orjson.dumps(self._state).decode()

    def _scrub_at(self, ts: datetime | None) -> Scrub | None:
        state = self._state
        return self._policy.scrub_for(state.session_id, ts, state.start_folder, state.cwd)
