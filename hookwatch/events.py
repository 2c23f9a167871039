"""The row of the `events` table, and the ids that the shim gives to events."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from hookwatch.clients import CLAUDE_CODE

# A test event that `doctor` sends through the installed hook command. It is never stored.
PROBE_EVENT = "HookwatchProbe"

EVENT_ID = re.compile(r"[0-7][0-9a-f]{23}")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(slots=True)
class Event:
    id: str
    ts: datetime
    host: str | None
    session_id: str | None
    agent_id: str | None
    event: str | None
    tool_name: str | None
    tool_use_id: str | None
    cwd: str | None
    summary: str | None
    client_pid: int | None
    client_started: int | None
    tmux_pane: str | None
    env: dict[str, str]
    fault: str | None
    payload: Any
    client: str = CLAUDE_CODE
    machine_id: str | None = None
    boot_id: str | None = None
    pid_namespace: int | None = None
    uptime_us: int | None = None


def new_event_id(time_ns: int) -> str:
    return f"{time_ns:016x}{os.urandom(4).hex()}"


def event_time(event_id: str) -> datetime:
    """An id starts with its event's time, which lets a look-up by id also filter on `ts`."""
    return EPOCH + timedelta(microseconds=int(event_id[:16], 16) // 1000)
