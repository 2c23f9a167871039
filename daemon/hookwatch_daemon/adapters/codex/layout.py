"""Where Codex keeps transcripts, and whose each one is.

Every thread has a file of its own, a subagent's too:

    sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl
"""

from __future__ import annotations

import os
from contextlib import suppress

from hookwatch.events import Event
from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.values import Json, mapping, string, transcript_path

# The first line holds the system prompt, which is far smaller than this.
_LONGEST_FIRST_LINE = 4 << 20


def is_rollout(path: str) -> bool:
    return os.path.basename(path).startswith("rollout-") and path.endswith(".jsonl")


def read_metadata(path: str) -> Json:
    """The `session_meta` payload on a transcript's first line. Empty if it can't be read."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                line = jsontext.parse(file.readline(_LONGEST_FIRST_LINE))[0]
            return mapping(mapping(line).get("payload"))
    return {}


def session_and_agent(metadata: Json) -> tuple[str | None, str | None]:
    """Old versions name only a subagent's parent, and not its session."""
    thread = string(metadata.get("id"))
    spawn = mapping(mapping(mapping(metadata.get("source")).get("subagent")).get("thread_spawn"))
    session = string(metadata.get("session_id")) or string(spawn.get("parent_thread_id")) or thread
    return session, None if thread == session else thread


def owners(path: str) -> tuple[str | None, str | None]:
    """A file that is gone may have been a subagent's, so it is never taken for the main one."""
    metadata = read_metadata(path)
    return session_and_agent(metadata) if metadata else (None, path.removesuffix(".jsonl")[-36:])


def named_transcripts(event: Event) -> tuple[str | None, str | None]:
    """A subagent's events name its own file, except SubagentStop, which names both."""
    named = transcript_path(event.payload.get("transcript_path"))
    if event.agent_id is None:
        return named, None
    return None, transcript_path(event.payload.get("agent_transcript_path")) or named
