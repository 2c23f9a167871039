"""Signals from a transcript's line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from zlib import crc32

import orjson

from hookwatch.events import EPOCH
from hookwatch_daemon.adapters.claude import calls, hook_lines
from hookwatch_daemon.adapters.claude.conversation import assistant_signals, user_signals
from hookwatch_daemon.adapters.claude.cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.hooks import Head, Signals
from hookwatch_daemon.adapters.claude.values import (
    Json,
    Scrub,
    content_text,
    excerpt,
    is_headless,
    iso_time,
    mapping,
    number,
    string,
    unix_time,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.codec import UnreadableSignal, decode_signal, encode_signal

_OVERRIDE = re.compile(r"blocked the turn from ending (\d{1,9}) consecutive")
_TITLES = {
    "custom-title": (3, "customTitle"),
    "ai-title": (2, "aiTitle"),
    "summary": (1, "summary"),
}
_MAX_UNTIMED = 50


def line_signals(line: Json, cursor: TranscriptCursor, scrub: Scrub) -> list[s.Signal]:
    kind = line.get("type") if type(line) is dict else None
    if type(kind) is not str or not (reader := _READERS.get(kind)):
        return []
    ts = iso_time(line.get("timestamp"))
    session = cursor.session_id = string(line.get("sessionId")) or cursor.session_id
    if not session:
        return []
    agent = cursor.agent_id
    if line.get("isSidechain") is True:
        agent = string(line.get("agentId")) or agent or "sidechain"
    found: list[s.Signal] = []
    if ts is None:
        ts = cursor.tick()
    elif cursor.ts is None:
        cursor.ts = ts
        found += _untimed(cursor, session)
        if agent is None:
            origin = string(mapping(line.get("forkedFrom")).get("sessionId"))
            found.append(s.Opened(session, ts, origin))
    elif ts > cursor.ts:
        cursor.ts = ts
    head = (session, ts or EPOCH, string(line.get("uuid")) or _line_id(line), agent, False)
    if "cwd" in line:
        found += _context(head, line, cursor, scrub)
    found += reader(head, line, cursor, scrub)
    if ts is None:
        cursor.untimed += [encode_signal(signal).decode() for signal in found]
        del cursor.untimed[:-_MAX_UNTIMED]
        return []
    return found


def _line_id(line: Json) -> str:
    return f"{crc32(orjson.dumps(line)):08x}"


def _untimed(cursor: TranscriptCursor, session: str) -> Signals:
    held, cursor.untimed = cursor.untimed, []
    for data in held:
        try:
            signal = decode_signal(data)
        except UnreadableSignal:
            continue
        signal.session_id, signal.ts = session, cursor.ts or EPOCH
        yield signal
        cursor.tick()


def _context(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> list[s.Signal]:
    get = line.get
    raw = get("cwd"), get("gitBranch"), get("version"), get("entrypoint"), head[0], head[3]
    if raw == cursor.raw_context:
        return []
    cursor.raw_context = raw
    cwd, branch, version = map(string, raw[:3])
    headless = is_headless(raw[3])
    # The cursor is stored too, so it holds no text that masking could apply to.
    context = [head[0], head[3], cwd, branch and crc32(branch.encode()), version, headless]
    if context == cursor.context:
        return []
    cursor.context = context
    if head[3]:
        return [s.AgentDescribed(head[0], head[1], head[3], None, None, None)]
    branch = excerpt(branch, scrub)
    return [s.Described(head[0], head[1], cwd, branch, version, headless, None, cursor.path)]


def _system(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    content = string(line.get("content")) or ""
    match line.get("subtype"):
        case "stop_hook_summary":
            yield from hook_lines.summary_signals(head, line, cursor, scrub)
        case "turn_duration":
            yield s.TurnEnded(*head, "finished")
        case "agents_killed":
            yield s.TurnEnded(*head, "killed", by="user")
        case "compact_boundary":
            yield s.Compacted(*head, number(mapping(line.get("compactMetadata")).get("postTokens")))
        case "api_error":
            error = mapping(line.get("error"))
            text = excerpt(error.get("formatted") or error.get("message"), scrub)
            yield s.Noted(*head, "retrying", text)
        case _ if content.startswith("UserPromptSubmit operation blocked by hook"):
            yield from hook_lines.blocked_prompt_signals(head, content, scrub)
        case "informational" if override := _OVERRIDE.search(content):
            yield s.TurnEnded(*head, "capped", cap=max(int(override[1]) - 1, 0))


def _attachment(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    attachment = mapping(line.get("attachment"))
    kind = string(attachment.get("type")) or ""
    if "hook_" in kind:
        yield from hook_lines.attachment_signals(head, line, attachment, cursor, scrub)
    elif kind == "max_turns_reached":
        yield s.TurnEnded(*head, "interrupt", "Reached the limit of --max-turns")
    elif kind == "queued_command" and (text := content_text(attachment.get("prompt"))):
        yield s.Said(*head, "user", scrub.text(text))


def _call_started(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    if call := string(line.get("toolUseId")):
        yield s.CallRan(head[0], head[1], call, head[3], False)


def _declined_call(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    declined = mapping(line.get("call"))
    if call := string(declined.get("id")):
        yield s.CallDeclined(head[0], iso_time(declined.get("at")) or head[1], call, head[3], False)


def _cost_state(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    keys = (
        "inputTokens",
        "outputTokens",
        "cacheReadInputTokens",
        "cacheCreationInputTokens",
        "cacheCreationEphemeral1hInputTokens",
    )
    totals = {
        model: s.Tokens(*(number(mapping(usage).get(key)) for key in keys))
        for model, usage in mapping(line.get("modelUsage")).items()
    }
    start = unix_time(line.get("startTime"))
    if start and start > head[1] + timedelta(seconds=1) and cursor.ts:
        start = None
    if totals:
        yield s.CostCounted(head[0], head[1], start, totals)


def _title(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    rank, key = _TITLES[line["type"]]
    if title := excerpt(line.get(key), scrub):
        yield s.Titled(head[0], head[1], rank, title)


def _permission_mode(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    yield s.Described(head[0], head[1], permission_mode=string(line.get("permissionMode")))


def _worktree(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    worktree = mapping(line.get("worktreeSession"))
    path, project = string(worktree.get("worktreePath")), string(worktree.get("originalCwd"))
    name, branch = (excerpt(worktree.get(key), scrub) for key in ("worktreeName", "worktreeBranch"))
    yield s.WorktreeChanged(head[0], head[1], path, name, branch, project)


def _queued(head: Head, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    """A subagent's result can wait in the queue for as long as the main thread's call runs."""
    if line.get("operation") == "enqueue":
        text = string(line.get("content")) or ""
        for returned in calls.notification_signals(head[0], head[1], False, text):
            if returned.completed:
                # It is no sign of life from the main thread.
                yield replace(returned, agent_id=returned.id)


_READERS: dict[str, Callable[[Head, Json, TranscriptCursor, Scrub], Iterable[s.Signal]]] = {
    "user": user_signals,
    "assistant": assistant_signals,
    "system": _system,
    "attachment": _attachment,
    "call-started": _call_started,
    "declined-call": _declined_call,
    "cost-state": _cost_state,
    "permission-mode": _permission_mode,
    "worktree-state": _worktree,
    "queue-operation": _queued,
    **dict.fromkeys(_TITLES, _title),
}
