"""Signals from a hook event, whose payload is already masked."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeAlias

from hookwatch.events import Event
from hookwatch.rows import PermissionKind
from hookwatch_daemon.adapters.claude import calls
from hookwatch_daemon.adapters.claude.values import (
    Json,
    content_text,
    excerpt,
    is_headless,
    items,
    mapping,
    number,
    small_number,
    stop_cap,
    string,
    version_in,
)
from hookwatch_daemon.model import signals as s

# The first fields of every happening: session, time, id, agent, and that a hook told of it.
Head: TypeAlias = tuple[str, datetime, str, str | None, bool]
Signals: TypeAlias = Iterator[s.Signal]

PROMPT_KINDS: dict[str | None, PermissionKind] = {
    "AskUserQuestion": "question",
    "ExitPlanMode": "plan",
}
_REVIVING = {"SessionStart", "UserPromptSubmit", "PreToolUse"}
_shared_origin = lru_cache(maxsize=512)(s.Origin)


def hook_signals(event: Event) -> list[s.Signal]:
    payload = mapping(event.payload)
    session, name = string(payload.get("session_id")), string(payload.get("hook_event_name"))
    # Other editors run the same hooks, under event names of their own in camelCase.
    if not (session and name and name[0].isupper()):
        return []
    agent = string(payload.get("agent_id"))
    head = (session, event.ts.astimezone(UTC), event.id, agent, True)
    origin = _origin(event, payload, main=agent is None)
    found: list[s.Signal] = [s.HookFired(*head, origin, name in _REVIVING)]
    if reader := _READERS.get(name):
        found += reader(head, payload, event)
    if title := excerpt(payload.get("session_title")):
        found.append(s.Titled(session, head[1], 3, title))
    return found


def _origin(event: Event, payload: Json, main: bool) -> s.Origin:
    env = event.env
    own = payload if main else {}
    return _shared_origin(
        event.host,
        small_number(event.client_pid),
        event.client_started,
        string(env.get("CLAUDE_PROJECT_DIR")),
        string(own.get("cwd")),
        string(payload.get("transcript_path")),
        string(own.get("permission_mode")),
        string(own.get("to_model" if event.event == "PostModelSwitch" else "model")),
        number(mapping(own.get("context_window")).get("context_window_size")),
        version_in(string(env.get("AI_AGENT"))),
        _headless(env),
        string(env.get("TMUX_PANE")),
        (string(env.get("TMUX")) or "").rsplit(",", 2)[0] or None,
    )


def _headless(env: dict[str, str]) -> bool | None:
    attended = env.get("CLAUDE_CODE_SESSION_ATTENDED")
    if attended in ("0", "1"):
        return attended == "0"
    return is_headless(env.get("CLAUDE_CODE_ENTRYPOINT"))


def _about(head: Head, subject: str) -> Head:
    return head[0], head[1], subject, head[3], True


def _session_start(head: Head, payload: Json, event: Event) -> Signals:
    source = string(payload.get("source"))
    if source == "compact":
        yield s.Noted(*head, "over", None)
    elif head[3] is None:
        yield s.SessionStarted(*head, event.host, small_number(event.client_pid), source)


def _session_end(head: Head, payload: Json, event: Event) -> Signals:
    if head[3] is None:
        yield s.SessionEnded(*head, small_number(event.client_pid), string(payload.get("reason")))


def _prompt(head: Head, payload: Json, event: Event) -> Signals:
    text = string(payload.get("prompt"))
    yield s.Prompted(*head, string(payload.get("prompt_id")), text)
    yield from calls.notification_signals(head[0], head[1], True, text or "")


def _pre_tool_use(head: Head, payload: Json, event: Event) -> Signals:
    if call := string(payload.get("tool_use_id")):
        name, input = string(payload.get("tool_name")), payload.get("tool_input")
        yield s.CallStarted(*_about(head, call), name, input)
        if name == "TodoWrite" and input and head[3] is None:
            yield calls.todos_signal(head[0], head[1], call, True, input)


def _call_end(head: Head, payload: Json, event: Event) -> Signals:
    if not (call := string(payload.get("tool_use_id"))):
        return
    end = s.CallEnded(
        *_about(head, call),
        "ok",
        ran=True,
        duration_ms=number(payload.get("duration_ms"), 1 << 32),
        tool_name=string(payload.get("tool_name")),
        input=payload.get("tool_input"),
    )
    if payload["hook_event_name"] == "PostToolUseFailure":
        end.result = "interrupted" if payload.get("is_interrupt") is True else "failed"
        end.error = excerpt(payload.get("error"))
    elif payload["hook_event_name"] == "PermissionDenied":
        end.result, end.ran, end.decided_by = "denied", False, "classifier"
        end.error = excerpt(payload.get("reason"))
    yield end
    yield from calls.response_signals(*_about(head, call), mapping(payload.get("tool_response")))


def _batch(head: Head, payload: Json, event: Event) -> Signals:
    yield s.BatchEnded(*head)
    for entry in map(mapping, items(payload.get("tool_calls"))):
        if call := string(entry.get("tool_use_id")):
            # Most of these succeeded, and their responses have no place in memory.
            text = content_text(entry.get("tool_response"))[:200]
            result, decided_by = calls.read_wording(text)
            yield s.CallListed(
                *_about(head, call),
                result if result in ("invalid", "interrupted") else "denied",
                text or None,
                "user" if result == "rejected" else decided_by,
                tool_name=string(entry.get("tool_name")),
                input=entry.get("tool_input"),
            )


def _permission_request(head: Head, payload: Json, event: Event) -> Signals:
    name = string(payload.get("tool_name"))
    yield s.Asked(
        *head,
        PROMPT_KINDS.get(name, "permission"),
        name,
        payload.get("tool_input"),
        payload.get("permission_suggestions"),
        bool(_headless(event.env)),
    )


def _elicitation(head: Head, payload: Json, event: Event) -> Signals:
    keys = ("message", "mode", "url", "elicitation_id", "requested_schema")
    form = {key: payload[key] for key in keys if key in payload}
    server = string(payload.get("mcp_server_name"))
    yield s.Asked(*head, "elicitation", None, form, None, bool(_headless(event.env)), server)


def _elicitation_result(head: Head, payload: Json, event: Event) -> Signals:
    keys = ("mcp_server_name", "elicitation_id", "action")
    yield s.Elicited(*head, *(string(payload.get(key)) for key in keys))


def _notification(head: Head, payload: Json, event: Event) -> Signals:
    kind, text = payload.get("notification_type"), excerpt(payload.get("message"))
    if kind == "agent_needs_input":
        yield s.Noted(*head, "needs_input", text)
    elif kind in ("permission_prompt", "elicitation_dialog"):
        yield s.Noted(*head, "prompt_shown", text)
    elif kind == "idle_prompt":
        yield s.TurnEnded(*head, "idle")


def _stop(head: Head, payload: Json, event: Event) -> Signals:
    if payload["hook_event_name"] == "SubagentStop":
        if head[3] is None:
            return
        yield from _agent_type(head, payload)
    cap = stop_cap(string(event.env.get("AI_AGENT")))
    chosen = str(event.env.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"))
    if cap and chosen.isdecimal() and len(chosen) < 10:
        cap = int(chosen) or None
    tasks = payload.get("background_tasks")
    yield s.Stopped(
        *head,
        payload.get("stop_hook_active") is True,
        cap,
        string(payload.get("last_assistant_message")),
        [str(mapping(task).get("id")) for task in tasks] if isinstance(tasks, list) else None,
    )


def _stop_failure(head: Head, payload: Json, event: Event) -> Signals:
    detail = excerpt(payload.get("last_assistant_message")) or excerpt(payload.get("error_details"))
    error = ": ".join(filter(None, (excerpt(payload.get("error")), detail)))
    yield s.TurnEnded(*head, "failure", error or "API error")


def _interrupt(head: Head, payload: Json, event: Event) -> Signals:
    by_system = payload.get("source") == "system"
    if payload.get("reason") == "permission_denied":
        yield s.TurnEnded(*head, "refusal", by="hook" if by_system else "user")
    else:
        yield s.TurnEnded(*head, "interrupt", by=None if by_system else "user")


def _subagent_start(head: Head, payload: Json, event: Event) -> Signals:
    if head[3]:
        yield s.Prompted(*head, None, None, False)
        yield from _agent_type(head, payload)


def _agent_type(head: Head, payload: Json) -> Signals:
    # Compaction and other work of the client's own stop as subagents with no type.
    if head[3] and (agent_type := string(payload.get("agent_type"))):
        yield s.AgentDescribed(head[0], head[1], head[3], agent_type, None, None)


def _task(head: Head, payload: Json, event: Event) -> Signals:
    if task := string(payload.get("task_id")):
        done = payload["hook_event_name"] == "TaskCompleted"
        yield s.TaskChanged(*_about(head, task), "completed" if done else "pending")


def _compaction(head: Head, payload: Json, event: Event) -> Signals:
    starts = payload["hook_event_name"] == "PreCompact"
    yield s.Noted(*head, "compacting" if starts else "over", None)


_READERS: dict[str, Callable[[Head, Json, Event], Iterable[s.Signal]]] = {
    "SessionStart": _session_start,
    "SessionEnd": _session_end,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _pre_tool_use,
    "PostToolUse": _call_end,
    "PostToolUseFailure": _call_end,
    "PermissionDenied": _call_end,
    "PostToolBatch": _batch,
    "PermissionRequest": _permission_request,
    "Elicitation": _elicitation,
    "ElicitationResult": _elicitation_result,
    "Notification": _notification,
    "Stop": _stop,
    "SubagentStop": _stop,
    "StopFailure": _stop_failure,
    "Interrupt": _interrupt,
    "SubagentStart": _subagent_start,
    "TaskCreated": _task,
    "TaskCompleted": _task,
    "PreCompact": _compaction,
    "PostCompact": _compaction,
}
