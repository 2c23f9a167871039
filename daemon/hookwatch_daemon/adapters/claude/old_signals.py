"""Fill in the fields that 0.1.0 didn't store, for sessions whose transcript is gone."""

from __future__ import annotations

from dataclasses import replace

from hookwatch_daemon.adapters.claude import prompts, tools
from hookwatch_daemon.adapters.claude.status_files import MENU
from hookwatch_daemon.adapters.claude.transcript_hook_runs import AFTER_TOOL
from hookwatch_daemon.model import signals as s


def upgraded(signal: s.Signal) -> s.Signal:
    """A signal that has these fields already comes back unchanged."""
    match signal:
        case s.CallStarted(prompt_kind="permission", starts_agent=False):
            return tools.with_tool_details(signal)
        case s.CallDeferred(resume_command=None):
            header = s.Header(signal.session_id, signal.ts, signal.id, signal.agent_id, False)
            return tools.call_deferred(header, signal.permission_mode)
        case s.PromptSubmitted(text=str(text)) if "<" in text:
            automatic = signal.automatic or prompts.is_automatic(text)
            return replace(signal, text=prompts.readable(text), automatic=automatic)
        case s.StatusChanged() if signal.waiting_for == MENU:
            return replace(signal, in_menu=True)
        case s.HookRan(outcome="cancelled") if signal.event in AFTER_TOOL:
            return replace(signal, outcome="timeout")
    return signal
