"""Claude Code's tools: their inputs and results, in hook payloads and transcripts alike."""

from __future__ import annotations

import re
import shlex
from typing import Any

from hookwatch.rows import PermissionKind
from hookwatch_daemon.adapters.values import Json, Signals, items, mapping, string
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import CallResult, Header

PROMPT_KINDS: dict[str | None, PermissionKind] = {
    "AskUserQuestion": "question",
    "ExitPlanMode": "plan",
}
HOOK_DENIAL = re.compile(r"PreToolUse:\S+ hook (?:blocking )?error(?: from command)?: ")

# Older versions give a call's result only in the error's text. The first match counts.
_WORDINGS: list[tuple[re.Pattern[str], CallResult, str | None]] = [
    (re.compile(r"The user doesn't want to (proceed|take this action)"), "rejected", None),
    (re.compile(r"Permission for this tool use was denied"), "denied", "user"),
    (re.compile(r"\[Request interrupted|<tool_use_error>(Sibling|Cancel)"), "interrupted", None),
    (re.compile(r"<tool_use_error>"), "invalid", None),
    (HOOK_DENIAL, "denied", "hook"),
    (re.compile(r"Hook PreToolUse:|(A )?PreToolUse hook |Blocked by hook"), "denied", "hook"),
    (re.compile(r"Permission to use .* has been denied", re.DOTALL), "denied", "rule"),
    (re.compile(r"Exit code "), "failed", None),
    (re.compile(r".*((needs|requires?) approval|haven't granted it)"), "denied", "nobody"),
]


def read_wording(error: str) -> tuple[CallResult | None, str | None]:
    """The result that an error's text stands for, and who decided it."""
    for pattern, result, decided_by in _WORDINGS:
        if pattern.match(error, 0, 1000):
            return result, decided_by
    return None, None


def call_started(header: Header, name: str | None, input: Any) -> s.CallStarted:
    start = s.CallStarted(*header, name, input, PROMPT_KINDS.get(name, "permission"))
    if name in ("Agent", "Task"):
        start.starts_agent = True
        start.agent_type = string(mapping(input).get("subagent_type"))
        start.agent_description = string(mapping(input).get("description"))
    return start


def call_deferred(header: Header, permission_mode: str | None) -> s.CallDeferred:
    resume = ["claude", "-p", "--resume", header.session_id]
    if permission_mode and permission_mode != "default":
        resume += ["--permission-mode", permission_mode]
    note = "If the run had --permission-prompt-tool, pass it again."
    return s.CallDeferred(*header, permission_mode, shlex.join(resume), note)


def mcp_tool_prefix(server: str) -> str:
    """The tools of the server `my.db` are named `mcp__my_db__…`."""
    name = "".join(char if char.isalnum() or char == "-" else "_" for char in server)
    return f"mcp__{name}__"


def response_signals(header: Header, response: Json) -> Signals:
    """What a tool's structured response says of subagents and tasks."""
    if child := string(response.get("agentId")):
        status = response.get("status")
        background = status == "async_launched" or response.get("isAsync") is True
        yield s.AgentLinked(*header, child, background)
        if status == "completed":
            yield s.AgentReturned(*header.with_id(child))
    elif "task" in response:
        task = mapping(response["task"])
        # TaskGet answers with the task's status, and TaskCreate without.
        if (task_id := string(task.get("id"))) and "status" not in task:
            yield s.TaskChanged(*header.with_id(task_id), "pending")
    elif (task_id := string(response.get("taskId"))) and (
        status := string(mapping(response.get("statusChange")).get("to"))
    ):
        yield s.TaskChanged(*header.with_id(task_id), status)


def todos_written(header: Header, input: Any) -> s.TodosWritten:
    todos = items(mapping(input).get("todos"))
    done = sum(mapping(todo).get("status") == "completed" for todo in todos)
    return s.TodosWritten(*header, len(todos), done)
