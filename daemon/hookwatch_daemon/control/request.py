"""What a waiting shim asks about, and whether it is safe to keep it waiting."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hookwatch.clients import CLAUDE_CODE, traits_of
from hookwatch.output.text import one_line
from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.claude.prompts import rewake_reason
from hookwatch_daemon.sources.attribution import attributed
from hookwatch_daemon.sources.spool import Envelope

# Claude Code kills the hook after an hour, so no hold can last longer.
MAX_ASK_S = 3600
_ASK = re.compile(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([smh]?)\s*", re.IGNORECASE)
_UNIT_S = {"": 1, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True, slots=True)
class PermissionRequest:
    """Unmasked, so it stays in memory and out of the log."""

    id: str
    session_id: str
    agent_id: str | None
    input: Any = field(repr=False)
    suggestions: list[Any] = field(repr=False)
    env: Mapping[str, str]
    client: str = CLAUDE_CODE
    # HOOKWATCH_ASK was set, but for a process that runs other sessions too.
    ask_ignored: bool = False


@dataclass(frozen=True, slots=True)
class StopRequest:
    session_id: str
    agent_id: str | None
    # False on a turn's first Stop.
    blocked_before: bool
    # It is not a Stop, but the prompt by which a Stop hook with `asyncRewake` continues the loop.
    rewake: bool = False


class BadAsk(ValueError):
    pass


def read_request(envelope: Envelope) -> PermissionRequest | StopRequest | None:
    try:
        payload = jsontext.parse(envelope.stdin)[0]
    except ValueError:
        return None
    if not isinstance(payload, dict) or not isinstance(session := payload.get("session_id"), str):
        return None
    own = attributed(envelope, payload)
    if not traits_of(client := own.client or CLAUDE_CODE).takes_answers:
        return None
    agent = payload.get("agent_id")
    agent = agent if agent and isinstance(agent, str) else None
    blocked_before = payload.get("stop_hook_active") is True
    match payload.get("hook_event_name"):
        case "PermissionRequest":
            suggested = payload.get("permission_suggestions")
            suggestions = suggested if isinstance(suggested, list) else []
            tool_input = payload.get("tool_input")
            ask_ignored = envelope.env.get("HOOKWATCH_ASK") != own.env.get("HOOKWATCH_ASK")
            return PermissionRequest(
                envelope.id, session, agent, tool_input, suggestions, own.env, client, ask_ignored
            )
        case "Stop":
            return StopRequest(session, None, blocked_before)
        case "SubagentStop" if agent:
            return StopRequest(session, agent, blocked_before)
        case "UserPromptSubmit" if rewake_reason(str(payload.get("prompt"))) is not None:
            return StopRequest(session, None, blocked_before=True, rewake=True)
    return None


def hold_timeout_s(request: PermissionRequest) -> float:
    """How long the shim may wait. Raises BadAsk.

    Only the main thread in Claude Code's terminal is known to keep its dialog usable while a hook
    runs. A subagent or Codex would show none, and a headless run would stall. A `claude --bg`
    session has a terminal, even while nobody is attached to it.
    """
    entrypoint = request.env.get("CLAUDE_CODE_ENTRYPOINT") or "cli"
    on_main_thread = entrypoint == "cli" and request.agent_id is None
    if on_main_thread and traits_of(request.client).dialog_works_during_hold:
        return math.inf
    if request.ask_ignored:
        raise BadAsk(
            "HOOKWATCH_ASK is ignored in Codex's shared server, where it would hide the dialogs "
            "of every terminal"
        )
    asked = request.env.get("HOOKWATCH_ASK", "").strip() or "0"
    if not (match := _ASK.fullmatch(asked)):
        raise BadAsk(f'HOOKWATCH_ASK is "{one_line(asked, 40)}", which is not a number of seconds')
    return min(float(match[1]) * _UNIT_S[match[2].lower()], MAX_ASK_S)
