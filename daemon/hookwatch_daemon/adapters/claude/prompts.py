"""The text of a prompt, which Claude Code also uses to pass messages to itself."""

from __future__ import annotations

import re

from hookwatch_daemon.model.signals import AgentReturned, Header

# Context that Claude Code adds to what the user typed.
_CONTEXT_TAGS = (
    r"ide_\w+|system-reminder|local-command-caveat|command-message"
    r"|(?:session|artifact-view|preview-annotation)-context"
)
# These wrap text that is worth showing.
_WRAPPER_TAGS = (
    r"task-notification|(?:teammate|cross-session)-message|command-(?:name|args)"
    r"|local-command-std\w+|bash-(?:input|std\w+)|user-memory-input|user-prompt-submit-hook"
)
# Only at the start of a line or after another element, since a user may write about these tags.
_ELEMENT = re.compile(
    rf"(?:^[ \t]*|(?<=>))<(?P<tag>(?P<context>{_CONTEXT_TAGS})|{_WRAPPER_TAGS})"
    r"(?P<attributes> [^<>]{0,500})?>(?P<body>.*?)(?:(?P<closed></(?P=tag)>)|\Z)",
    re.DOTALL | re.MULTILINE,
)
_FROM_PEER = "Another Claude session sent a message"
_SUMMARY = re.compile(r"<summary>([^<]*)")
_PROTOCOL_MESSAGE = re.compile(r'\{"type":"(\w+)"')
_SENDER = re.compile(r'teammate_id="([^"]*)"')
_FINISHED_TASK = re.compile(r"<task-id>([^<]{1,200})</task-id>")
_REWAKE = re.compile(r'Stop hook blocking error from command "Stop": ')


def is_automatic(prompt: str | None) -> bool:
    return (prompt or "").startswith(("<task-notification>", "<bash-stdout>", _FROM_PEER))


def readable(prompt: str | None) -> str | None:
    """The text without Claude Code's own tags.

    `<ide_opened_file>cart.py</ide_opened_file>` and `fix it` on the next line give `fix it`.
    """
    if not prompt or not (elements := [e for e in _ELEMENT.finditer(prompt) if e["closed"]]):
        return prompt
    # A peer's message comes between standard warnings, and a command is split over three lines.
    if prompt.startswith((_FROM_PEER, "<command-")):
        return " ".join(filter(None, map(_element_text, elements))) or None
    return _ELEMENT.sub(_element_text, prompt).strip() or None


def _element_text(element: re.Match[str]) -> str:
    body = element["body"].strip()
    if not element["closed"]:
        return element[0]
    if element["context"]:
        return ""
    if element["tag"] == "task-notification":
        summary = _SUMMARY.search(body)
        return summary[1] if summary else "A background task finished"
    sender, message = _SENDER.search(element["attributes"] or ""), _PROTOCOL_MESSAGE.match(body)
    return f"{sender[1]}: {message[1].replace('_', ' ')}" if sender and message else body


def rewake_reason(prompt: str) -> str | None:
    """What a Stop hook with `asyncRewake` said, if this is the prompt that passes it on."""
    # A real task's notification has an id, and its result could quote anything.
    from_hook = prompt.startswith("<task-notification>") and "<task-id>" not in prompt
    found = _REWAKE.search(prompt) if from_hook else None
    return prompt[found.end() :].partition("</system-reminder>")[0] if found else None


def returned_agents(header: Header, prompt: str) -> list[AgentReturned]:
    """The background tasks that a `<task-notification>` reports as finished."""
    if not prompt.startswith("<task-notification>"):
        return []
    completed = "<status>completed</status>" in prompt
    on_main = header._replace(agent_id=None)
    return [
        AgentReturned(*on_main.with_id(task), completed) for task in _FINISHED_TASK.findall(prompt)
    ]
