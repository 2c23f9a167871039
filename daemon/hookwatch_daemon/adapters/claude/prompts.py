"""The text of a prompt, which Claude Code also uses to pass messages to itself."""

from __future__ import annotations

import re

from hookwatch_daemon.model.signals import AgentReturned, Header

_FINISHED_TASK = re.compile(r"<task-id>([^<]{1,200})</task-id>")


def is_automatic(prompt: str | None) -> bool:
    return (prompt or "").startswith(("<task-notification>", "<bash-stdout>"))


def returned_agents(header: Header, prompt: str) -> list[AgentReturned]:
    """The background tasks that a `<task-notification>` reports as finished."""
    if not prompt.startswith("<task-notification>"):
        return []
    completed = "<status>completed</status>" in prompt
    on_main = header._replace(agent_id=None)
    return [
        AgentReturned(*on_main.with_id(task), completed) for task in _FINISHED_TASK.findall(prompt)
    ]
