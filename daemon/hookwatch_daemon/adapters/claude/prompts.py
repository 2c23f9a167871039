"""The text of a prompt, which Claude Code also uses to pass messages to itself."""

from __future__ import annotations

import html
import re

from hookwatch_daemon.model.signals import AgentReturned, Header

# Context that Claude Code or an editor adds to what the user typed. It is left out. Tags with
# everyday names count only with the attribute that Claude Code gives them.
_CONTEXT_TAGS = (
    r"ide_\w+|system-reminder|local-command-caveat|command-(?:message|contents)|skill-format"
    r"|(?:session|artifact-view|preview-annotation)-context|bash-exit-code"
    r"|(?:user-prompt-submit|session-start|post-tool-use)-hook"
    r"|(?:launch|mobile-simulator)-selected-element"
    r"|browser_instruction|browser(?= tabGroupId=)|terminal(?= name=)"
)
# These wrap text that is worth showing.
_NOTIFICATION_TAGS = r"(?:task|bash|agent)-notification"
_PEER_TAGS = r"(?:cross-session|agent)-message"
_WRAPPER_TAGS = (
    rf"{_NOTIFICATION_TAGS}|{_PEER_TAGS}|teammate-message|(?:scheduled|coordinator)-task"
    r"|channel(?= source=)|command-(?:name|args)|(?:local-command|bash)-std(?:out|err)"
    r"|bash-input|user-memory-input"
)
# Only at the start of a line or after another element, since a user may write about these tags.
_ELEMENT = re.compile(
    rf"(?:^|(?<=>))[ \t]*<(?P<tag>(?P<context>{_CONTEXT_TAGS})|{_WRAPPER_TAGS})"
    r'(?P<attributes>(?: (?:"[^"]*"|[^<>"]){0,500})?)>'
    r"(?P<body>.*?)(?:(?P<closed></(?P=tag)>)|\Z)",
    re.DOTALL | re.MULTILINE,
)
_TRAILING_CONTEXT = re.compile(rf"<({_CONTEXT_TAGS})>[^<]*</\1>\s*\Z")
_PASTE_MARK = re.compile(r'<pasted_content id="\w+">\n?|\n?</pasted_content(?: id="\w+")?>')
_AUTOMATIC = re.compile(
    rf"\s*(<({_NOTIFICATION_TAGS}|{_PEER_TAGS}|bash-stdout)[ >]"
    r"|(Another Claude|A peer) session sent a message)"
)
# A command that Claude Code runs itself, such as `/cost`, its output, or a compaction's summary.
_LOCAL = re.compile(
    r"<(command-name|local-command-std\w+|bash-(input|std\w+)|user-memory-input)>"
    r"|Caveat: The messages below were generated"
    r"|This session is being continued from a previous conversation"
)
_SUMMARY = re.compile(r"<summary>([^<]*)")
_PROTOCOL_MESSAGE = re.compile(r'\{\s*"type":\s*"(\w+)"')
_SENDER = re.compile(r'teammate_id="([^"]*)"')
_FINISHED_TASK = re.compile(r"<task-id>([^<]{1,200})</task-id>")
# Unlike a finished task's notification, it has no id. A hook's `rewakeMessage` replaces the
# standard words, which are the only place that names the hook's event.
_REWAKE = re.compile(
    r"<task-notification>\s*<summary>[^<]*</summary>\s*</task-notification>\s*<system-reminder>\s*"
    r'(?:Stop hook blocking error from command "(?P<event>[^"]*)": )?'
)


def is_automatic(prompt: str | None) -> bool:
    """Whether Claude Code sent it, for example to report that a background task has finished."""
    return bool(_AUTOMATIC.match(prompt or ""))


def is_local(text: str) -> bool:
    """Whether a user line with this text only adds to the history, and asks Claude for nothing."""
    if _LOCAL.match(text.lstrip()):
        return True
    # A skill's `<command-name>` follows its `<command-message>`, and does start a turn.
    rest = _ELEMENT.sub(lambda e: "" if e["context"] and e["closed"] else e[0], text).lstrip()
    return not rest or bool(_LOCAL.match(rest) and "<command-message>" not in text)


def readable(prompt: str | None) -> str | None:
    """The text without Claude Code's own tags.

    `<ide_opened_file>cart.py</ide_opened_file>` and `fix it` on the next line give `fix it`.
    """
    if not prompt or "<" not in prompt:
        return prompt
    elements = [element for element in _ELEMENT.finditer(prompt) if element["closed"]]
    # An automatic message comes with standard advice, and a command is split over three lines.
    if elements and (is_automatic(prompt) or prompt.startswith("<command-")):
        text = " ".join(filter(None, map(_element_text, elements)))
    else:
        text = _TRAILING_CONTEXT.sub("", _ELEMENT.sub(_element_text, prompt))
    text = _PASTE_MARK.sub("", text)
    return prompt if text == prompt else text.strip() or None


def readable_title(title: str | None) -> str | None:
    """None for a title made of a prompt's first characters, if these end inside a tag."""
    text = readable(title)
    return None if _ELEMENT.match(text or "") else text


def _element_text(element: re.Match[str]) -> str:
    if not element["closed"]:
        return element[0]
    if element["context"]:
        return ""
    if element["tag"].endswith("-notification"):
        summary = _SUMMARY.search(element["body"])
        return html.unescape(summary[1]) if summary else "A background task finished"
    body = readable(element["body"].strip()) or ""
    sender, message = _SENDER.search(element["attributes"]), _PROTOCOL_MESSAGE.match(body)
    return f"{sender[1]}: {message[1].replace('_', ' ')}" if sender and message else body


def rewake_reason(prompt: str) -> str | None:
    """What a Stop hook with `asyncRewake` said, if this may be the prompt that passes it on."""
    found = _REWAKE.match(prompt)
    if not found or found["event"] not in (None, "Stop"):
        return None
    return prompt[found.end() :].partition("</system-reminder>")[0]


def returned_agents(header: Header, prompt: str) -> list[AgentReturned]:
    """The background tasks that a `<task-notification>` reports as finished."""
    if not prompt.startswith("<task-notification>"):
        return []
    completed = "<status>completed</status>" in prompt
    on_main = header._replace(agent_id=None)
    return [
        AgentReturned(*on_main.with_id(task), completed) for task in _FINISHED_TASK.findall(prompt)
    ]
