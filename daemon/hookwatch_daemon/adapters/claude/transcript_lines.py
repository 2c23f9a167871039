"""Signals from a transcript's line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from zlib import crc32

import orjson

from hookwatch.claude.context import HALTED_PROMPT
from hookwatch.events import EPOCH
from hookwatch_daemon.adapters.claude import prompts, transcript_hook_runs
from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor, workflow_run
from hookwatch_daemon.adapters.claude.transcript_messages import assistant_signals, user_signals
from hookwatch_daemon.adapters.claude.versions import is_headless
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    content_text,
    excerpt,
    iso_time,
    mapping,
    number,
    string,
    unix_time,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.codec import UnreadableSignal, decode_signal, encode_signal
from hookwatch_daemon.model.signals import Header

_OVERRIDE = re.compile(r"blocked the turn from ending (\d{1,9}) consecutive")
_WAKE_LIMIT = "hook wake limit reached)</summary>"
_TITLES = {
    "custom-title": (s.USER_TITLE, "customTitle"),
    "ai-title": (s.GENERATED_TITLE, "aiTitle"),
    "summary": (s.SUMMARY_TITLE, "summary"),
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
    agent, parent_call = cursor.agent_id, None
    if line.get("isSidechain") is True and not (agent := string(line.get("agentId")) or agent):
        agent = cursor.inline_agents.agent_of(line)
        parent_call = cursor.inline_agents.claim_call(line)
    found: list[s.Signal] = []
    if ts is None:
        ts = cursor.tick()
    elif cursor.ts is None:
        cursor.ts = ts
        found += _untimed(cursor, session)
        if agent is None:
            origin = string(mapping(line.get("forkedFrom")).get("sessionId"))
            found.append(s.TranscriptOpened(session, ts, origin))
    elif ts > cursor.ts:
        cursor.ts = ts
    header = Header(session, ts or EPOCH, string(line.get("uuid")) or _line_id(line), agent, False)
    if agent and parent_call:
        found.append(s.AgentDetails(session, header.ts, agent, None, None, parent_call))
    if "cwd" in line:
        found += _context(header, line, cursor, scrub)
    found += reader(header, line, cursor, scrub)
    if ts is None:
        cursor.untimed += [encode_signal(signal).decode() for signal in found]
        del cursor.untimed[:-_MAX_UNTIMED]
        return []
    return found


def _line_id(line: Json) -> str:
    return f"{crc32(orjson.dumps(line)):08x}"


def _untimed(cursor: TranscriptCursor, session: str) -> Signals:
    """The signals of the lines before the first one with a time, dated to that time."""
    held, cursor.untimed = cursor.untimed, []
    for data in held:
        try:
            signal = decode_signal(data)
        except UnreadableSignal:
            continue
        signal.session_id, signal.ts = session, cursor.ts or EPOCH
        yield signal
        cursor.tick()


def _context(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> list[s.Signal]:
    get = line.get
    raw = (
        get("cwd"),
        get("gitBranch"),
        get("version"),
        get("entrypoint"),
        header.session_id,
        header.agent_id,
        get("teamName"),
        get("sessionKind"),
    )
    if raw == cursor.raw_context:
        return []
    cursor.raw_context = raw
    cwd, branch, version = map(string, raw[:3])
    headless, background = is_headless(raw[3]), get("sessionKind") == "bg"
    team, teammate = string(get("teamName")), string(get("agentName"))
    if not team or teammate == "team-lead":
        teammate = None
    # The cursor is stored unmasked, so it keeps a checksum of the branch and not its name.
    context = [
        header.session_id,
        header.agent_id,
        cwd,
        branch and crc32(branch.encode()),
        version,
        headless,
        background,
        team,
    ]
    if context == cursor.context:
        return []
    cursor.context = context
    if header.agent_id:
        run = workflow_run(cursor.path)
        return [
            s.AgentDetails(
                header.session_id, header.ts, header.agent_id, None, None, None, bool(run), run
            )
        ]
    branch = excerpt(branch, scrub)
    return [
        s.SessionDetails(
            header.session_id,
            header.ts,
            cwd,
            branch,
            version,
            headless,
            None,
            cursor.path,
            background,
            team=team,
            teammate=teammate,
        )
    ]


def _system(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    content = string(line.get("content")) or ""
    match line.get("subtype"):
        case "stop_hook_summary":
            yield from transcript_hook_runs.summary_signals(header, line, cursor, scrub)
        case "turn_duration":
            yield s.TurnEnded(*header, "finished")
        case "agents_killed":
            yield s.TurnEnded(*header, "killed", by="user")
        case "compact_boundary":
            yield s.Compacted(
                *header, number(mapping(line.get("compactMetadata")).get("postTokens"))
            )
        case "api_error":
            error = mapping(line.get("error"))
            text = excerpt(error.get("formatted") or error.get("message"), scrub)
            # This line gives the cause, so the repeated request after it needs no notice.
            cursor.request = []
            yield s.Notice(*header, "retrying", text)
        case _ if content.startswith("UserPromptSubmit operation blocked by hook"):
            yield from transcript_hook_runs.blocked_prompt_signals(header, content, scrub)
        case "informational" if content.startswith(HALTED_PROMPT):
            yield from transcript_hook_runs.halted_prompt_signals(header, content, scrub)
        case "informational" if override := _OVERRIDE.search(content):
            yield s.TurnEnded(*header, "capped", cap=max(int(override[1]) - 1, 0))


def _api_request(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    """An interactive session logs no `api_error`. Its only sign of one is a repeated request."""
    source, digest = string(line.get("querySource")) or "", string(line.get("requestDigest"))
    if digest and source.startswith("repl_main_thread"):
        previous, cursor.request = cursor.request, [cursor.anchor, digest]
        if previous == cursor.request:
            yield s.Notice(*header, "retrying", None)


def _attachment(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    attachment = mapping(line.get("attachment"))
    kind = string(attachment.get("type")) or ""
    if "hook_" in kind:
        yield from transcript_hook_runs.attachment_signals(header, line, attachment, cursor, scrub)
    elif kind == "goal_status" and attachment.get("failed") is True:
        # The check found the `/goal` impossible, and gave up.
        yield s.TurnEnded(*header, "halted", excerpt(attachment.get("reason"), scrub), "hook")
    elif kind == "max_turns_reached":
        yield s.TurnEnded(*header, "interrupt", "Reached the limit of --max-turns")
    elif kind == "queued_command" and (
        text := prompts.readable(content_text(attachment.get("prompt")))
    ):
        yield s.MessageText(*header, "user", scrub.text(text))


def _call_started(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    if call := string(line.get("toolUseId")):
        yield s.CallPermitted(*header.with_id(call))


def _declined_call(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    declined = mapping(line.get("call"))
    if call := string(declined.get("id")):
        yield s.CallDeclined(
            *header._replace(ts=iso_time(declined.get("at")) or header.ts, id=call)
        )


def _cost_state(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    keys = (
        "inputTokens",
        "outputTokens",
        "cacheReadInputTokens",
        "cacheCreationInputTokens",
        "cacheCreationEphemeral1hInputTokens",
        "webSearchRequests",
    )
    totals = {
        model: s.Tokens(*(number(mapping(usage).get(key)) for key in keys))
        for model, usage in mapping(line.get("modelUsage")).items()
    }
    start = unix_time(line.get("startTime"))
    if start and start > header.ts + timedelta(seconds=1) and cursor.ts:
        start = None
    if totals:
        yield s.UsageTotals(header.session_id, header.ts, start, totals)


def _title(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    rank, key = _TITLES[line["type"]]
    if title := excerpt(prompts.readable_title(string(line.get(key))), scrub):
        # Old versions wrote the summaries of other sessions into a new session's file.
        yield s.TitleSet(header.session_id, header.ts, rank, title, string(line.get("leafUuid")))


def _permission_mode(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    yield s.SessionDetails(
        header.session_id, header.ts, permission_mode=string(line.get("permissionMode"))
    )


def _worktree(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    worktree = mapping(line.get("worktreeSession"))
    path, project = string(worktree.get("worktreePath")), string(worktree.get("originalCwd"))
    name, branch = (excerpt(worktree.get(key), scrub) for key in ("worktreeName", "worktreeBranch"))
    yield s.WorktreeChanged(header.session_id, header.ts, path, name, branch, project)


def _queued(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    if line.get("operation") != "enqueue":
        return
    text = string(line.get("content")) or ""
    # A subagent's result can wait in the queue for as long as the main thread's call runs.
    for returned in prompts.returned_agents(header, text):
        if returned.completed:
            # Put it on the subagent's thread, so that it isn't activity of the main one.
            yield replace(returned, agent_id=returned.id)
    # At the cap, the message of an `asyncRewake` hook stays in the queue and starts no round.
    if _WAKE_LIMIT in text and (reason := prompts.rewake_reason(text)) is not None:
        yield transcript_hook_runs.rewake_block(header, line, reason, scrub)
        yield s.TurnEnded(*header, "capped")


_READERS: dict[str, Callable[[Header, Json, TranscriptCursor, Scrub], Iterable[s.Signal]]] = {
    "user": user_signals,
    "assistant": assistant_signals,
    "system": _system,
    "attachment": _attachment,
    "api-request": _api_request,
    "call-started": _call_started,
    "declined-call": _declined_call,
    "cost-state": _cost_state,
    "permission-mode": _permission_mode,
    "worktree-state": _worktree,
    "queue-operation": _queued,
    **dict.fromkeys(_TITLES, _title),
}
