"""Metadata-only mode: keep the fields that are known to hold no content, and nothing else."""

from __future__ import annotations

import re
from typing import Any

import orjson

from hookwatch_daemon.privacy.scrub import IDENTIFIERS, Scrub

_NAMES = IDENTIFIERS | {
    *("agent_type", "model", "from_model", "to_model", "permission_mode", "mcp_server_name"),
    *("notification_type", "source", "trigger", "action", "mode", "via", "status", "agentId"),
}
# These hold a code on some events, and free text on others.
_CODES = {"SessionEnd": "reason", "Interrupt": "reason", "StopFailure": "error"}
_CODE = re.compile(r"[a-z_]{1,40}")


class MetadataScrub(Scrub):
    def text(self, text: str) -> None:
        return None

    def data(self, value: Any) -> None:
        return None

    def payload(self, value: Any, raw: bytes) -> tuple[Any, bytes]:
        kept = _metadata(value) if isinstance(value, dict) else None
        return super().payload(kept, orjson.dumps(kept))


def _metadata(payload: dict[str, Any]) -> dict[str, Any]:
    kept = _plain_fields(payload)
    key = _CODES.get(kept.get("hook_event_name", ""), "")
    if isinstance(code := payload.get(key), str) and _CODE.fullmatch(code):
        kept[key] = code
    if isinstance(window := payload.get("context_window"), dict):
        kept["context_window"] = _plain_fields(window)
    if isinstance(calls := payload.get("tool_calls"), list):
        kept["tool_calls"] = [_plain_fields(call) for call in calls if isinstance(call, dict)]
    return kept


def _plain_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in fields.items()
        if isinstance(value, int | float) or (key in _NAMES and isinstance(value, str))
    }
