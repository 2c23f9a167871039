"""Metadata-only mode: keep the fields that are known to hold no content, and nothing else."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import orjson

from hookwatch_daemon.privacy.scrub import IDENTIFIERS, SecretScrub

# The keys to keep. None keeps a short name or number; a nested shape filters an object or list.
_Shape: TypeAlias = Mapping[str, "_Shape | None"]

_PAYLOAD: _Shape = {
    **dict.fromkeys(("agent_type", "model", "from_model", "to_model", "permission_mode")),
    **dict.fromkeys(("mcp_server_name", "notification_type", "source", "trigger", "action", "via")),
    "context_window": {"context_window_size": None},
    "tool_calls": {"tool_name": None, "tool_use_id": None},
    "background_tasks": {"id": None, "type": None, "status": None},
}
# These hold a code on some events, and free text on others.
_BY_EVENT: Mapping[str, _Shape] = {
    "SessionEnd": {"reason": None},
    "Interrupt": {"reason": None},
    "StopFailure": {"error": None},
}
_SUBAGENT: _Shape = {"tool_response": {"agentId": None, "status": None, "isAsync": None}}
_BY_TOOL: Mapping[str, _Shape] = {
    "Agent": _SUBAGENT,
    "Task": _SUBAGENT,
    "TaskCreate": {"tool_response": {"task": {"id": None}}},
    "TaskUpdate": {"tool_response": {"taskId": None, "statusChange": {"to": None}}},
}
_NAME = re.compile(r"\S{1,200}")


class MetadataScrub(SecretScrub):
    def text(self, text: str) -> None:
        return None

    def data(self, value: Any) -> None:
        return None

    def payload(self, value: Any, raw: bytes) -> tuple[Any, bytes]:
        kept = _metadata(value) if isinstance(value, dict) else None
        return super().payload(kept, orjson.dumps(kept))


def _metadata(payload: dict[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {
        key: value
        for key, value in payload.items()
        if isinstance(value, int | float) or (key in IDENTIFIERS and isinstance(value, str))
    }
    by_event = _BY_EVENT.get(kept.get("hook_event_name", ""), {})
    by_tool = _BY_TOOL.get(kept.get("tool_name", ""), {})
    return kept | _pick(payload, {**_PAYLOAD, **by_event, **by_tool})


def _pick(fields: dict[str, Any], shape: _Shape) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, inner in shape.items():
        value = fields.get(key)
        if inner is None:
            if isinstance(value, int) or (isinstance(value, str) and _NAME.fullmatch(value)):
                kept[key] = value
        elif isinstance(value, dict):
            kept[key] = _pick(value, inner)
        elif isinstance(value, list):
            kept[key] = [_pick(item, inner) for item in value if isinstance(item, dict)]
    return kept
