"""Signals from a subagent's `agent-<id>.meta.json`."""

from __future__ import annotations

from datetime import UTC, datetime

from hookwatch_daemon.adapters.claude.transcript_cursor import owners
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    excerpt,
    mapping,
    string,
)
from hookwatch_daemon.model.signals import AgentDetails, Signal


def meta_signals(path: str, content: Json, ts: datetime, scrub: Scrub) -> list[Signal]:
    session, agent = owners(path)
    if not (session and agent):
        return []
    get = mapping(content).get
    agent_type, parent = string(get("agentType")), string(get("toolUseId"))
    description = excerpt(get("description"), scrub)
    return [AgentDetails(session, ts.astimezone(UTC), agent, agent_type, description, parent)]
