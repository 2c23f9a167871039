"""Claude Code's tools: their inputs and results, in hook payloads and transcripts alike."""

from __future__ import annotations

import shlex
from typing import Any

from hookwatch.rows import PermissionKind
from hookwatch_daemon.adapters.values import Json, Signals, items, mapping, string
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_PROMPT_KINDS: dict[str | None, PermissionKind] = {
    "AskUserQuestion": "question",
    "ExitPlanMode": "plan",
}


def prompt_kind(tool_name: str | None) -> PermissionKind:
    return _PROMPT_KINDS.get(tool_name, "permission")


def call_started(header: Header, name: str | None, input: Any) -> s.CallStarted:
    return with_tool_details(s.CallStarted(*header, name, input))


def with_tool_details(start: s.CallStarted) -> s.CallStarted:
    """Fill in what the tool's name implies."""
    start.prompt_kind = prompt_kind(start.tool_name)
    if start.tool_name in ("Agent", "Task"):
        start.starts_agent = True
        start.agent_type = string(mapping(start.input).get("subagent_type"))
        start.agent_description = string(mapping(start.input).get("description"))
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
        if status == "teammate_spawned":
            team, name = string(response.get("team_name")), string(response.get("name"))
            yield s.AgentLinked(*header, child, True, team, name)
        else:
            background = status == "async_launched" or response.get("isAsync") is True
            yield s.AgentLinked(*header, child, background)
        if status == "completed":
            yield s.AgentReturned(*header.with_id(child))
    elif (run_id := string(response.get("runId"))) and "taskId" in response:
        yield s.WorkflowStarted(*header, run_id)
    elif "task" in response:
        task = mapping(response["task"])
        # TaskGet answers with the task's status, and TaskCreate without.
        if (task_id := string(task.get("id"))) and "status" not in task:
            yield s.TaskChanged(*header.with_id(task_id), "pending")
    elif task_id := string(response.get("taskId")):
        if status := string(mapping(response.get("statusChange")).get("to")):
            yield s.TaskChanged(*header.with_id(task_id), status)
        elif str(response.get("error")).startswith("TaskCompleted hook"):
            # The TaskCompleted event has fired, but a hook refused to let the task complete.
            yield s.TaskChanged(*header.with_id(task_id), "in_progress")


def todos_written(header: Header, input: Any) -> s.TodosWritten:
    todos = items(mapping(input).get("todos"))
    done = sum(mapping(todo).get("status") == "completed" for todo in todos)
    return s.TodosWritten(*header, len(todos), done)
