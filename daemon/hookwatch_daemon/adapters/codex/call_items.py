"""Signals from the item that Codex writes once a command, a patch or an MCP call has ended."""

from __future__ import annotations

from datetime import timedelta

from hookwatch_daemon.adapters.codex.call_outputs import refused
from hookwatch_daemon.adapters.codex.calls import item_call
from hookwatch_daemon.adapters.codex.patches import patch_signals
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    content_text,
    excerpt,
    mapping,
    number,
    small_number,
    string,
    unix_time,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header


def item_signals(header: Header, completed: Json, scrub: Scrub) -> Signals:
    item = mapping(completed.get("item"))
    started_at = min(unix_time(completed.get("started_at_ms")) or header.ts, header.ts)
    yield item_call(header._replace(ts=started_at), item, scrub)
    if refusal := _refusal(header, item, scrub):
        yield refusal
        return
    ended = s.CallEnded(*header, "ok", ran=True, duration_ms=_duration_ms(item))
    # The item's start is before any permission prompt. Its duration begins after the approval.
    running_from = header.ts - timedelta(milliseconds=ended.duration_ms or 0)
    yield s.CallPermitted(*header._replace(ts=max(started_at, running_from)))
    if item.get("status") == "completed":
        yield from patch_signals(header, item, scrub)
    else:
        # The code is -1 if the command couldn't start, or if Codex killed its process on exit.
        code = small_number(item.get("exit_code"))
        ended.result = "interrupted" if code == -1 and item.get("process_id") else "failed"
        parts = (f"Exit code {code}" if code else None, excerpt(_error_text(item), scrub))
        ended.error = "\n".join(filter(None, parts)) or None
    yield ended


def as_item(event: Json) -> Json:
    """Before there were items, a patch and an MCP call ended with events of their own."""
    item = event | {"id": event.get("call_id")}
    if event["type"] == "patch_apply_end":
        return item | {"type": "FileChange"}
    outcome = mapping(event.get("result"))
    result = mapping(outcome.get("Ok"))
    return (
        item
        | mapping(event.get("invocation"))
        | {
            "type": "McpToolCall",
            "status": "completed" if "Ok" in outcome and not result.get("isError") else "failed",
            "result": result,
            "error": {"message": outcome.get("Err")},
        }
    )


def _refusal(header: Header, item: Json, scrub: Scrub) -> s.CallEnded | None:
    """The end of a call that was not allowed to run. Each kind of item shows that differently."""
    match item:
        case {"type": "CommandExecution", "status": "declined"}:
            return s.CallEnded(*header, "denied", decided_by="user")
        case {"type": "CommandExecution", "status": "failed"} if "exit_code" not in item:
            return s.CallEnded(*header, "denied")
        case {"status": "declined"}:
            return refused(header, _error_text(item), scrub)
        case {"error": {"message": str(reason)}, "duration": {"secs": 0, "nanos": 0}}:
            is_failure = reason.startswith(("MCP tool call failed", "tool call error"))
            return None if is_failure else refused(header, reason, scrub)
    return None


def _duration_ms(item: Json) -> int | None:
    seconds, nanoseconds = (number(mapping(item.get("duration")).get(k)) for k in ("secs", "nanos"))
    if seconds is None or nanoseconds is None:
        return None
    return number(seconds * 1000 + nanoseconds // 1_000_000, 1 << 32)


def _error_text(item: Json) -> str:
    error, result = mapping(item.get("error")), mapping(item.get("result"))
    text = string(item.get("aggregated_output") or item.get("stderr") or error.get("message"))
    return text or content_text(result.get("content"))
