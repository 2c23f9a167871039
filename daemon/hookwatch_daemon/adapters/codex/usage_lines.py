"""Signals from the lines of Codex's transcript that count tokens."""

from __future__ import annotations

from hookwatch_daemon.adapters.codex.transcript_state import TranscriptState
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    mapping,
    number,
    string,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_UNKNOWN_TOKENS = s.Tokens(None, None, None, None, None)


def usage_signals(header: Header, payload: Json, state: TranscriptState, scrub: Scrub) -> Signals:
    state.usage_due = False
    usage = mapping(payload.get("usage"))
    total, output = number(usage.get("input_tokens")), number(usage.get("output_tokens"))
    tier = string(payload.get("service_tier")) or state.service_tier
    yield s.ResponseLine(
        *header,
        message_id=string(payload.get("response_id")) or header.id,
        model=string(payload.get("model")) or state.model,
        # A response before the turn's prompt is a compaction, which must not begin a turn.
        source="response" if state.prompted or state.answered else "unlisted",
        tokens=_tokens(usage),
        fast=False,
        final=state.replied,
        context_tokens=None if total is None else total + (output or 0),
        modifiers=[tier[:40]] if tier and tier not in ("default", "auto") else None,
    )


def reviewer_usage_signals(
    header: Header, payload: Json, state: TranscriptState, scrub: Scrub
) -> Signals:
    """A response of the approval reviewer, from its own file or from a note in the session's.

    No hook names its own file, and older versions write no note. With the same id, both count once.
    """
    record = payload | mapping(payload.get("guardian"))
    usage = mapping(record.get("usage") or record.get("token_usage"))
    if (state.is_approval_reviewer or payload.get("guardian")) and usage:
        response = string(record.get("response_id")) or header.id
        own, model = header._replace(id=response, agent_id=None), string(record.get("model"))
        yield s.ResponseLine(*own, response, model, "unlisted", _tokens(usage), False, False, None)


def _tokens(usage: Json) -> s.Tokens:
    # Codex's input count includes what was read from the cache and written to it.
    total, read, written, output = (
        number(usage.get(f"{name}_tokens"))
        for name in ("input", "cached_input", "cache_write_input", "output")
    )
    uncached = None if total is None else max(0, total - (read or 0) - (written or 0))
    return s.Tokens(uncached, output, read, written, None)


def token_count_signals(
    header: Header, payload: Json, state: TranscriptState, scrub: Scrub
) -> Signals:
    """Its figures repeat, hold estimates and are inherited by forks, so they are never used.

    In a version that writes no usage records, a new total marks a response with unknown tokens.
    After a response that was cut off, the total stays as it was.
    """
    if not (info := mapping(payload.get("info"))):
        return
    earlier, state.token_total = state.token_total, _input_total(info)
    if state.usage_due and state.token_total != earlier:
        state.usage_due = False
        yield s.ResponseLine(
            *header, header.id, state.model, "response", _UNKNOWN_TOKENS, False, state.replied, None
        )


def _input_total(info: Json) -> int:
    return number(mapping(info.get("total_token_usage")).get("input_tokens")) or 0
