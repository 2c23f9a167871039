"""The signals of single hook events and transcript lines, at a given second."""

from datetime import UTC, datetime, timedelta

from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.transcript_lines import line_signals
from tests.support.recordings import SCRUB, event_signals


def at(second):
    return datetime(2026, 9, 1, tzinfo=UTC) + timedelta(seconds=second)


def hook(second, event, session="s", pid=1, host="here", env=None, **fields):
    payload = {"session_id": session, "hook_event_name": event, **fields}
    return event_signals(payload, at(second), pid, env, host)


def call(second, event, id="t", command="make", **fields):
    tool = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id}
    return hook(second, event, **tool, **fields)


def line(second, type, session="s", **fields):
    stamp = {"uuid": f"{type}{second}", "timestamp": at(second).isoformat()}
    cursor = TranscriptCursor(f"/projects/p/{session}.jsonl", None)
    return line_signals({"type": type, "sessionId": session, **stamp, **fields}, cursor, SCRUB)
