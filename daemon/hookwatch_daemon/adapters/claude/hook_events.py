"""Signals from a hook event, whose payload is already masked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from datetime import UTC
from functools import lru_cache

from hookwatch.events import Event
from hookwatch_daemon.adapters.claude import prompts, tool_errors, tools
from hookwatch_daemon.adapters.claude.patches import patch_signals
from hookwatch_daemon.adapters.claude.versions import is_headless, stop_cap, version_in
from hookwatch_daemon.adapters.values import (
    Json,
    Signals,
    content_text,
    excerpt,
    items,
    mapping,
    number,
    small_number,
    string,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_PROVE_RUNNING = {"SessionStart", "UserPromptSubmit", "PreToolUse"}
_TEAMMATE_ASKS = re.compile(r"(\S+) needs permission for (\S+)")
_shared_context = lru_cache(maxsize=512)(s.HookContext)


def hook_signals(event: Event) -> list[s.Signal]:
    payload = mapping(event.payload)
    session, name = string(payload.get("session_id")), string(payload.get("hook_event_name"))
    # Other editors run the same hooks, under event names of their own in camelCase.
    if not (session and name and name[0].isupper()):
        return []
    agent = string(payload.get("agent_id"))
    header = Header(session, event.ts.astimezone(UTC), event.id, agent, True)
    context = _context(event, payload, main=agent is None)
    fired = s.HookFired(*header, context, name in _PROVE_RUNNING, name, subject_of(payload))
    found: list[s.Signal] = [fired]
    if reader := _READERS.get(name):
        found += reader(header, payload, event)
    if title := excerpt(prompts.readable_title(string(payload.get("session_title")))):
        found.append(s.TitleSet(session, header.ts, s.USER_TITLE, title))
    return found


def subject_of(payload: Json) -> str | None:
    return string(payload.get("tool_use_id")) or string(payload.get("file_path"))


def _context(event: Event, payload: Json, main: bool) -> s.HookContext:
    env = event.env
    own = payload if main else {}
    return _shared_context(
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
    """A `claude --bg` session or a teammate is unattended, but has a terminal for its prompts."""
    attended, entrypoint = (
        env.get("CLAUDE_CODE_SESSION_ATTENDED"),
        env.get("CLAUDE_CODE_ENTRYPOINT"),
    )
    if attended in ("0", "1") and entrypoint != "cli":
        return attended == "0"
    return is_headless(entrypoint)


def _session_start(header: Header, payload: Json, event: Event) -> Signals:
    source = string(payload.get("source"))
    if source == "compact":
        yield s.Notice(*header, "over", None)
    elif header.agent_id is None:
        yield s.SessionStarted(*header, event.host, small_number(event.client_pid), source)


def _session_end(header: Header, payload: Json, event: Event) -> Signals:
    if header.agent_id is None:
        yield s.SessionEnded(*header, small_number(event.client_pid), string(payload.get("reason")))


def _prompt(header: Header, payload: Json, event: Event) -> Signals:
    text = string(payload.get("prompt"))
    if (reason := prompts.rewake_reason(text or "")) is not None:
        yield s.StopBlocked(*header, None, excerpt(reason), _stop_cap(event.env), late=True)
        return
    prompt_id, automatic = string(payload.get("prompt_id")), prompts.is_automatic(text)
    yield s.PromptSubmitted(*header, prompt_id, prompts.readable(text), automatic=automatic)
    yield from prompts.returned_agents(header, text or "")


def _pre_tool_use(header: Header, payload: Json, event: Event) -> Signals:
    if call := string(payload.get("tool_use_id")):
        name, input = string(payload.get("tool_name")), payload.get("tool_input")
        start = tools.call_started(header.with_id(call), name, input)
        start.auto_mode = payload.get("permission_mode") == "auto"
        yield start
        if name == "TodoWrite" and input and header.agent_id is None:
            yield tools.todos_written(header.with_id(call), input)


def _call_end(header: Header, payload: Json, event: Event) -> Signals:
    if not (call := string(payload.get("tool_use_id"))):
        return
    end = s.CallEnded(
        *header.with_id(call),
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
    response = mapping(payload.get("tool_response"))
    yield from tools.response_signals(header.with_id(call), response)
    yield from patch_signals(header.with_id(call), response, payload.get("cwd"), None)


def _batch(header: Header, payload: Json, event: Event) -> Signals:
    yield s.BatchEnded(*header)
    entries = items(payload.get("tool_calls"))
    for entry in map(mapping, entries):
        if call := string(entry.get("tool_use_id")):
            # Keep only enough text to recognise an error. Most of these calls succeeded.
            text = content_text(entry.get("tool_response"))[:200]
            result, decided_by = tool_errors.read_wording(text)
            yield s.CallEndedInBatch(
                *header.with_id(call),
                result if result in ("invalid", "interrupted") else "denied",
                text or None,
                "user" if result == "rejected" else decided_by,
                tool_name=string(entry.get("tool_name")),
                input=entry.get("tool_input"),
                batch_size=len(entries),
            )


def _permission_request(header: Header, payload: Json, event: Event) -> Signals:
    name = string(payload.get("tool_name"))
    yield s.PermissionRequested(
        *header,
        tools.prompt_kind(name),
        name,
        payload.get("tool_input"),
        payload.get("permission_suggestions"),
        bool(_headless(event.env)),
    )


def _elicitation(header: Header, payload: Json, event: Event) -> Signals:
    keys = ("message", "mode", "url", "elicitation_id", "requested_schema")
    form = {key: payload[key] for key in keys if key in payload}
    server = string(payload.get("mcp_server_name"))
    yield s.PermissionRequested(
        *header,
        "elicitation",
        None,
        form,
        None,
        bool(_headless(event.env)),
        server=server,
        tool_prefix=server and tools.mcp_tool_prefix(server),
        elicitation_id=string(payload.get("elicitation_id")),
        message=string(payload.get("message")),
    )


def _elicitation_result(header: Header, payload: Json, event: Event) -> Signals:
    keys = ("mcp_server_name", "elicitation_id", "action")
    yield s.ElicitationAnswered(*header, *(string(payload.get(key)) for key in keys))


def _notification(header: Header, payload: Json, event: Event) -> Signals:
    kind, text = payload.get("notification_type"), excerpt(payload.get("message"))
    if kind == "agent_needs_input":
        yield s.Notice(*header, "needs_input", text)
    elif kind in ("permission_prompt", "elicitation_dialog"):
        yield s.Notice(*header, "prompt_shown", text)
    elif kind == "worker_permission_prompt":
        yield s.Notice(*header, "needs_input", text)
        if asks := _TEAMMATE_ASKS.fullmatch(text or ""):
            teammate, tool = asks.groups()
            yield s.TeammateAsked(*header, teammate, tool, tools.prompt_kind(tool))
    elif kind == "idle_prompt":
        yield s.TurnEnded(*header, "idle")


def _stop(header: Header, payload: Json, event: Event) -> Signals:
    if payload["hook_event_name"] == "SubagentStop":
        if header.agent_id is None:
            return
        yield from _agent_type(header, payload)
    tasks = payload.get("background_tasks")
    kinds = [mapping(task).get("type") for task in items(tasks)]
    yield s.StopAttempted(
        *header,
        payload.get("stop_hook_active") is True,
        _stop_cap(event.env),
        string(payload.get("last_assistant_message")),
        [str(mapping(task).get("id")) for task in tasks] if isinstance(tasks, list) else None,
        hides_agents="teammate" in kinds or "workflow" in kinds,
        shells=kinds.count("shell"),
    )


def _stop_cap(env: dict[str, str]) -> int | None:
    cap = stop_cap(string(env.get("AI_AGENT")))
    chosen = str(env.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"))
    return (int(chosen) or None) if cap and chosen.isdecimal() and len(chosen) < 10 else cap


def _stop_failure(header: Header, payload: Json, event: Event) -> Signals:
    detail = excerpt(payload.get("last_assistant_message")) or excerpt(payload.get("error_details"))
    error = ": ".join(filter(None, (excerpt(payload.get("error")), detail)))
    yield s.TurnEnded(*header, "failure", error or "API error")


def _interrupt(header: Header, payload: Json, event: Event) -> Signals:
    by_system = payload.get("source") == "system"
    if payload.get("reason") == "permission_denied":
        yield s.TurnEnded(*header, "refusal", by="hook" if by_system else "user")
    else:
        yield s.TurnEnded(*header, "interrupt", by=None if by_system else "user")


def _subagent_start(header: Header, payload: Json, event: Event) -> Signals:
    if header.agent_id:
        yield s.PromptSubmitted(*header, None, None, False)
        yield from _agent_type(header, payload)


def _agent_type(header: Header, payload: Json) -> Signals:
    # Compaction fires a SubagentStop with no agent type. It gets no row in `agents`.
    if header.agent_id and (agent_type := string(payload.get("agent_type"))):
        yield s.AgentDetails(
            header.session_id,
            header.ts,
            header.agent_id,
            agent_type,
            None,
            None,
            in_workflow=agent_type == "workflow-subagent",
        )


def _task(header: Header, payload: Json, event: Event) -> Signals:
    if task := string(payload.get("task_id")):
        done = payload["hook_event_name"] == "TaskCompleted"
        yield s.TaskChanged(*header.with_id(task), "completed" if done else "pending")


def _teammate_idle(header: Header, payload: Json, event: Event) -> Signals:
    team, name = string(payload.get("team_name")), string(payload.get("teammate_name"))
    if header.agent_id is None and team and name:
        yield s.SessionDetails(header.session_id, header.ts, team=team, teammate=name)


def _compaction(header: Header, payload: Json, event: Event) -> Signals:
    starts = payload["hook_event_name"] == "PreCompact"
    yield s.Notice(*header, "compacting" if starts else "over", None)


_READERS: dict[str, Callable[[Header, Json, Event], Iterable[s.Signal]]] = {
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
    "TeammateIdle": _teammate_idle,
    "TaskCreated": _task,
    "TaskCompleted": _task,
    "PreCompact": _compaction,
    "PostCompact": _compaction,
}
