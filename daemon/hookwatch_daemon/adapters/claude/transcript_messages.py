"""Signals from a transcript's user and assistant lines."""

from __future__ import annotations

from hookwatch_daemon.adapters.claude import prompts, tool_errors, tools, transcript_hook_runs
from hookwatch_daemon.adapters.claude.patches import patch_signals
from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    content_text,
    excerpt,
    items,
    mapping,
    number,
    scrubbed,
    string,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

# The values in `usage` that add no price modifier. Fast mode has a field of its own.
_STANDARD_USAGE = {
    "speed": ("standard", "fast"),
    "service_tier": ("standard",),
    "inference_geo": ("global", "not_available"),
}
# The counts in `usage` whose price is known. A web fetch is free.
_PRICED_COUNTS = {
    "cache_creation": ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"),
    "server_tool_use": ("web_search_requests", "web_fetch_requests"),
}
_DECIDERS = {"rule": "rule", "subcommandResults": "rule", "mode": "mode", "hook": "hook"}


def assistant_signals(
    header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub
) -> Signals:
    message = mapping(line.get("message"))
    content = message.get("content")
    model = string(message.get("model"))
    if line.get("isApiErrorMessage") is True:
        parts = (excerpt(line.get("error"), scrub), excerpt(content_text(content), scrub))
        yield s.TurnEnded(*header, "failure", ": ".join(filter(None, parts)) or "API error")
        return
    if model == "<synthetic>":
        return
    message_id = cursor.anchor = string(message.get("id")) or header.id
    texts = [content] if content and type(content) is str else []
    for block in map(mapping, items(content)):
        kind = block.get("type")
        if kind == "text":
            if text := string(block.get("text")):
                texts.append(text)
        elif kind == "tool_use" and (call := string(block.get("id"))):
            name, input = string(block.get("name")), block.get("input")
            yield tools.call_started(header.with_id(call), name, scrub.data(input))
            cursor.inline_agents.add_call(call, input)
            if name == "TodoWrite" and header.agent_id is None:
                yield tools.todos_written(header.with_id(call), input)
    if texts:
        yield s.MessageText(*header, "assistant", scrub.text("\n".join(texts)))

    usage = mapping(message.get("usage"))
    if usage != cursor.raw_usage:
        cursor.raw_usage, cursor.tokens = usage, _tokens(usage)
        cursor.modifiers = _price_modifiers(usage)
    tokens = cursor.tokens
    # Old versions write no stop_reason. There, a response with text counts as final.
    reason = message.get("stop_reason")
    final = reason != "tool_use" and bool(reason or texts) and "isAbortedMidStream" not in line
    rounds = items(usage.get("iterations"))
    fast, modifiers = usage.get("speed") == "fast", cursor.modifiers
    response = [header.session_id, header.agent_id, message_id, final, len(rounds), fast, modifiers]
    response += tokens or ()
    if response == cursor.response:
        return
    cursor.response = response
    latest = tokens
    for index, entry in enumerate(map(mapping, rounds)):
        if entry.get("type") == "advisor_message":
            advisor = string(entry.get("model")) or string(line.get("advisorModel"))
            own = header.with_id(f"{message_id}:advisor{index}")
            yield s.ResponseLine(
                *own, message_id, advisor, "advisor", _tokens(entry), False, False, 0, modifiers
            )
        else:
            latest = _tokens(entry) or latest
    context = sum(filter(None, latest[:4])) if latest else None
    yield s.ResponseLine(
        *header, message_id, model, "response", tokens, fast, final, context, modifiers
    )


def _price_modifiers(usage: Json) -> list[str] | None:
    """Whatever isn't known to be standard is passed on, so that it can't go unnoticed."""
    values = [
        "us-only" if value == "us" else str(value)[:40]
        for key, standard in _STANDARD_USAGE.items()
        if (value := usage.get(key)) and value not in standard
    ]
    counts = [
        name[:40]
        for key, priced in _PRICED_COUNTS.items()
        for name, count in mapping(usage.get(key)).items()
        if count and name not in priced
    ]
    return values + counts or None


def _tokens(usage: Json) -> s.Tokens | None:
    get = usage.get
    written = number(get("cache_creation_input_tokens"))
    for_an_hour = None
    if split := mapping(get("cache_creation")):
        for_an_hour = number(split.get("ephemeral_1h_input_tokens"))
        parts = (for_an_hour or 0) + (number(split.get("ephemeral_5m_input_tokens")) or 0)
        written = max(written or 0, parts)
    tokens = s.Tokens(
        number(get("input_tokens")),
        number(get("output_tokens")),
        number(get("cache_read_input_tokens")),
        written,
        for_an_hour,
        number(mapping(get("server_tool_use")).get("web_search_requests")),
    )
    return tokens if tokens.count(None) < len(tokens) else None


def user_signals(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    content = mapping(line.get("message")).get("content")
    blocks = items(content)
    if results := [block for block in blocks if mapping(block).get("type") == "tool_result"]:
        for block in results:
            yield from _result(header, line, block, scrub)
        return
    text = content_text(content)
    if text.startswith("[Request interrupted by user"):
        yield s.TurnEnded(*header, "interrupt", by="user")
    elif transcript_hook_runs.FEEDBACK.match(text) and "turnOrigin" not in line:
        yield from transcript_hook_runs.feedback_signals(header, line, text, cursor, scrub)
    elif (reason := prompts.rewake_reason(text)) is not None:
        cursor.anchor = header.id
        yield transcript_hook_runs.rewake_block(header, line, reason, scrub)
    elif (text or blocks) and _is_prompt(line, text):
        cursor.anchor = header.id
        yield from prompts.returned_agents(header, text)
        # A fork rewrites promptId in the lines that it copies, but not turnPromptId.
        prompt_id = string(line.get("turnPromptId")) or string(line.get("promptId"))
        words = scrubbed(prompts.readable(text), scrub)
        yield s.PromptSubmitted(
            *header,
            None if header.agent_id else prompt_id,
            words,
            not line.get("isMeta"),
            prompts.is_automatic(text) or line.get("turnOrigin") == "scheduled",
        )
        if (mode := string(line.get("permissionMode"))) and header.agent_id is None:
            yield s.SessionDetails(header.session_id, header.ts, permission_mode=mode)


def _is_prompt(line: Json, text: str) -> bool:
    if line.get("isCompactSummary") or line.get("isVisibleInTranscriptOnly"):
        return False
    return "turnOrigin" in line or not (line.get("isMeta") or (text and prompts.is_local(text)))


def _result(header: Header, line: Json, block: Json, scrub: Scrub) -> Signals:
    if not (call := string(block.get("tool_use_id"))):
        return
    # A resume writes a placeholder result for an unfinished call. Its time and text mean nothing.
    if line.get("toolCallEnded") == "end_unknown":
        return
    own = header.with_id(call)
    decision = mapping(line.get("permissionDecision"))
    decided_by = _decider(decision) if decision else None
    if block.get("is_error") is not True:
        yield s.CallEnded(*own, "ok", None, decided_by, True)
        response = mapping(line.get("toolUseResult"))
        yield from tools.response_signals(own, response)
        yield from patch_signals(own, response, line.get("cwd"), scrub)
        return
    text = content_text(block.get("content"))
    worded, worded_by = tool_errors.read_wording(text)
    killed = tool_errors.killed_at_shutdown(text)
    result = "interrupted" if killed else _error_result(line, decision, worded)
    if result == "denied":
        decided_by = "user" if line.get("toolDenialByPerson") else decided_by or worded_by
        if worded == "rejected":
            decided_by = decided_by or "user"
    ran = killed or result == "failed" or line.get("toolCallEnded") == "stopped_during_run"
    # A plain No ends the turn. After a No with feedback, the agent continues.
    ends_turn = worded == "rejected" and not decision and "how to proceed, the user" not in text
    yield s.CallEnded(*own, result, excerpt(text, scrub), decided_by, ran, ends_turn)
    denial = tool_errors.HOOK_DENIAL.match(text)
    if denial or (decided_by == "hook" and decision.get("reasonCode") == "hook:PreToolUse"):
        yield transcript_hook_runs.denial_signal(
            header, call, text[denial.end() if denial else 0 :], scrub
        )


def _error_result(line: Json, decision: Json, worded: s.CallResult | None) -> s.CallResult:
    ended = line.get("toolCallEnded")
    if ended in ("stopped_during_run", "stopped_before_run"):
        return "interrupted"
    if decision.get("decision") == "reject" or line.get("toolDenialByPerson"):
        return "denied"
    if decision.get("decision") == "accept":
        return "interrupted" if worded in ("rejected", "interrupted") else "failed"
    if worded != "denied" and (line.get("toolInputInvalid") or ended == "target_unavailable"):
        return "invalid"
    return worded or ("denied" if line.get("toolDenialKind") else "failed")


def _decider(decision: Json) -> str | None:
    source, reason = string(decision.get("source")) or "", string(decision.get("reasonType"))
    if source == "hook":
        return "hook"
    if reason:
        return _DECIDERS.get(reason, "classifier" if reason == "classifier" else None)
    if source.startswith("user"):
        return "user"
    return "nobody" if decision.get("decision") == "reject" else None
