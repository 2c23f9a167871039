"""Signals from one of Codex's hook events, whose payload is already masked."""

from __future__ import annotations

from datetime import UTC

from hookwatch.clients import CODEX
from hookwatch.events import Event
from hookwatch_daemon.adapters.codex.calls import call_started
from hookwatch_daemon.adapters.codex.layout import agent_of
from hookwatch_daemon.adapters.values import Json, Signals, mapping, small_number, string
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_PROVE_RUNNING = {"SessionStart", "UserPromptSubmit", "PreToolUse", "PreCompact"}


def hook_signals(event: Event) -> list[s.Signal]:
    if not (event.session_id and event.event):
        return []
    payload = mapping(event.payload)
    header = Header(event.session_id, event.ts.astimezone(UTC), event.id, agent_of(event), True)
    context = _context(event, payload if header.agent_id is None else {})
    fired = s.HookFired(*header, context, event.event in _PROVE_RUNNING)
    return [fired, *_agent_details(header, payload), *_own_signals(header, payload, event)]


def _context(event: Event, own: Json) -> s.HookContext:
    """`own` is the payload, unless that describes a subagent rather than the session."""
    return s.HookContext(
        host=event.host,
        pid=small_number(event.client_pid),
        pid_start=event.client_started,
        project=None,
        cwd=string(own.get("cwd")),
        transcript_path=string(own.get("transcript_path")),
        permission_mode=string(own.get("permission_mode")),
        model=string(own.get("model")),
        context_window=None,
        version=None,
        headless=None,
        tmux_pane=event.tmux_pane,
        tmux_socket=event.env.get("TMUX", "").rsplit(",", 2)[0] or None,
        client=CODEX,
    )


def _agent_details(header: Header, payload: Json) -> Signals:
    if header.agent_id and (agent_type := string(payload.get("agent_type"))):
        yield s.AgentDetails(header.session_id, header.ts, header.agent_id, agent_type, None, None)


def _own_signals(header: Header, payload: Json, event: Event) -> Signals:
    pid, on_main = small_number(event.client_pid), header.agent_id is None
    call = header.with_id(event.tool_use_id or "")
    match event.event:
        case "SessionStart" if on_main and payload.get("source") != "compact":
            # No source: one process can run many sessions, so a resume replaces no other session.
            yield s.SessionStarted(*header, event.host, pid, None)
        case "SessionEnd" if on_main:
            yield s.SessionEnded(*header, pid, string(payload.get("reason")))
        case "UserPromptSubmit" if on_main:
            text = string(payload.get("prompt"))
            yield s.PromptSubmitted(*header, string(payload.get("turn_id")), text)
        case "SubagentStart" if not on_main:
            yield s.PromptSubmitted(*header, None, None, False)
        case "PreToolUse" if call.id:
            yield (started := call_started(call, event.tool_name, payload.get("tool_input")))
            if started.prompt_kind == "question":
                # No PermissionRequest comes before a question.
                asked = started.tool_name, started.input
                yield s.PermissionRequested(*header, "question", *asked, None, False)
        case "PostToolUse" if call.id:
            # It fires for a failed command too, and only the transcript has the exit code.
            result: s.CallResult = "unknown" if event.tool_name == "Bash" else "ok"
            yield s.CallEndedInBatch(
                *call, result, ran=True, tool_name=event.tool_name, input=payload.get("tool_input")
            )
        case "PermissionRequest":
            asked = event.tool_name, payload.get("tool_input")
            yield s.PermissionRequested(
                *header, "permission", *asked, None, False, answer_is_reported=False
            )
        case "Stop" | "SubagentStop" if on_main == (event.event == "Stop"):
            reply = string(payload.get("last_assistant_message"))
            yield s.StopAttempted(
                *header, payload.get("stop_hook_active") is True, None, reply, None
            )
        case "Interrupt":
            yield s.TurnEnded(*header, "interrupt")
        case "PreCompact":
            yield s.Notice(*header, "compacting", None)
        case "PostCompact":
            yield s.Notice(*header, "over", None)
