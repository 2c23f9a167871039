"""Identify the client that ran a hook. Several run or copy the hooks in Claude Code's settings."""

from __future__ import annotations

from collections.abc import Mapping

from hookwatch.clients import CLAUDE_CODE, CODEX
from hookwatch_daemon.adapters.codex.layout import is_rollout
from hookwatch_daemon.adapters.values import Json, items

_GEMINI_EVENTS = (
    *("BeforeAgent", "AfterAgent", "BeforeModel", "AfterModel"),
    *("BeforeTool", "AfterTool", "BeforeToolSelection", "PreCompress"),
)
# These clients' payloads look like Claude Code's, so only a variable gives them away.
_VARIABLES = {"GROK_HOOK_EVENT": "grok", "DEVIN_PROJECT_DIR": "devin"}


def client_of(payload: Json, env: Mapping[str, str], named: str | None) -> str:
    """`named` is the client that the hook's command names, which a copy of the hook gets wrong."""
    event, transcript = payload.get("hook_event_name"), payload.get("transcript_path", "")
    if is_rollout(str(transcript)):
        return CODEX
    if "cursor_version" in payload or "conversation_id" in payload:
        return "cursor"
    for variable, client in _VARIABLES.items():
        if variable in env:
            return client
    # Check this first, in case a later Claude Code adds `timestamp` or `turn_id` to its payloads.
    if _is_claude_transcript(str(transcript), payload.get("session_id")):
        return CLAUDE_CODE
    if "hookEventName" in payload:
        return "vscode"
    if "timestamp" in payload:
        is_gemini = event in _GEMINI_EVENTS or "GEMINI_SESSION_ID" in env
        return "gemini" if is_gemini or "/.gemini/" in str(transcript) else "copilot"
    # Under `--ephemeral`, Codex's transcript_path is null.
    if transcript is None or ("turn_id" in payload and event != "MessageDisplay"):
        return CODEX
    return named or CLAUDE_CODE


def _is_claude_transcript(transcript: str, session_id: object) -> bool:
    match transcript.rsplit("/", 3):
        case [_, "projects", _, name]:
            return name == f"{session_id}.jsonl"
    return False


def with_usual_names(payload: Json) -> Json:
    """Add the ids and the folder that Cursor and VS Code send under names of their own."""
    others = {
        "session_id": payload.get("conversation_id") or payload.get("sessionId"),
        "hook_event_name": payload.get("hookEventName"),
        "cwd": next(iter(workspace_folders(payload)), None),
    }
    return payload | {name: value for name, value in others.items() if not payload.get(name)}


def workspace_folders(payload: Json) -> list[str]:
    """The folders that are open in Cursor. An event may be about any of them."""
    return [folder for folder in items(payload.get("workspace_roots")) if type(folder) is str]
