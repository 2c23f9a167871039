"""Where Codex keeps transcripts, and whose each one is.

Every thread has a file of its own, a subagent's too:

    sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl

After the user edits an earlier prompt, the thread goes on in a new file with `_<another id>` added.
"""

from __future__ import annotations

import glob
import os
import re
from contextlib import suppress
from typing import Any

from hookwatch.events import Event
from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.values import Json, mapping, string, transcript_path

# The first line holds the system prompt, which is far smaller than this.
_LONGEST_FIRST_LINE = 4 << 20
_THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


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


def subagent_source(metadata: Json) -> Any:
    """`"review"`, `{"other": "guardian"}` or `{"thread_spawn": {...}}`. None for a main thread."""
    return mapping(metadata.get("source")).get("subagent")


def session_and_agent(metadata: Json) -> tuple[str | None, str | None]:
    """Old versions name only a subagent's parent, and not its session."""
    thread = string(metadata.get("id"))
    spawn = mapping(mapping(subagent_source(metadata)).get("thread_spawn"))
    parent = string(metadata.get("parent_thread_id") or spawn.get("parent_thread_id"))
    session = string(metadata.get("session_id")) or parent or thread
    return session, None if thread == session else thread


def owners(path: str) -> tuple[str | None, str | None]:
    """A file that is gone may have been a subagent's, so it is never taken for the main one."""
    metadata = read_metadata(path)
    return session_and_agent(metadata) if metadata else (None, path.removesuffix(".jsonl")[-36:])


def agent_of(event: Event) -> str | None:
    """The subagent of `/review` has no `agent_id` in its events, but they name its own file."""
    name = os.path.basename(string(mapping(event.payload).get("transcript_path")) or "")
    thread = _THREAD_ID.search(name)
    return event.agent_id or (thread[0] if thread and thread[0] != event.session_id else None)


def named_transcripts(event: Event) -> tuple[str | None, str | None]:
    """A subagent's events name its own file, except SubagentStop, which names both."""
    named = transcript_path(event.payload.get("transcript_path"))
    if agent_of(event) is None:
        return named, None
    if named and event.agent_id is None and event.event == "UserPromptSubmit":
        # If a session begins with `/review`, no event has named the session's file yet.
        return _find_transcript(event.session_id or "", beside=named), named
    return None, transcript_path(event.payload.get("agent_transcript_path")) or named


def _find_transcript(thread_id: str, beside: str) -> str | None:
    sessions = glob.escape(beside.rsplit("/", 4)[0])
    pattern = f"{sessions}/*/*/*/rollout-*-{glob.escape(thread_id)}*.jsonl"
    return max(glob.iglob(pattern), default=None)
