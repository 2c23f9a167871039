"""Where Claude Code keeps a session's transcripts.

projects/<project>/<session>.jsonl
projects/<project>/<session>/subagents/**/agent-<id>.jsonl and agent-<id>.meta.json
projects/<project>/agent-<id>.jsonl, in old versions
sessions/<pid>.json, the status file
"""

from __future__ import annotations

import glob
import os
import re

from hookwatch.events import Event
from hookwatch_daemon.adapters.values import transcript_path

_SUBAGENT_PART = re.compile(r"/subagents/.*")
_AGENT_ID = re.compile(r"[\w@-]{1,100}", re.ASCII)


def is_transcript(path: str) -> bool:
    return path.endswith((".jsonl", ".meta.json")) and not path.endswith("/journal.jsonl")


def subagent_folder(transcript: str) -> str:
    return f"{transcript.removesuffix('.jsonl')}/subagents"


def subagent_files(transcript: str, agent_id: str) -> list[str]:
    """Where a subagent's files usually are. A workflow's agents have theirs in a subfolder."""
    stem = f"{subagent_folder(transcript)}/agent-{agent_id}"
    return [f"{stem}.jsonl", f"{stem}.meta.json"] if _AGENT_ID.fullmatch(agent_id) else []


def status_file(transcript: str, pid: int) -> str:
    return f"{transcript.rsplit('/', 3)[0]}/sessions/{pid}.json"


def main_transcript(path: str) -> str:
    """The session's own transcript, given that or a file in its subagent folder."""
    return _SUBAGENT_PART.sub(".jsonl", path)


def transcripts_root(folder: str) -> str:
    """Given `~/.claude`, its `projects`: other .jsonl files there are not transcripts."""
    projects = f"{folder}/projects"
    is_claude_folder = os.path.isdir(projects) and os.path.exists(f"{folder}/history.jsonl")
    return projects if is_claude_folder else folder


def find_moved(transcript: str) -> str | None:
    """Entering a worktree moves the transcript into another project's folder."""
    folder, name = os.path.split(transcript)
    return next(glob.iglob(f"{glob.escape(os.path.dirname(folder))}/*/{glob.escape(name)}"), None)


def worktree_in_path(folder: str) -> tuple[str, str] | None:
    """The repository and name of a worktree that Claude Code made, even once it is deleted."""
    repository, _, rest = folder.partition("/.claude/worktrees/")
    return (repository, rest.partition("/")[0]) if rest else None


def named_transcripts(event: Event) -> tuple[str | None, str | None]:
    """The session's transcript and the subagent's, where the payload names them."""
    return transcript_path(event.payload.get("transcript_path")), transcript_path(
        event.payload.get("agent_transcript_path")
    )
