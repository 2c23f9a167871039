"""The parser's state within one transcript, which is saved with the file's offset."""

from __future__ import annotations

from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any

import orjson

from hookwatch_daemon.adapters.claude.inline_agents import InlineAgents
from hookwatch_daemon.model.signals import Tokens

_SAVED = ("session_id", "anchor", "context", "response", "request", "untimed")


def owners(path: str) -> tuple[str | None, str | None]:
    """The session and the subagent that a file's path names."""
    file = PurePosixPath(path)
    name = file.name.removesuffix(".meta.json").removesuffix(".jsonl")
    folders = file.parts[:-1]
    agent = name.removeprefix("agent-") if name.startswith("agent-") else None
    if "subagents" in folders[1:] and (agent or "subagents" in folders[-3:]):
        return folders[::-1][folders[::-1].index("subagents") + 1], agent
    return None if agent else name, agent


def workflow_run(path: str) -> str | None:
    """A workflow's agents are in `subagents/workflows/<run id>/`."""
    folders = PurePosixPath(path).parts[-4:-1]
    return folders[2] if folders[:2] == ("subagents", "workflows") and folders[2:] else None


class TranscriptCursor:
    def __init__(self, path: str, saved: str | None = None) -> None:
        self.path = path
        self.session_id, self.agent_id = owners(path)
        # The latest time so far. It is used for a line that has no timestamp.
        self.ts: datetime | None = None
        # The id of the latest prompt or response, which groups the hook runs that follow it.
        self.anchor = ""
        # The last details and response that became signals. Lines that repeat them are skipped.
        self.context: list[Any] = []
        self.response: list[Any] = []
        # The same values before parsing, for a faster comparison. They are unmasked: never save.
        self.raw_context: tuple[Any, ...] = ()
        self.raw_usage: Any = None
        self.tokens: Tokens | None = None
        self.modifiers: list[str] | None = None
        # The anchor and checksum of the last API request. A retry has the same.
        self.request: list[str] = []
        # Encoded signals from before the first line with a time.
        self.untimed: list[str] = []
        self.inline_agents = InlineAgents()
        if saved:
            state = orjson.loads(saved)
            self.ts = state["ts"] and datetime.fromisoformat(state["ts"])
            for name in state.keys() & _SAVED:
                setattr(self, name, state[name])
            self.inline_agents = InlineAgents(**state.get("inline_agents", {}))

    def save(self) -> str:
        return orjson.dumps(
            {name: getattr(self, name) for name in ("ts", "inline_agents", *_SAVED)}
        ).decode()

    def tick(self) -> datetime | None:
        """A time for a line that has none, just after the line before it."""
        if self.ts:
            self.ts += timedelta(microseconds=1)
        return self.ts
