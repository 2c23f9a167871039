"""Tell apart the subagents that Claude Code 1.0 wrote into the main transcript, with no ids.

Each is a chain of lines, linked by `parentUuid`. Its first line has the prompt of its Task call.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

from hookwatch_daemon.adapters.values import Json, content_text, mapping, string

_REMEMBERED = 50


@dataclass(slots=True)
class InlineAgents:
    # The agent of each recent line, by uuid.
    lines: dict[str, str] = field(default_factory=dict)
    # A checksum of the prompt of each recent call that has no agent yet, by call id.
    calls: dict[str, int] = field(default_factory=dict)

    def add_call(self, call: str, input: Any) -> None:
        if prompt := string(mapping(input).get("prompt")):
            _remember(self.calls, call, crc32(prompt.encode()))

    def agent_of(self, line: Json) -> str:
        uuid, parent = string(line.get("uuid")) or "", string(line.get("parentUuid"))
        latest = next(reversed(self.lines.values()), None)
        agent = (self.lines.get(parent, latest) if parent else None) or f"sidechain-{uuid}"
        _remember(self.lines, uuid, agent)
        return agent

    def claim_call(self, line: Json) -> str | None:
        """The call that started the agent, if this is the agent's first line."""
        if line.get("parentUuid"):
            return None
        checksum = crc32(content_text(mapping(line.get("message")).get("content")).encode())
        call = next(
            (call for call, known in reversed(self.calls.items()) if known == checksum), None
        )
        self.calls.pop(call or "", None)
        return call


def _remember(recent: dict[str, Any], key: str, value: Any) -> None:
    recent[key] = value
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
