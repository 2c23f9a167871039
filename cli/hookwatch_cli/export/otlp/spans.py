"""Convert a row to a span, using the GenAI semantic conventions' names where they exist."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeAlias

import orjson

from hookwatch.rows import (
    Agent,
    HookRun,
    Permission,
    Row,
    Session,
    StopLoop,
    ToolCall,
    Turn,
    Usage,
)

Value: TypeAlias = str | bool | int | float | list[str]
Attributes: TypeAlias = dict[str, Value | None]

AGENT_NAME = "claude-code"
PROVIDER = "anthropic"
SPAN_ID_BYTES = 8


@dataclass(slots=True)
class Span:
    id: bytes
    name: str
    start: datetime
    end: datetime
    attributes: Attributes
    # Whatever a person, a model, a tool or a hook wrote. It is sent only when asked for.
    content: Attributes = field(default_factory=dict)
    # A short category such as `timeout`, always sent. `error_text` is sent only with content.
    error: str | None = None
    error_text: str | None = None
    remote: bool = False
    parent: bytes = b""


def span_id(row: Row) -> bytes:
    return _identity(row)[-SPAN_ID_BYTES:]


def trace_id(turn: Turn) -> bytes:
    return _identity(turn)[:16]


def _identity(row: Row) -> bytes:
    key = [row.TABLE, row.session_id, *(getattr(row, name) for name in row.KEY)]
    return hashlib.sha256(orjson.dumps(key)).digest()


def turn_span(turn: Turn, session: Session, reply: str | None) -> Span:
    return Span(
        span_id(turn),
        f"invoke_agent {AGENT_NAME}",
        turn.started_at,
        turn.ended_at or turn.started_at,
        {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": PROVIDER,
            "gen_ai.agent.name": AGENT_NAME,
            "gen_ai.request.model": session.model,
            "vcs.ref.head.name": session.branch,
            "hookwatch.project": session.project,
            "hookwatch.headless": session.headless,
            "hookwatch.turn.id": turn.id,
            "hookwatch.turn.cost_usd": turn.cost_usd,
            "hookwatch.outcome": turn.outcome,
        },
        {
            "gen_ai.input.messages": _messages("user", turn.prompt),
            "gen_ai.output.messages": _messages(
                "assistant", reply, finish_reason="stop" if turn.outcome == "completed" else "error"
            ),
        },
        error=_among(turn.outcome, "failed"),
        error_text=turn.error,
    )


def agent_span(agent: Agent) -> Span:
    return Span(
        span_id(agent),
        _name("invoke_agent", agent.agent_type),
        agent.started_at,
        agent.ended_at or agent.started_at,
        {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": PROVIDER,
            "gen_ai.agent.name": agent.agent_type,
            "hookwatch.agent.id": agent.agent_id,
            "hookwatch.agent.cost_usd": agent.cost_usd,
        },
        {"gen_ai.agent.description": agent.description},
        error="failed" if agent.error is not None else None,
        error_text=agent.error,
    )


def tool_span(call: ToolCall) -> Span:
    return Span(
        span_id(call),
        _name("execute_tool", call.tool_name),
        call.started_at,
        call.ended_at or call.started_at,
        {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool_name or "unknown",
            "gen_ai.tool.call.id": call.tool_use_id,
            "gen_ai.tool.type": "function",
            "hookwatch.tool.duration_ms": call.duration_ms,
            "hookwatch.outcome": call.outcome,
        },
        {"gen_ai.tool.call.arguments": call.input},
        error=_among(call.outcome, "failed", "invalid"),
        error_text=call.error,
    )


def permission_span(wait: Permission) -> Span:
    return Span(
        span_id(wait),
        _name("permission_wait", wait.tool_name),
        wait.asked_at,
        wait.resolved_at or wait.asked_at,
        {
            "hookwatch.permission.kind": wait.kind,
            "hookwatch.permission.tool": wait.tool_name,
            "hookwatch.permission.decided_by": wait.decided_by,
            "hookwatch.outcome": wait.outcome,
        },
        {"hookwatch.permission.summary": wait.summary},
    )


def hook_span(run: HookRun) -> Span:
    # A command can hold a prompt or a key. Its hash still tells hooks apart.
    command_id = run.command and hashlib.sha256(run.command.encode()).hexdigest()[:8]
    ran_for = timedelta(milliseconds=min(max(run.duration_ms or 0, 0), 86_400_000))
    return Span(
        span_id(run),
        _name("hook", run.event),
        run.ts - ran_for,
        run.ts,
        {
            "hookwatch.hook.event": run.event,
            "hookwatch.hook.id": command_id,
            "hookwatch.hook.exit_code": run.exit_code,
            "hookwatch.outcome": run.outcome,
        },
        {"hookwatch.hook.command": run.command, "hookwatch.hook.output": run.output},
        error=_among(run.outcome, "error", "timeout"),
    )


def loop_span(loop: StopLoop) -> Span:
    return Span(
        span_id(loop),
        "stop_loop",
        loop.started_at,
        loop.ended_at or loop.last_block_at,
        {
            "hookwatch.loop.blocks": loop.blocks,
            "hookwatch.loop.tool_calls": loop.tool_calls,
            "hookwatch.loop.stuck": loop.stuck,
            "hookwatch.loop.escapes_cap": loop.escapes_cap,
            "hookwatch.loop.cost_usd": loop.cost_usd,
            "hookwatch.outcome": loop.outcome,
        },
        {
            "hookwatch.loop.hooks": loop.hooks or None,
            "hookwatch.loop.last_reason": loop.last_reason,
        },
        error=_among(loop.outcome, "capped"),
    )


def response_span(usage: Usage) -> Span:
    """The span has no duration, since Claude Code doesn't record when a request began."""
    inputs = (usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    known = [tokens for tokens in inputs if tokens is not None]
    return Span(
        span_id(usage),
        _name("chat", usage.model),
        usage.ts,
        usage.ts,
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": PROVIDER,
            "gen_ai.request.model": usage.model,
            "gen_ai.response.model": usage.model,
            "gen_ai.response.id": usage.message_id,
            # The conventions count cached tokens as input; Anthropic's own figure doesn't.
            "gen_ai.usage.input_tokens": sum(known) if known else None,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
            # Backends read one spelling or the other.
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
            "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
            "hookwatch.response.cost_usd": usage.cost_usd,
        },
        remote=True,
    )


def _name(operation: str, subject: str | None) -> str:
    return f"{operation} {subject}" if subject else operation


def _among(outcome: str, *failures: str) -> str | None:
    return outcome if outcome in failures else None


def _messages(role: str, text: str | None, **more: str) -> str | None:
    message = {"role": role, "parts": [{"type": "text", "content": text}], **more}
    return orjson.dumps([message]).decode() if text else None
