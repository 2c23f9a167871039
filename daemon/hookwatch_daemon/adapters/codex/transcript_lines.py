"""Signals from a line of Codex's transcript: `{timestamp, ordinal, type, payload}`."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timedelta
from zlib import crc32

import orjson

from hookwatch.clients import CODEX
from hookwatch_daemon.adapters.codex import calls
from hookwatch_daemon.adapters.codex.layout import session_and_agent
from hookwatch_daemon.adapters.codex.patches import patch_signals
from hookwatch_daemon.adapters.codex.transcript_state import TranscriptState
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    content_text,
    excerpt,
    items,
    mapping,
    number,
    string,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

# Copied lines are written in one go, when the file is made.
_COPYING_TAKES = timedelta(seconds=2)
_KEPT_OPEN_CALLS = 200
_UNKNOWN_TOKENS = s.Tokens(None, None, None, None, None)


def locate_line(line: Json, ts: datetime, state: TranscriptState) -> bool:
    """Note whose line this is and where it ran. Return False for a copy of another file's line."""
    payload, kind = mapping(line.get("payload")), line.get("type")
    if kind == "session_meta" and state.session_id is None:
        state.session_id, state.agent_id = session_and_agent(payload)
        state.opened_at = ts.isoformat()
        state.start_folder = state.cwd = string(payload.get("cwd"))
        state.first_own_ordinal = number(payload.get("subagent_history_start_ordinal"))
        state.copying = state.first_own_ordinal is not None
        return True
    if kind == "session_meta":
        state.copying |= payload.get("id") != (state.agent_id or state.session_id)
        return False
    state.copying = state.copying and _is_copy(line, ts, state)
    if kind == "turn_context" and not state.copying:
        state.cwd = string(payload.get("cwd")) or state.cwd
    return not state.copying


def _is_copy(line: Json, ts: datetime, state: TranscriptState) -> bool:
    if state.first_own_ordinal is not None:
        return (number(line.get("ordinal")) or 0) < state.first_own_ordinal
    # Thread and turn ids are version 7 UUIDs, which sort by the time at which they were made.
    turn = string(mapping(line.get("payload")).get("turn_id")) or ""
    if turn[14:15] == "7":
        return turn < (state.agent_id or state.session_id or "")
    return ts < datetime.fromisoformat(state.opened_at or "") + _COPYING_TAKES


def line_signals(line: Json, ts: datetime, state: TranscriptState, scrub: Scrub) -> list[s.Signal]:
    payload = mapping(line.get("payload"))
    kind = payload.get("type") if line.get("type") in ("event_msg", "response_item") else None
    if line.get("type") == "response_item" and kind == "agent_message":
        # A message between agents. An `event_msg` of the same name is a reply to the user.
        return []
    reader = _READERS.get(string(kind) or string(line.get("type")) or "")
    if reader is None or state.session_id is None:
        return []
    header = Header(state.session_id, ts, f"{crc32(orjson.dumps(line)):08x}", state.agent_id, False)
    return list(reader(header, payload, state, scrub))


def _metadata(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    session, ts = header.session_id, header.ts
    if header.agent_id:
        role, path = string(payload.get("agent_role")), excerpt(payload.get("agent_path"), scrub)
        yield s.AgentDetails(session, ts, header.agent_id, role or "default", path, None)
        yield s.SessionDetails(session, ts, client=CODEX)
        return
    yield s.TranscriptOpened(session, ts, None)
    yield s.SessionDetails(
        session,
        ts,
        cwd=state.cwd,
        branch=excerpt(mapping(payload.get("git")).get("branch"), scrub),
        version=string(payload.get("cli_version")),
        headless=payload.get("originator") == "codex_exec",
        transcript_path=state.path,
        client=CODEX,
    )


def _settings(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    settings = mapping(payload.get("thread_settings"))
    state.model = string(settings.get("model")) or state.model
    state.service_tier = string(settings.get("service_tier"))
    yield from ()


def _turn_context(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.model = string(payload.get("model")) or state.model
    if header.agent_id is None:
        yield s.SessionDetails(header.session_id, header.ts, cwd=state.cwd)


def _turn_started(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.turn_id, state.prompted, state.answered = string(payload.get("turn_id")), False, False
    if header.agent_id:
        state.prompted = True
        yield s.PromptSubmitted(*header, None, None, False)
    else:
        window = number(payload.get("model_context_window"))
        yield s.SessionDetails(header.session_id, header.ts, context_window=window)


def _turn_ended(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.turn_id, state.usage_due = None, False
    if payload["type"] == "turn_aborted":
        yield s.TurnEnded(*header, "interrupt")
    elif error := mapping(payload.get("error")):
        parts = (excerpt(error.get(key), scrub) for key in ("codex_error_info", "message"))
        yield s.TurnEnded(*header, "failure", ": ".join(filter(None, parts)) or "API error")
    else:
        yield s.TurnEnded(*header, "finished")


def _item(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    item = mapping(payload.get("item"))
    own = header.with_id(string(item.get("id")) or header.id)
    match item.get("type"):
        case "UserMessage":
            yield _prompt(header, content_text(item.get("content")), state, scrub)
        case "AgentMessage":
            yield _reply(header, content_text(item.get("content")), state, scrub)
        case "CommandExecution" | "FileChange" | "McpToolCall":
            yield from calls.item_signals(own, payload, scrub)
            yield from patch_signals(own, item, scrub)
        case "SubAgentActivity" if item.get("kind") == "started":
            if child := string(item.get("agent_thread_id")):
                yield s.AgentLinked(*own, child, True)
        case "HookPrompt":
            yield from _stop_blocked(header, item, scrub)
        case "ContextCompaction":
            yield s.Compacted(*header, None)


def _stop_blocked(header: Header, item: Json, scrub: Scrub) -> Signals:
    event = "SubagentStop" if header.agent_id else "Stop"
    for index, fragment in enumerate(map(mapping, items(item.get("fragments")))):
        # The hook is known only by its place, such as `stop:21:/home/dev/.codex/hooks.json`.
        hook, reason = (excerpt(fragment.get(key), scrub) for key in ("hookRunId", "text"))
        own = header.with_id(f"{header.id}:{index}")
        yield s.StopBlocked(*own, hook, reason, None)
        yield s.HookRan(*own, header.id, "record", event, None, hook, "blocked", output=reason)


def _old_message(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    """Before there were items, prompts and replies were events of their own."""
    text = string(payload.get("message")) or ""
    if payload["type"] == "user_message":
        yield _prompt(header, text, state, scrub)
    else:
        yield _reply(header, text, state, scrub)
        # The oldest versions write no end of a turn. This shows that the turn had its reply.
        yield s.ResponseLine(*header, header.id, state.model, "response", None, False, True, None)


def _prompt(header: Header, text: str, state: TranscriptState, scrub: Scrub) -> s.Signal:
    recorded = scrub.text(text) if text else None
    if state.prompted and state.turn_id:
        # A message typed while Codex is working joins the running turn.
        return s.MessageText(*header, "user", recorded)
    state.prompted = True
    return s.PromptSubmitted(*header, state.turn_id, recorded)


def _reply(header: Header, text: str, state: TranscriptState, scrub: Scrub) -> s.Signal:
    state.answered = state.replied = state.usage_due = True
    return s.MessageText(*header, "assistant", scrub.text(text) if text else None)


def _call(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.answered, state.replied, state.usage_due = True, False, True
    call = string(payload.get("call_id"))
    if call and (started := calls.requested_call(header.with_id(call), payload, scrub)):
        state.open_calls = [*state.open_calls[-_KEPT_OPEN_CALLS:], call]
        yield started


def _call_output(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    call, output = payload.get("call_id"), payload.get("output")
    if call in state.open_calls:
        state.open_calls.remove(call)
        yield from calls.output_signals(header.with_id(call), output, scrub)
    elif content_text(output).startswith(("Script completed", "Script failed")):
        yield s.BatchEnded(*header)


def _usage(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.usage_due = False
    usage = mapping(payload.get("usage"))
    # Codex's input count includes what was read from the cache and written to it.
    total, read, written, output = (
        number(usage.get(f"{name}_tokens"))
        for name in ("input", "cached_input", "cache_write_input", "output")
    )
    uncached = None if total is None else max(0, total - (read or 0) - (written or 0))
    tier = string(payload.get("service_tier")) or state.service_tier
    yield s.ResponseLine(
        *header,
        message_id=string(payload.get("response_id")) or header.id,
        model=string(payload.get("model")) or state.model,
        # A response before the turn's prompt is a compaction, which must not begin a turn.
        source="response" if state.prompted or state.answered else "unlisted",
        tokens=s.Tokens(uncached, output, read, written, None),
        fast=False,
        final=state.replied,
        context_tokens=None if total is None else total + (output or 0),
        modifiers=[tier[:40]] if tier and tier not in ("default", "auto") else None,
    )


def _token_count(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    """Its figures repeat, hold estimates and are inherited by forks, so they are never used.

    In a version that writes no usage records, it marks a response whose tokens are unknown.
    """
    if state.usage_due and payload.get("info"):
        state.usage_due = False
        yield s.ResponseLine(
            *header, header.id, state.model, "response", _UNKNOWN_TOKENS, False, state.replied, None
        )


_READERS: dict[str, Callable[[Header, Json, TranscriptState, Scrub], Signals]] = {
    "session_meta": _metadata,
    "thread_settings_applied": _settings,
    "turn_context": _turn_context,
    "task_started": _turn_started,
    "task_complete": _turn_ended,
    "turn_aborted": _turn_ended,
    "item_completed": _item,
    "user_message": _old_message,
    "agent_message": _old_message,
    "function_call": _call,
    "custom_tool_call": _call,
    "function_call_output": _call_output,
    "custom_tool_call_output": _call_output,
    "token_usage_record": _usage,
    "token_count": _token_count,
}
