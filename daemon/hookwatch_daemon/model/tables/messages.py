"""Prompts and replies: the transcript's, or the hooks' for a session that has none."""

from __future__ import annotations

from typing import Literal

from hookwatch.rows import Message
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.rowset import RowSet


class Messages:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._tellers: dict[str, s.ActivitySignal] = {}
        self.has_transcript = False

    def add(self, told: s.Prompted | s.Said | s.Stopped) -> None:
        role: Literal["user", "assistant"]
        if isinstance(told, s.Said):
            role, text = told.role, told.text
        elif isinstance(told, s.Prompted) and told.is_message:
            role, text = "user", told.text
        elif isinstance(told, s.Stopped) and told.reply and told.agent_id is None:
            role, text = "assistant", told.reply
        else:
            return
        known = self._tellers.get(told.id)
        if (told.hook and self.has_transcript) or (known and _place(known) < _place(told)):
            return
        self._tellers[told.id] = told
        row = Message(
            session_id=told.session_id,
            id=told.id,
            agent_id=told.agent_id,
            ts=told.ts,
            role=role,
            text=text,
        )
        self._rows.put(told.id, row)

    def found_transcript(self) -> None:
        self.has_transcript = True
        for key in self._tellers:
            self._rows.drop(Message, key)
        self._tellers = {}


def _place(told: s.ActivitySignal) -> tuple[object, ...]:
    return told.ts, told.RANK
