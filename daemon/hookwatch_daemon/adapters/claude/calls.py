"""What hook events and transcript lines have in common about tool calls."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from hookwatch_daemon.adapters.claude.values import Json, items, mapping, string
from hookwatch_daemon.model.signals import (
    AgentLinked,
    AgentReturned,
    Result,
    Signal,
    TaskChanged,
    TodosWritten,
)

HOOK_DENIAL = re.compile(r"PreToolUse:\S+ hook (?:blocking )?error(?: from command)?: ")

# How clients word a result, for the ones that give no field for it. The first match counts.
_WORDINGS: list[tuple[re.Pattern[str], Result, str | None]] = [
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
_FINISHED_TASK = re.compile(r"<task-id>([^<]{1,200})</task-id>")


def read_wording(error: str) -> tuple[Result | None, str | None]:
    """The result that an error's text stands for, and who decided it."""
    for pattern, result, decided_by in _WORDINGS:
        if pattern.match(error, 0, 1000):
            return result, decided_by
    return None, None


def response_signals(
    session: str, ts: datetime, call: str, agent: str | None, hook: bool, response: Json
) -> Iterator[Signal]:
    """What a tool's structured response says of subagents and tasks."""
    if child := string(response.get("agentId")):
        status = response.get("status")
        background = status == "async_launched" or response.get("isAsync") is True
        yield AgentLinked(session, ts, call, agent, hook, child, background)
        if status == "completed":
            yield AgentReturned(session, ts, child, agent, hook)
    elif "task" in response:
        task = mapping(response["task"])
        # TaskGet answers with the task's status, and TaskCreate without.
        if (task_id := string(task.get("id"))) and "status" not in task:
            yield TaskChanged(session, ts, task_id, agent, hook, "pending")
    elif (task_id := string(response.get("taskId"))) and (
        status := string(mapping(response.get("statusChange")).get("to"))
    ):
        yield TaskChanged(session, ts, task_id, agent, hook, status)


def todos_signal(session: str, ts: datetime, call: str, hook: bool, input: Any) -> Signal:
    todos = items(mapping(input).get("todos"))
    done = sum(mapping(todo).get("status") == "completed" for todo in todos)
    return TodosWritten(session, ts, call, None, hook, len(todos), done)


def notification_signals(
    session: str, ts: datetime, hook: bool, prompt: str
) -> list[AgentReturned]:
    if not prompt.startswith("<task-notification>"):
        return []
    tasks = _FINISHED_TASK.findall(prompt)
    completed = "<status>completed</status>" in prompt
    return [AgentReturned(session, ts, task, None, hook, completed) for task in tasks]
