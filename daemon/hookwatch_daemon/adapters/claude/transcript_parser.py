"""Signals from one of Claude Code's transcript files, as far as the privacy policy allows."""

from __future__ import annotations

from datetime import datetime

from hookwatch_daemon.adapters.claude.agent_meta_files import meta_signals
from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.transcript_gate import TranscriptGate
from hookwatch_daemon.adapters.claude.transcript_lines import line_signals
from hookwatch_daemon.adapters.values import Json
from hookwatch_daemon.model import Signal
from hookwatch_daemon.privacy import Policy


class TranscriptParser:
    def __init__(self, path: str, policy: Policy, state: str | None) -> None:
        """`state` is what `save` returned after the lines that were read before."""
        self._path = path
        self._cursor = TranscriptCursor(path, state)
        self._gate = TranscriptGate(policy, path)
        # The file is one JSON object, not one on each line.
        self.is_one_object = path.endswith(".meta.json")

    def may_record_file(self) -> bool:
        """False if the file belongs to an excluded or forgotten session."""
        return self._gate.scrub_for({}) is not None

    def needs_depth_check(self, line: Json) -> bool:
        """Tool results are most of a file's bytes, and nothing nested in them is kept."""
        return bool(line.get("type") != "user")

    def line_signals(self, line: Json) -> list[Signal]:
        scrub = self._gate.scrub_for(line)
        return line_signals(line, self._cursor, scrub) if scrub else []

    def object_signals(self, content: Json, modified: datetime) -> list[Signal]:
        scrub = self._gate.scrub_for({})
        return meta_signals(self._path, content, modified, scrub) if scrub else []

    def save(self) -> str:
        return self._cursor.save()
