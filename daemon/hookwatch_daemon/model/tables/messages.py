"""The `messages` table: prompts and replies. Hook events fill it only without a transcript."""

from __future__ import annotations

from collections.abc import Container
from typing import Literal

from hookwatch.rows import Message
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.rowset import RowSet


class Messages:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._sources: dict[str, s.ActivitySignal] = {}
        self.has_transcript = False

    def add(self, signal: s.PromptSubmitted | s.MessageText | s.StopAttempted) -> None:
        role: Literal["user", "assistant"]
        if isinstance(signal, s.MessageText):
            role, text = signal.role, signal.text
        elif isinstance(signal, s.PromptSubmitted) and signal.is_message:
            role, text = "user", signal.text
        elif isinstance(signal, s.StopAttempted) and signal.reply and signal.agent_id is None:
            role, text = "assistant", signal.reply
        else:
            return
        known = self._sources.get(signal.id)
        if (signal.from_hook and self.has_transcript) or (known and _place(known) < _place(signal)):
            return
        self._sources[signal.id] = signal
        row = Message(
            session_id=signal.session_id,
            id=signal.id,
            agent_id=signal.agent_id,
            ts=signal.ts,
            role=role,
            text=text,
        )
        self._rows.put(signal.id, row)

    @property
    def ids(self) -> Container[str]:
        return self._sources

    def found_transcript(self) -> None:
        self.has_transcript = True
        for key in self._sources:
            self._rows.drop(Message, key)
        self._sources = {}


def _place(signal: s.ActivitySignal) -> tuple[object, ...]:
    return signal.ts, signal.RANK
