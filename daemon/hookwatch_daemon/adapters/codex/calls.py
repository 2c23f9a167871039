"""Signals of Codex's tool calls.

A transcript shows a call twice: as the model's request and its output, and as an "item" that says
what ran. Most models call tools from a script, and then only the items have the hooks' call ids.
"""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from datetime import timedelta
from typing import Any

import orjson

from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    content_text,
    excerpt,
    mapping,
    number,
    small_number,
    string,
    unix_time,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_SHELL_TOOLS = ("exec_command", "shell_command", "shell", "container.exec")
# These fire no hook and do nothing of their own: they run a script, or poll what already runs.
_WRAPPERS = ("exec", "wait", "write_stdin")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_HOOK_DENIAL = re.compile(r"[\w ]+ blocked by PreToolUse hook: (.*?)(?:\. Command: .*)?", re.DOTALL)
_REJECTION = re.compile(r"Rejected\(|^(?:exec command|patch) rejected")
_INVALID = ("unsupported call", "unsupported custom tool call", "failed to parse function arg")
_FAILURE = re.compile(r"\S+ (?:verification )?failed|failed in sandbox|execution error")


def call_started(header: Header, name: str | None, input: Any) -> s.CallStarted:
    started = s.CallStarted(*header, name, input)
    if name == "apply_patch":
        # A patch that doesn't apply fires no further event.
        started.result_if_unreported = "failed"
    elif name and name.endswith("spawn_agent"):
        started.starts_agent = True
        started.agent_type = string(mapping(input).get("agent_type"))
    return started


def requested_call(header: Header, request: Json, scrub: Scrub) -> s.CallStarted | None:
    """A `function_call` or `custom_tool_call`, under the name and in the shape that hooks use."""
    name = f"{string(request.get('namespace')) or ''}{string(request.get('name')) or ''}"
    if not name or name in _WRAPPERS:
        return None
    input = request.get("input")
    with suppress(ValueError):
        input = orjson.loads(string(request.get("arguments")) or "")
    if name in _SHELL_TOOLS:
        name, input = "Bash", _command(mapping(input).get("cmd") or mapping(input).get("command"))
    if type(input) is str:
        input = {"command": input}
    return call_started(header, name, scrub.data(input))


def output_signals(header: Header, output: Any, scrub: Scrub) -> Signals:
    """The result of a call, as far as the text that the model was given shows it."""
    text = content_text(output)
    # The command's own output comes last, and could say anything.
    preamble = text[:2000].partition("\nOutput:\n")[0]
    if preamble.endswith(("aborted", "aborted by user")):
        # After Esc the command may run on. If so, its item gives the result later.
        return
    if "\nProcess running with session ID" in preamble:
        yield s.CallEndedInBatch(*header, "ok", ran=True)
    elif (code := _exit_code(text, preamble)) is not None:
        error = excerpt(text, scrub) if code else None
        yield s.CallEnded(*header, "failed" if code else "ok", error, ran=True)
    elif denial := _HOOK_DENIAL.fullmatch(text):
        reason = excerpt(denial[1], scrub)
        yield s.CallEnded(*header, "denied", reason, "hook")
        yield s.HookRan(
            *header, header.id, "record", "PreToolUse", header.id, None, "blocked", output=reason
        )
    elif _REJECTION.search(preamble):
        by = "user" if "by user" in preamble else "hook"
        yield s.CallEnded(*header, "denied", excerpt(text, scrub), by)
    elif text.startswith(_INVALID):
        yield s.CallEnded(*header, "invalid", excerpt(text, scrub))
    elif _FAILURE.match(text):
        yield s.CallEnded(*header, "failed", excerpt(text, scrub), ran=True)
    else:
        yield s.CallEnded(*header, "ok", ran=True)


def item_signals(header: Header, completed: Json, scrub: Scrub) -> Signals:
    """A `CommandExecution`, `FileChange` or `McpToolCall` item, written once the call has ended."""
    item = mapping(completed.get("item"))
    started_at = min(unix_time(completed.get("started_at_ms")) or header.ts, header.ts)
    at_start = header._replace(ts=started_at)
    name, input = _item_call(item)
    yield call_started(at_start, name, scrub.data(input))
    if item.get("status") == "declined":
        yield s.CallDeclined(*header)
        return
    ended = s.CallEnded(*header, "ok", ran=True)
    seconds, nanoseconds = (number(mapping(item.get("duration")).get(k)) for k in ("secs", "nanos"))
    if seconds is not None and nanoseconds is not None:
        ended.duration_ms = number(seconds * 1000 + nanoseconds // 1_000_000, 1 << 32)
    # The item's start is before any permission prompt. Its duration begins after the approval.
    running_from = header.ts - timedelta(milliseconds=ended.duration_ms or 0)
    yield s.CallPermitted(*header._replace(ts=max(started_at, running_from)))
    if item.get("status") != "completed":
        code = small_number(item.get("exit_code"))
        # Codex kills the commands that still run when it exits, and gives them the code -1.
        ended.result = "interrupted" if code == -1 else "failed"
        said = item.get("aggregated_output") or item.get("stderr")
        said = excerpt(said or mapping(item.get("error")).get("message"), scrub)
        ended.error = "\n".join(filter(None, (f"Exit code {code}" if code else None, said))) or None
    yield ended


def _item_call(item: Json) -> tuple[str, Any]:
    if item["type"] == "CommandExecution":
        return "Bash", {"command": _command(item.get("command"))}
    if item["type"] == "FileChange":
        return "apply_patch", {"path": ", ".join(mapping(item.get("changes")))}
    return f"mcp__{string(item.get('server'))}__{string(item.get('tool'))}", item.get("arguments")


def _command(command: Any) -> str | None:
    """`["/bin/bash", "-lc", "ls"]` is `ls`."""
    match command:
        case [str(), "-lc" | "-c", str(script)]:
            return script
        case list():
            return shlex.join(map(str, command))
    return string(command)


def _exit_code(text: str, preamble: str) -> int | None:
    if found := _EXIT_CODE.search(preamble):
        return int(found[1])
    # Old versions give the model a JSON object.
    with suppress(ValueError):
        if text.startswith('{"output"'):
            return small_number(mapping(orjson.loads(text).get("metadata")).get("exit_code"))
    return None
