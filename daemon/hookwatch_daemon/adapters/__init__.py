"""A package for each agent, which turns its hook payloads and files into signals.

The recorder and the sources know an agent's formats only through the names listed here.
"""

from hookwatch_daemon.adapters.claude.layout import (
    find_moved,
    is_transcript,
    main_transcript,
    status_file,
    subagent_files,
    subagent_folder,
    transcripts_root,
    worktree_in_path,
)
from hookwatch_daemon.adapters.claude.running_sessions import find_running
from hookwatch_daemon.adapters.claude.status_files import read_status
from hookwatch_daemon.adapters.dispatch import (
    TranscriptParser,
    hook_signals,
    named_transcripts,
    owners,
    parser_for,
)
from hookwatch_daemon.adapters.last_line_time import last_line_time
from hookwatch_daemon.adapters.stored import read_stored_signal

# Raise this when the same transcript gives other signals. Stored transcripts are then read again.
# Hook events are parsed whenever a session is loaded, so for those raise MODEL_VERSION.
PARSER_VERSION = 2

__all__ = [
    "PARSER_VERSION",
    "TranscriptParser",
    "find_moved",
    "find_running",
    "hook_signals",
    "is_transcript",
    "last_line_time",
    "main_transcript",
    "named_transcripts",
    "owners",
    "parser_for",
    "read_status",
    "read_stored_signal",
    "status_file",
    "subagent_files",
    "subagent_folder",
    "transcripts_root",
    "worktree_in_path",
]
