"""Signals from the traces that the user's own hooks leave in a transcript."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import orjson

from hookwatch.claude.context import MAX_CONTEXT_CHARS
from hookwatch.claude.contracts import CONTRACTS
from hookwatch.home.http_hooks import ROUTE
from hookwatch.rows import HookOutcome
from hookwatch_daemon.adapters.claude import tools
from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.versions import stop_cap
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    excerpt,
    items,
    mapping,
    number,
    small_number,
    string,
    with_json_masked,
)
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.signals import Header

# A hook's command, if the transcript names it, and its error message.
HookError = tuple[str | None, str]

FEEDBACK = re.compile(
    r"(?:(?:Subagent)?Stop|(?P<gate>TeammateIdle|TaskCompleted)) hook feedback:\s*(?:- )?"
)
STOP_EVENTS = ("Stop", "SubagentStop")

_NAMED = re.compile(r"\[(.+?)\]: ", re.DOTALL)
# A hook that crashed. Versions without failedHookErrorIndexes list it among the blocks.
_FAILURE = re.compile(r"Failed (with non-blocking|to run)|(Hook )?JSON (output )?validation failed")
# The record of a failed http hook has no command, but this message has its URL.
_HTTP_ERROR = re.compile(r"HTTP \d+ from (\S+)")
_INVALID_REWRITE = re.compile(r"PreToolUse hook for \S+ returned updatedInput that failed")
_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest")
AFTER_TOOL = ("PostToolUse", "PostToolUseFailure")
_SAVED_TO_FILE = re.compile(
    r"<persisted-output>\nOutput too large \((?P<size>\d{1,4}(\.\d)?)(?P<unit>[KM]B)\).*\n\n"
    r"Preview .*\n(?P<preview>(?s:.*))\.\.\.\n</persisted-output>"
)
_RECORDS: dict[str, HookOutcome] = {
    "hook_success": "success",
    "async_hook_response": "success",
    "hook_non_blocking_error": "error",
    "hook_error_during_execution": "error",
    "hook_blocking_error": "blocked",
    "hook_cancelled": "cancelled",
    "hook_permission_decision": "success",
}
# These usually repeat part of a run that also has one of the lines above.
_HINTS: dict[str, HookOutcome] = {
    "hook_additional_context": "success",
    "hook_system_message": "success",
    "hook_stopped_continuation": "blocked",
    "hook_deferred_tool": "deferred",
}


def attachment_signals(
    header: Header, line: Json, attachment: Json, cursor: TranscriptCursor, scrub: Scrub
) -> Signals:
    kind, event = attachment["type"], string(attachment.get("hookEvent"))
    if not (outcome := _RECORDS.get(kind) or _HINTS.get(kind)):
        return
    call = string(attachment.get("toolUseID"))
    blocking = mapping(attachment.get("blockingError"))
    command = string(attachment.get("command") or blocking.get("command"))
    if not command and (failed := _HTTP_ERROR.match(string(attachment.get("stderr")) or "")):
        command = failed[1]
    exit_code = small_number(attachment.get("exitCode"))
    output = _split(string(blocking.get("blockingError")) or "", [command])[1]
    output = output or with_json_masked(_output(attachment, outcome) or "", scrub)
    answer = _parsed(attachment.get("stdout")) if kind == "hook_success" else {}
    specific = mapping(answer.get("hookSpecificOutput"))
    context = string(specific.get("additionalContext")) if event in STOP_EVENTS else None

    # After a tool, Claude Code records a timeout as a cancellation with no details.
    if attachment.get("timedOut") is True or (kind == "hook_cancelled" and event in AFTER_TOOL):
        outcome = "timeout"
    elif kind == "async_hook_response" and exit_code:
        outcome = "error"
    elif specific.get("permissionDecision") == "defer":
        outcome = "deferred"
    elif context or answer.get("continue") is False or attachment.get("decision") == "deny":
        outcome = "blocked"

    if call and kind == "hook_deferred_tool":
        mode = string(attachment.get("permissionMode"))
        yield tools.call_deferred(header.with_id(call), mode)
    elif call and kind == "hook_permission_decision":
        yield s.CallDecidedByHook(*header.with_id(call), outcome == "success")
    elif kind == "hook_stopped_continuation":
        cause: s.EndCause = "halted" if event in STOP_EVENTS else "interrupt"
        yield s.TurnEnded(*header, cause, excerpt(output, scrub), "hook")
    elif event in STOP_EVENTS and (context or kind == "hook_blocking_error"):
        reason = excerpt(context or output, scrub)
        yield s.StopBlocked(*header, excerpt(command, scrub), reason, _cap(line))

    if not _is_ours(command):
        call = call if event in _TOOL_EVENTS else None
        # An async hook reports later than the other hooks on its event, so it is its own group.
        group = header.id if kind == "async_hook_response" else call or cursor.anchor
        run = s.HookRan(
            *header,
            f"{event}:{group}",
            "record" if kind in _RECORDS else "hint",
            event,
            call,
            excerpt(command, scrub),
            outcome,
            exit_code,
            number(attachment.get("durationMs")),
            excerpt(output, scrub),
            in_background=kind == "async_hook_response",
            rewrites_input="updatedInput" in specific,
        )
        contexts = _contexts(attachment, event or "")
        if not contexts:
            yield run
        for index, (text, size) in enumerate(contexts):
            run_id = f"{run.id}:{index}" if index else run.id
            yield replace(run, id=run_id, context=excerpt(text, scrub), context_chars=size)


def _contexts(attachment: Json, event: str) -> list[tuple[str, int]]:
    """The text and length of what each hook in this attachment added to Claude's context."""
    kind, content = attachment["type"], attachment.get("content")
    if kind == "hook_additional_context":
        texts = items(content)
    elif kind in ("hook_success", "async_hook_response"):
        specific = mapping(_parsed(attachment.get("stdout")).get("hookSpecificOutput"))
        # `content` holds plain stdout on every event, even where Claude never gets it.
        plain = content and event in CONTRACTS and CONTRACTS[event].plain_context
        stdout = string(attachment.get("stdout"))
        texts = [
            (stdout.strip() if stdout else content) if plain else specific.get("additionalContext")
        ]
    else:
        return []
    return [_unwrapped(text) for text in texts if string(text)]


def _unwrapped(context: str) -> tuple[str, int]:
    """Of very long context, the transcript may have only a preview and a rounded size."""
    saved = _SAVED_TO_FILE.match(context)
    if not saved:
        return context, len(context)
    size = round(float(saved["size"]) * (1024 if saved["unit"] == "KB" else 1024**2))
    return saved["preview"], max(size, MAX_CONTEXT_CHARS + 1)


def feedback_signals(
    header: Header, line: Json, text: str, cursor: TranscriptCursor, scrub: Scrub
) -> Signals:
    named, said = _split(FEEDBACK.sub("", text, 1))
    command, reason = excerpt(named, scrub), excerpt(said, scrub)
    # TeammateIdle and TaskCompleted hooks can block a teammate after its Stop hooks have passed.
    gate = found["gate"] if (found := FEEDBACK.match(text)) else None
    yield s.StopBlocked(*header, command, reason, _cap(line), late=bool(gate))
    event = gate or ("SubagentStop" if header.agent_id else "Stop")
    group = f"{event}:{cursor.anchor}"
    yield s.HookRan(*header, group, "hint", event, None, command, "blocked", output=reason)


def rewake_block(header: Header, line: Json, reason: str, scrub: Scrub) -> s.StopBlocked:
    return s.StopBlocked(*header, None, excerpt(reason, scrub), _cap(line), late=True)


def summary_signals(header: Header, line: Json, cursor: TranscriptCursor, scrub: Scrub) -> Signals:
    # The same kind of line, with a hookLabel, is written for other events.
    if line.get("hookLabel") not in (None, *STOP_EVENTS):
        return
    hooks = [mapping(info) for info in items(line.get("hookInfos"))]
    commands = [string(hook.get("command") or hook.get("promptText")) for hook in hooks]
    failed = items(line.get("failedHookErrorIndexes"))
    blocks: list[HookError] = []
    failures: list[HookError] = []
    for index, error in enumerate(items(line.get("hookErrors"))):
        if type(error) is str:
            crashed = index in failed or _FAILURE.match(error)
            (failures if crashed else blocks).append(_split(error, commands))
    blocks += [(None, text) for text in items(line.get("hookAdditionalContext")) if string(text)]
    reasons = [reason for _, reason in blocks]
    others = [index for index, command in enumerate(commands) if not _is_ours(command)]
    # Claude Code gives no duration for a hook that blocked.
    untimed = [index for index in others if "durationMs" not in hooks[index]]
    blockers = _match_errors(blocks, commands, others, untimed)
    crashers = _match_errors(failures, commands, [i for i in others if i not in blockers], [])
    yield s.StopSummary(
        *header,
        [name for index in sorted(blockers) if (name := excerpt(commands[index], scrub))],
        [excerpt(reason, scrub) for reason in reasons],
        line.get("preventedContinuation") is True,
        _cap(line),
    )
    event = "SubagentStop" if header.agent_id else "Stop"
    for index, (hook, command) in enumerate(zip(hooks, commands, strict=True)):
        if not _is_ours(command):
            yield s.HookRan(
                *header.with_id(f"{header.id}:{index}"),
                f"{event}:{cursor.anchor}",
                "summary",
                event,
                None,
                excerpt(command, scrub),
                "blocked" if index in blockers else "error" if index in crashers else "success",
                None,
                number(hook.get("durationMs")),
                excerpt(blockers.get(index) or crashers.get(index), scrub),
            )


def _match_errors(
    errors: list[HookError], commands: list[str | None], possible: list[int], likely: list[int]
) -> dict[int, str | None]:
    """Match a summary's error messages to its hooks. Return each hook's message by its index.

    A message that names no command goes to the hooks in `possible`, or if there are too many of
    those, in `likely`. With several such messages, which is whose is unknown (None).
    """
    found: dict[int, str | None] = {
        commands.index(name): text for name, text in errors if name and name in commands
    }
    if unclaimed := [text for name, text in errors if not name or name not in commands]:
        suspects = [index for index in possible if index not in found]
        if len(suspects) != len(unclaimed):
            suspects = [index for index in likely if index not in found]
        if len(suspects) <= len(unclaimed):
            found |= dict.fromkeys(suspects, unclaimed[0] if len(unclaimed) == 1 else None)
    return found


def blocked_prompt_signals(header: Header, content: str, scrub: Scrub) -> Signals:
    command, said = _split(content.partition("\n")[2].partition("\nOriginal prompt:")[0])
    reason = excerpt(said, scrub)
    yield s.TurnEnded(*header, "blocked", reason, "hook")
    name = excerpt(command, scrub)
    yield s.HookRan(
        *header, header.id, "record", "UserPromptSubmit", None, name, "blocked", output=reason
    )


def halted_prompt_signals(header: Header, content: str, scrub: Scrub) -> Signals:
    text = excerpt(content, scrub)
    yield s.TurnEnded(*header, "blocked", text, "hook")
    yield s.HookRan(
        *header, header.id, "record", "UserPromptSubmit", None, None, "blocked", output=text
    )


def denial_signal(header: Header, call: str, text: str, scrub: Scrub) -> s.Signal:
    command, reason = _split(text)
    return s.HookRan(
        *header.with_id(f"{header.id}:{call}"),
        f"PreToolUse:{call}",
        "record",
        "PreToolUse",
        call,
        excerpt(command, scrub),
        "blocked",
        output=excerpt(reason, scrub),
        rewrites_input=bool(_INVALID_REWRITE.match(text)),
    )


def _split(text: str, commands: list[str | None] | None = None) -> HookError:
    """A hook that blocks by exit code is quoted as `[command]: reason`."""
    for command in commands or ():
        if command and text.startswith(prefix := f"[{command}]: "):
            return command, text.removeprefix(prefix)
    named = _NAMED.match(text)
    return (named[1], text[named.end() :]) if named else (None, text)


def _output(attachment: Json, outcome: HookOutcome) -> str | None:
    streams = ("stdout", "stderr") if outcome == "success" else ("stderr", "stdout")
    for key in (*streams, "message", "content", "decision"):
        value = attachment.get(key)
        if text := string(value) or "\n".join(filter(string, items(value))):
            return text
    return None


def _parsed(stdout: Any) -> Json:
    try:
        return mapping(orjson.loads(stdout))
    except orjson.JSONDecodeError:
        return {}


def _cap(line: Json) -> int | None:
    return stop_cap(string(line.get("version")))


def _is_ours(command: str | None) -> bool:
    return command is not None and ("hookwatch-shim" in command or command.endswith(ROUTE))
