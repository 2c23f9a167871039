"""Signals from a line of Codex's transcript: `{timestamp, ordinal, type, payload}`."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from zlib import crc32

import orjson

from hookwatch.clients import CODEX
from hookwatch_daemon.adapters.codex import call_items, call_lines, usage_lines
from hookwatch_daemon.adapters.codex.layout import subagent_source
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


def line_signals(line: Json, ts: datetime, state: TranscriptState, scrub: Scrub) -> list[s.Signal]:
    payload = mapping(line.get("payload"))
    kind = payload.get("type") if line.get("type") in ("event_msg", "response_item") else None
    if line.get("type") == "response_item" and kind == "agent_message":
        # A message between agents. An `event_msg` of the same name is a reply to the user.
        return []
    reader = _READERS.get(string(kind) or string(line.get("type")) or "")
    if state.is_approval_reviewer:
        # It is no subagent, and its messages only quote the session's.
        is_usage = line.get("type") == "token_usage_record"
        reader = usage_lines.reviewer_usage_signals if is_usage else None
    if reader is None or state.session_id is None:
        return []
    header = Header(state.session_id, ts, f"{crc32(orjson.dumps(line)):08x}", state.agent_id, False)
    return list(reader(header, payload, state, scrub))


def _metadata(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    session, ts = header.session_id, header.ts
    if header.agent_id:
        role = string(payload.get("agent_role")) or string(subagent_source(payload))
        path = excerpt(payload.get("agent_path"), scrub)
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
    return iter(())


def _turn_context(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.model = string(payload.get("model")) or state.model
    if header.agent_id is None:
        yield s.SessionDetails(header.session_id, header.ts, cwd=state.cwd)


def _turn_started(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    trigger = mapping(payload.get("turn_attribution")).get("turn_trigger")
    state.turn_id = string(payload.get("turn_id"))
    state.answered = state.stop_was_blocked = False
    # A subagent's turn needs no prompt, nor does one that Codex starts to pursue a `/goal`.
    state.prompted = bool(header.agent_id) or trigger == "goal"
    state.prompt_due = not state.prompted and trigger in ("user", "exec")
    if state.prompted:
        turn_id = None if header.agent_id else state.turn_id
        yield s.PromptSubmitted(*header, turn_id, None, is_message=False, automatic=True)
    if header.agent_id is None:
        window = number(payload.get("model_context_window"))
        yield s.SessionDetails(header.session_id, header.ts, context_window=window)


def _turn_ended(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.turn_id, state.usage_due = None, False
    if payload["type"] == "turn_aborted":
        yield s.TurnEnded(*header, "interrupt")
    elif error := mapping(payload.get("error")):
        parts = (excerpt(error.get(key), scrub) for key in ("codex_error_info", "message"))
        yield s.TurnEnded(*header, "failure", ": ".join(filter(None, parts)) or "API error")
    elif state.prompt_due and not state.answered:
        # A prompt that a hook refuses is never written.
        yield s.TurnEnded(*header, "blocked")
    else:
        if state.stop_was_blocked:
            yield s.StopSummary(*header, [], [], halted=False, cap=None)
        yield s.TurnEnded(*header, "finished")


def _item(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    item = mapping(payload.get("item"))
    own = header.with_id(string(item.get("id")) or header.id)
    match item.get("type"):
        case "EnteredReviewMode":
            hint = string(item.get("user_facing_hint")) or ""
            yield _prompt(header, f"/review {hint}".strip(), state, scrub)
        case _ if payload.get("thread_id") not in (None, header.agent_id or header.session_id):
            # The subagent of `/review` writes its items both here and to its own file.
            return
        case "UserMessage":
            yield _prompt(header, content_text(item.get("content")), state, scrub)
        case "AgentMessage":
            yield _reply(header, content_text(item.get("content")), state, scrub)
        case "CommandExecution" if item.get("source") == "user_shell":
            # The user ran it with `!`, in place of a prompt. It is not the agent's work.
            state.prompt_due = False
        case "CommandExecution" | "FileChange" | "McpToolCall":
            state.open_calls.pop(own.id, None)
            yield from call_items.item_signals(own, payload, scrub)
        case "SubAgentActivity" if item.get("kind") == "started":
            if child := string(item.get("agent_thread_id")):
                yield s.AgentLinked(*own, child, True)
        case "HookPrompt":
            state.stop_was_blocked = True
            yield from _stop_blocked(header, item, scrub)
        case "ContextCompaction":
            yield s.Compacted(*header, None)


def _stop_blocked(header: Header, item: Json, scrub: Scrub) -> Signals:
    """A hook is known only by its place, such as `stop:21:/home/dev/.codex/hooks.json`."""
    fragments = list(map(mapping, items(item.get("fragments"))))
    hooks, reasons = (
        [excerpt(f.get(key), scrub) for f in fragments] for key in ("hookRunId", "text")
    )
    if fragments:
        yield s.StopSummary(*header, list(filter(None, hooks)), reasons, halted=False, cap=None)
    event = "SubagentStop" if header.agent_id else "Stop"
    for index, (hook, reason) in enumerate(zip(hooks, reasons, strict=True)):
        own = header.with_id(f"{header.id}:{index}")
        yield s.HookRan(*own, header.id, "record", event, None, hook, "blocked", output=reason)


def _old_call_end(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    return _item(header, {"item": call_items.as_item(payload)}, state, scrub)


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
    state.prompted, state.prompt_due = True, False
    return s.PromptSubmitted(*header, state.turn_id, recorded)


def _reply(header: Header, text: str, state: TranscriptState, scrub: Scrub) -> s.Signal:
    state.answered = state.replied = state.usage_due = True
    return s.MessageText(*header, "assistant", scrub.text(text) if text else None)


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
    "patch_apply_end": _old_call_end,
    "mcp_tool_call_end": _old_call_end,
    "function_call": call_lines.request_signals,
    "custom_tool_call": call_lines.request_signals,
    "function_call_output": call_lines.output_signals,
    "custom_tool_call_output": call_lines.output_signals,
    "token_usage_record": usage_lines.usage_signals,
    "raw_response_completed": usage_lines.reviewer_usage_signals,
    "token_count": usage_lines.token_count_signals,
}
