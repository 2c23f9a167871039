"""The result of a call that has no item, as far as the text that the model was given shows it."""

from __future__ import annotations

import re
from contextlib import suppress

import orjson

from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    excerpt,
    mapping,
    small_number,
    string,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_STILL_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_ABORTED = re.compile(r"^aborted(?: by user(?: after \S+)?)?\Z", re.MULTILINE)
_HOOK_DENIAL = re.compile(
    r"[\w ]+ blocked by PreToolUse hook: (.*?)(?:\. (?:Command|Tool): .*)?", re.DOTALL
)
_REJECTION = re.compile(
    r'(?:\w+ failed[^\n]*?Rejected\(\\?"(?!Failed to create)|(?=(?:exec command|patch) rejected))'
    r'(.*?)(?:\\?"\).*)?',
    re.DOTALL,
)
_INVALID = re.compile(r"unsupported (?:custom tool )?call|failed to parse|\w+ is unavailable in ")
_FAILURE = re.compile(r"\w+ (?:verification )?failed|failed in sandbox|execution error|unable to ")
# The tools for subagents answer with JSON or nothing, unless they fail.
_AGENT_TOOL = re.compile(r"collaboration|multi_agent|(?:spawn|wait|resume|close)_agent|send_input")
# Who refused a call, by Codex's wording. Any other reason is a PermissionRequest hook's own.
_DECIDERS = {
    "rule": re.compile(r"` rejected: |approval settings|approval policy|by (app )?configuration"),
    "classifier": re.compile(r"^This action was rejected due to|^automatic approval review"),
    "nobody": re.compile(r"^approval request failed|interactive approval is unavailable"),
    "user": re.compile(r"^(patch |exec command )?rejected by user|^user \w+ MCP tool call"),
}


def output_signals(header: Header, tool_name: str, text: str, scrub: Scrub) -> Signals:
    if exited := exit_of(header, text, scrub):
        yield exited
    elif running_process(text):
        # The command runs on in the background. Its result replaces this guess.
        yield s.CallEndedInBatch(*header, "ok", ran=True)
    elif _ABORTED.search(_preamble(text)):
        # After Esc the command may run on. If so, its item gives the result later.
        return
    elif ended := error_of(header, text, scrub):
        yield ended
        yield from hook_denial(header, header.id, text, scrub)
    elif _AGENT_TOOL.match(tool_name) and text and not text.startswith("{"):
        yield s.CallEnded(*header, "failed", excerpt(text, scrub), ran=True)
    else:
        yield s.CallEnded(*header, "ok", ran=True)
        if tool_name == "spawn_agent" and (child := string(_json(text).get("agent_id"))):
            yield s.AgentLinked(*header, child, True)


def exit_of(header: Header, text: str, scrub: Scrub) -> s.CallEnded | None:
    """The end of a command, if the text gives its exit code. Old versions give it in JSON."""
    if found := _EXIT_CODE.search(_preamble(text)):
        code, printed = int(found[1]), text.partition("\nOutput:\n")[2]
    elif text.startswith('{"output"') and (old := _json(text)):
        code = small_number(mapping(old.get("metadata")).get("exit_code")) or 0
        printed = string(old.get("output")) or ""
    else:
        return None
    error = f"Exit code {code}\n{excerpt(printed, scrub) or ''}".strip() if code else None
    return s.CallEnded(*header, "failed" if code else "ok", error, ran=True)


def running_process(text: str) -> str | None:
    """The id by which the model can poll a command that has not ended yet."""
    found = _STILL_RUNNING.search(_preamble(text))
    return found[1] if found else None


def error_of(header: Header, text: str, scrub: Scrub) -> s.CallEnded | None:
    """The end of a call, if the text is one of Codex's own error messages."""
    if denial := _HOOK_DENIAL.fullmatch(text):
        return s.CallEnded(*header, "denied", excerpt(denial[1], scrub), "hook")
    if rejection := _REJECTION.fullmatch(text):
        return refused(header, rejection[1], scrub)
    if _INVALID.match(text):
        return s.CallEnded(*header, "invalid", excerpt(text, scrub))
    if _FAILURE.match(text):
        return s.CallEnded(*header, "failed", excerpt(text, scrub), ran=True)
    return None


def refused(header: Header, reason: str, scrub: Scrub) -> s.CallEnded:
    by = next((who for who, wording in _DECIDERS.items() if wording.search(reason)), "hook")
    return s.CallEnded(*header, "denied", excerpt(reason, scrub), by)


def hook_denial(header: Header, call_id: str | None, text: str, scrub: Scrub) -> Signals:
    if denial := _HOOK_DENIAL.fullmatch(text):
        reason = excerpt(denial[1], scrub)
        yield s.HookRan(
            *header, header.id, "record", "PreToolUse", call_id, None, "blocked", output=reason
        )


def _preamble(text: str) -> str:
    """What Codex says of a call. The tool's own output follows, and could say anything."""
    return text[:2000].partition("\nOutput:\n")[0]


def _json(text: str) -> Json:
    with suppress(ValueError):
        return mapping(orjson.loads(text))
    return {}
