"""Signals from the files that the client writes whole."""

from __future__ import annotations

from datetime import UTC, datetime

from hookwatch_daemon.adapters.claude.cursor import owners
from hookwatch_daemon.adapters.claude.values import (
    Json,
    Scrub,
    excerpt,
    mapping,
    small_number,
    string,
    unix_time,
)
from hookwatch_daemon.model.signals import AgentDescribed, Signal, StatusChanged, Titled


def meta_signals(path: str, content: Json, ts: datetime, scrub: Scrub) -> list[Signal]:
    """From a subagent's `agent-<id>.meta.json`."""
    session, agent = owners(path)
    if not (session and agent):
        return []
    get = mapping(content).get
    agent_type, parent = string(get("agentType")), string(get("toolUseId"))
    description = excerpt(get("description"), scrub)
    return [AgentDescribed(session, ts.astimezone(UTC), agent, agent_type, description, parent)]


def status_signals(content: Json, scrub: Scrub) -> list[Signal]:
    """From a process's `sessions/<pid>.json`."""
    get = mapping(content).get
    if not (session := string(get("sessionId"))):
        return []
    found: list[Signal] = []
    if (status := string(get("status"))) and (ts := unix_time(get("statusUpdatedAt"))):
        pid, waiting_for = small_number(get("pid")), string(get("waitingFor"))
        found.append(StatusChanged(session, ts, pid, status, waiting_for))
    named_at, name = unix_time(get("nameSince")), excerpt(get("name"), scrub)
    if get("nameSource") == "user" and named_at and name:
        found.append(Titled(session, named_at, 3, name))
    return found
