"""Signals from the lines with the model's tool requests and their outputs."""

from __future__ import annotations

from hookwatch_daemon.adapters.codex import call_outputs, calls
from hookwatch_daemon.adapters.codex.transcript_state import TranscriptState
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    content_text,
    mapping,
    string,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_KEPT_CALLS = 200


def request_signals(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.answered, state.replied, state.usage_due = True, False, True
    if not (call := string(payload.get("call_id"))):
        return
    if started := calls.requested_call(header.with_id(call), payload, scrub):
        _remember(state.open_calls, call, started.tool_name or "")
        yield started
    elif payload.get("name") == "write_stdin":
        process = str(mapping(calls.arguments(payload)).get("session_id"))
        if polled := state.background_calls.get(process):
            _remember(state.background_calls, call, polled)


def output_signals(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    call, text = string(payload.get("call_id")) or "", content_text(payload.get("output"))
    if tool_name := state.open_calls.pop(call, None):
        if process := call_outputs.running_process(text):
            _remember(state.background_calls, process, call)
        yield from call_outputs.output_signals(header.with_id(call), tool_name, text, scrub)
    elif polled := state.background_calls.pop(call, None):
        if exited := call_outputs.exit_of(header.with_id(polled), text, scrub):
            yield exited
    elif text.startswith(("Script completed", "Script failed")):
        yield s.BatchEnded(*header)
        error = text.rpartition("\nScript error:\n")[2]
        ended = call_outputs.error_of(header, error, scrub)
        if ended and ended.result in ("failed", "denied", "invalid"):
            yield s.ScriptFailed(*header, ended.result, ended.error, ended.decided_by)
        yield from call_outputs.hook_denial(header, None, error, scrub)


def _remember(calls: dict[str, str], key: str, value: str) -> None:
    """Some calls never get a result, so keep only the latest."""
    calls[key] = value
    if len(calls) > _KEPT_CALLS:
        del calls[next(iter(calls))]
