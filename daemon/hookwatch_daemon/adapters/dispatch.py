"""Choose the adapter for an event by its client, and for a transcript by its file name."""

from __future__ import annotations

from typing import TypeAlias

from hookwatch.clients import CLAUDE_CODE, CODEX
from hookwatch.events import Event
from hookwatch_daemon.adapters.claude import hook_events as claude_hooks
from hookwatch_daemon.adapters.claude import layout as claude_layout
from hookwatch_daemon.adapters.claude import transcript_cursor, transcript_parser
from hookwatch_daemon.adapters.codex import hook_events as codex_hooks
from hookwatch_daemon.adapters.codex import layout as codex_layout
from hookwatch_daemon.adapters.codex.transcript_parser import RolloutParser
from hookwatch_daemon.model import Signal
from hookwatch_daemon.model.signals import HookFired
from hookwatch_daemon.privacy import Policy

TranscriptParser: TypeAlias = transcript_parser.TranscriptParser | RolloutParser

_HOOK_SIGNALS = {CLAUDE_CODE: claude_hooks.hook_signals, CODEX: codex_hooks.hook_signals}


def hook_signals(event: Event) -> list[Signal]:
    """A client without an adapter gives none, so its events are stored but make no rows."""
    read = _HOOK_SIGNALS.get(event.client)
    signals = read(event) if read else []
    for signal in signals:
        if type(signal) is HookFired:
            signal.machine_id, signal.pid_namespace = event.machine_id, event.pid_namespace
            signal.boot_id, signal.uptime_us = event.boot_id, event.uptime_us
    return signals


def named_transcripts(event: Event) -> tuple[str | None, str | None]:
    """The session's transcript and the subagent's, where the payload names them."""
    if event.client == CODEX:
        return codex_layout.named_transcripts(event)
    return claude_layout.named_transcripts(event) if event.client == CLAUDE_CODE else (None, None)


def owners(path: str) -> tuple[str | None, str | None]:
    """The session and the subagent that a transcript belongs to."""
    is_codex = codex_layout.is_rollout(path)
    return codex_layout.owners(path) if is_codex else transcript_cursor.owners(path)


def parser_for(path: str, policy: Policy, state: str | None) -> TranscriptParser:
    is_codex = codex_layout.is_rollout(path)
    return (RolloutParser if is_codex else transcript_parser.TranscriptParser)(path, policy, state)
