"""Signals from a transcript's user and assistant lines."""

from __future__ import annotations

import re

from hookwatch_daemon.adapters.claude import calls, hook_lines
from hookwatch_daemon.adapters.claude.cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.hooks import Head, Signals
from hookwatch_daemon.adapters.claude.values import (
    Json,
    Scrub,
    content_text,
    excerpt,
    items,
    mapping,
    number,
    string,
)
from hookwatch_daemon.model import signals as s

# Commands that the client runs by itself, and their output. None reaches the model as a prompt.
_LOCAL = ("<command-name>", "<local-command-", "<bash-input>", "<bash-std", "<user-memory-input>")
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*(?:<(?!/?command-)[^<]*)*)</command-")
_DECIDERS = {"rule": "rule", "subcommandResults": "rule", "mode": "mode", "hook": "hook"}


def assistant_signals(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    session, ts, uuid, agent, _ = head
    message = mapping(line.get("message"))
    content = message.get("content")
    model = string(message.get("model"))
    if line.get("isApiErrorMessage") is True:
        parts = (excerpt(line.get("error"), scrub), excerpt(content_text(content), scrub))
        yield s.TurnEnded(*head, "failure", ": ".join(filter(None, parts)) or "API error")
        return
    if model == "<synthetic>":
        return
    message_id = cursor.anchor = string(message.get("id")) or uuid
    texts = [content] if content and type(content) is str else []
    for block in map(mapping, items(content)):
        kind = block.get("type")
        if kind == "text":
            if text := string(block.get("text")):
                texts.append(text)
        elif kind == "tool_use" and (call := string(block.get("id"))):
            name, input = string(block.get("name")), block.get("input")
            yield s.CallStarted(session, ts, call, agent, False, name, scrub.data(input))
            if name == "TodoWrite" and agent is None:
                yield calls.todos_signal(session, ts, call, False, input)
    if texts:
        yield s.Said(*head, "assistant", scrub.text("\n".join(texts)))

    usage = mapping(message.get("usage"))
    if usage != cursor.raw_usage:
        cursor.raw_usage, cursor.tokens = usage, _tokens(usage)
    tokens = cursor.tokens
    # Old clients write each block before the reason to stop is known.
    reason = message.get("stop_reason")
    final = reason != "tool_use" and bool(reason or texts) and "isAbortedMidStream" not in line
    rounds = items(usage.get("iterations"))
    told = [session, agent, message_id, final, len(rounds), *(tokens or ())]
    if told == cursor.response:
        return
    cursor.response = told
    fast = usage.get("speed") == "fast"
    latest = tokens
    for index, entry in enumerate(map(mapping, rounds)):
        if entry.get("type") == "advisor_message":
            advisor = string(entry.get("model")) or string(line.get("advisorModel"))
            own = (session, ts, f"{message_id}:advisor{index}", agent, False)
            yield s.Responded(*own, message_id, advisor, "advisor", _tokens(entry), False, False, 0)
        else:
            latest = _tokens(entry) or latest
    context = sum(filter(None, latest[:4])) if latest else None
    yield s.Responded(*head, message_id, model, "response", tokens, fast, final, context)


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
    )
    return tokens if tokens.count(None) < len(tokens) else None


def user_signals(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    content = mapping(line.get("message")).get("content")
    blocks = items(content)
    if results := [block for block in blocks if mapping(block).get("type") == "tool_result"]:
        for block in results:
            yield from _result(head, line, block, scrub)
        return
    text = content_text(content)
    if text.startswith("[Request interrupted by user"):
        yield s.TurnEnded(*head, "interrupt", by="user")
    elif hook_lines.FEEDBACK.match(text) and "turnOrigin" not in line:
        yield from hook_lines.feedback_signals(head, line, text, cursor, scrub)
    elif (text or blocks) and _is_prompt(line, text):
        cursor.anchor = head[2]
        yield from calls.notification_signals(head[0], head[1], False, text)
        if text.startswith("<command-"):
            text = " ".join(_COMMAND.findall(text)).strip() or text
        # A fork rewrites promptId in the lines that it copies, but not turnPromptId.
        prompt_id = string(line.get("turnPromptId")) or string(line.get("promptId"))
        words = scrub.text(text) if text else None
        yield s.Prompted(*head, None if head[3] else prompt_id, words, not line.get("isMeta"))
        if (mode := string(line.get("permissionMode"))) and head[3] is None:
            yield s.Described(head[0], head[1], permission_mode=mode)


def _is_prompt(line: Json, text: str) -> bool:
    if line.get("isCompactSummary") or line.get("isVisibleInTranscriptOnly"):
        return False
    return "turnOrigin" in line or not (line.get("isMeta") or text.startswith(_LOCAL))


def _result(head: Head, line: Json, block: Json, scrub: Scrub) -> Signals:
    if not (call := string(block.get("tool_use_id"))):
        return
    # A resume makes up a result for a call that was cut off. It tells neither how nor when.
    if line.get("toolCallEnded") == "end_unknown":
        return
    own = (head[0], head[1], call, head[3], False)
    decision = mapping(line.get("permissionDecision"))
    decided_by = _decider(decision) if decision else None
    if block.get("is_error") is not True:
        yield s.CallEnded(*own, "ok", None, decided_by, True)
        yield from calls.response_signals(*own, mapping(line.get("toolUseResult")))
        return
    text = content_text(block.get("content"))
    worded, worded_by = calls.read_wording(text)
    result = _error_result(line, decision, worded)
    if result == "denied":
        decided_by = "user" if line.get("toolDenialByPerson") else decided_by or worded_by
        if worded == "rejected":
            decided_by = decided_by or "user"
    ran = result == "failed" or line.get("toolCallEnded") == "stopped_during_run"
    # A No that comes with words for the model lets the turn go on.
    ends_turn = worded == "rejected" and not decision and "how to proceed, the user" not in text
    yield s.CallEnded(*own, result, excerpt(text, scrub), decided_by, ran, ends_turn)
    denial = calls.HOOK_DENIAL.match(text)
    if denial or (decided_by == "hook" and decision.get("reasonCode") == "hook:PreToolUse"):
        yield hook_lines.denial_signal(head, call, text[denial.end() if denial else 0 :], scrub)


def _error_result(line: Json, decision: Json, worded: s.Result | None) -> s.Result:
    ended = line.get("toolCallEnded")
    if ended in ("stopped_during_run", "stopped_before_run"):
        return "interrupted"
    if decision.get("decision") == "reject" or line.get("toolDenialByPerson"):
        return "denied"
    if decision.get("decision") == "accept":
        return "interrupted" if worded in ("rejected", "interrupted") else "failed"
    if line.get("toolInputInvalid") or ended == "target_unavailable":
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
