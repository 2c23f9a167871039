"""The JSON that a holding shim prints for Claude Code.

No reply sets `interrupt`: arriving after a Yes in the terminal, it would kill the approved tool.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import orjson

from hookwatch.claude.plans import PLAN_MODES
from hookwatch.claude.questions import read_questions
from hookwatch.errors import HookwatchError
from hookwatch.live import Decision
from hookwatch.output.suggestions import describe
from hookwatch.output.text import count
from hookwatch.rows import PermissionKind
from hookwatch_daemon.control.request import PermissionRequest

DEFAULT_DENIAL = "The user denied this from hookwatch."


@dataclass(frozen=True, slots=True)
class Reply:
    line: bytes
    # What to record beside the outcome. It is not masked yet.
    remark: str | None


def read_decision(body: Any) -> Decision:
    if not isinstance(body, dict) or body.get("behavior") not in ("allow", "deny"):
        raise HookwatchError('a decision needs "behavior": "allow" or "deny"')
    message, suggestion, answers = map(body.get, ("message", "suggestion", "answers"))
    if message is not None and not isinstance(message, str):
        raise HookwatchError('"message" must be text')
    if suggestion is not None and type(suggestion) is not int:
        raise HookwatchError('"suggestion" must be an index into the prompt\'s suggestions')
    if answers is not None and not (
        isinstance(answers, dict) and all(isinstance(text, str) for text in answers.values())
    ):
        raise HookwatchError("\"answers\" must map each question's text to its answer's text")
    mode, modes = body.get("mode"), [known.name for known in PLAN_MODES]
    if mode is not None and mode not in modes:
        raise HookwatchError(f'"mode" must be one of {", ".join(modes)}')
    if body["behavior"] == "deny" and (suggestion is not None or answers or mode):
        raise HookwatchError("a denial takes a message, but no suggestion, answers or mode")
    return Decision(body["behavior"], message, suggestion, answers, mode)


def permission_reply(request: PermissionRequest, kind: PermissionKind, decision: Decision) -> Reply:
    verdict: dict[str, Any] = {"behavior": decision.behavior}
    remarks = [decision.message] if decision.message and decision.message.strip() else []
    if decision.behavior == "deny":
        verdict["message"] = remarks[0] if remarks else DEFAULT_DENIAL
    elif kind == "question":
        answers = _checked_answers(request.input, decision.answers or {})
        verdict["updatedInput"] = {**request.input, "answers": answers}
        remarks += (f"{question} {answer}" for question, answer in answers.items())
    elif decision.answers:
        raise HookwatchError("this prompt is not a question, so it takes no answers")
    elif kind == "plan":
        # Claude Code ignores a plan's approval unless the reply repeats the plan.
        verdict["updatedInput"] = request.input
    if decision.suggestion is not None:
        if not 0 <= decision.suggestion < len(request.suggestions):
            offered = count(len(request.suggestions), "suggestion")
            raise HookwatchError(f"no such suggestion: the client made {offered} for this prompt")
        suggestion = request.suggestions[decision.suggestion]
        verdict["updatedPermissions"] = [suggestion]
        remarks.append(f"always: {describe(suggestion)}")
    if decision.mode is not None:
        if kind != "plan":
            raise HookwatchError("this prompt is not a plan, so it takes no mode")
        switch = {"type": "setMode", "mode": decision.mode, "destination": "session"}
        verdict.setdefault("updatedPermissions", []).append(switch)
        remarks.append(describe(switch))
    output = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": verdict}}
    return Reply(_line(output), "; ".join(remarks) or None)


def stop_reply(reason: str) -> bytes:
    return _line({"continue": False, "stopReason": reason})


def _checked_answers(tool_input: Any, answers: dict[str, str]) -> dict[str, str]:
    if not (questions := [question.text for question in read_questions(tool_input)]):
        raise HookwatchError("hookwatch can't read this question; use its terminal")
    for question in questions:
        if not answers.get(question, "").strip():
            raise HookwatchError(f'"{question}" needs an answer')
    for question in answers:
        if question not in questions:
            raise HookwatchError(f'"{question}" was not asked')
    return answers


def _line(output: object) -> bytes:
    return orjson.dumps(output, option=orjson.OPT_APPEND_NEWLINE)
