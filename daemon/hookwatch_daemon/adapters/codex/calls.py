"""The start of a tool call, under the name and with the input that Codex's hooks give it.

A transcript shows a call twice: as the model's request and its output, and as an "item" that says
what ran. Most models call tools from a script, and then only the items have the hooks' call ids.
"""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from typing import Any

import orjson

from hookwatch_daemon.adapters.values import Json, Scrub, mapping, string
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_SHELL_TOOLS = ("exec_command", "shell_command", "shell", "container.exec")
# These fire no hook and do nothing of their own: they run a script, or poll what already runs.
_WRAPPERS = ("exec", "wait", "write_stdin")


def call_started(header: Header, name: str | None, input: Any) -> s.CallStarted:
    started = s.CallStarted(*header, name, input)
    if name == "apply_patch":
        # A patch that doesn't apply fires no further event.
        started.result_if_unreported = "failed"
    elif name == "Bash" and header.id.startswith("exec-"):
        # A script's command may run on in the background, with no sign of that.
        started.result_if_unreported = "unknown"
    elif name == "request_user_input":
        started.prompt_kind = "question"
    elif name and name.endswith("spawn_agent") and not name.startswith("mcp__"):
        started.starts_agent = True
        started.agent_type = string(mapping(input).get("agent_type"))
    return started


def requested_call(header: Header, request: Json, scrub: Scrub) -> s.CallStarted | None:
    """From a `function_call` or `custom_tool_call` line."""
    name, input = _requested_name(request), arguments(request)
    if not name or name in _WRAPPERS:
        return None
    if name in _SHELL_TOOLS:
        name, input = "Bash", _command(mapping(input).get("cmd") or mapping(input).get("command"))
    if type(input) is str:
        input = {"command": input}
    return call_started(header, name, scrub.data(input))


def item_call(header: Header, item: Json, scrub: Scrub) -> s.CallStarted:
    """From a `CommandExecution`, `FileChange` or `McpToolCall` item."""
    input: Any
    if item["type"] == "CommandExecution":
        name, input = "Bash", {"command": _command(item.get("command"))}
    elif item["type"] == "FileChange":
        name, input = "apply_patch", {"path": ", ".join(mapping(item.get("changes")))}
    else:
        name = re.sub(r"\W", "_", f"mcp__{string(item.get('server'))}__{string(item.get('tool'))}")
        input = item.get("arguments")
    return call_started(header, name, scrub.data(input))


def arguments(request: Json) -> Any:
    with suppress(ValueError):
        return orjson.loads(string(request.get("arguments")) or "")
    return request.get("input")


def _requested_name(request: Json) -> str:
    namespace, name = (string(request.get(key)) or "" for key in ("namespace", "name"))
    if namespace.startswith("mcp__"):
        return f"{namespace.removesuffix('__')}__{name}"
    return name if (namespace, name) == ("multi_agent_v1", "spawn_agent") else namespace + name


def _command(command: Any) -> str | None:
    """`["/bin/bash", "-lc", "ls"]` is `ls`."""
    match command:
        case [str(), "-lc" | "-c", str(script)]:
            return script
        case list():
            return shlex.join(map(str, command))
    return string(command)
