"""Queries on the hook runs that the mod traced in one project."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.client import Client

# How many of an event's latest occurrences are tested against a hook that has no run.
_EVENTS_READ = 1000
_IN_PROJECT = "e.ts > $since AND (e.env->>'CLAUDE_PROJECT_DIR') = $project"
_OUTPUTS = f"""
    SELECT r.event, r.command, r.exit_code, count(*), max(r.ts),
        arg_max(coalesce(r.stdout, ''), r.ts), arg_max(coalesce(r.stderr, ''), r.ts)
    FROM hook_runs r JOIN events e ON e.id = r.event_id
    WHERE r.ts > $since AND {_IN_PROJECT} AND r.source = 'traced' AND r.exit_code IN (0, 2)
        AND r.in_background IS NOT true AND (r.stdout <> '' OR r.stderr <> '')
    GROUP BY r.event, r.command, r.exit_code, starts_with(r.stdout, '{{'), r.stdout <> '',
        r.stderr <> ''
    ORDER BY max(r.ts) DESC
"""
# A process has the mod if any of its runs was traced. Metadata-only runs have no command, so they
# can't show which hook is missing. An event's hooks have ended by the next Stop, prompt or exit.
_TRACED_EVENTS = f"""
    WITH process AS (
        SELECT e.session_id, e.client_pid,
            max(e.ts) FILTER (e.event IN ('Stop', 'UserPromptSubmit', 'SessionEnd')) AS settled_at
        FROM events e WHERE {_IN_PROJECT} GROUP BY ALL
        HAVING bool_or(e.id IN (
            SELECT event_id FROM hook_runs
            WHERE ts > $since AND source IN ('traced', 'measured') AND command <> ''
        ))
    )
    SELECT e.id, e.ts, e.cwd, e.payload->>'agent_type', e.payload->>$field,
        e.payload->'tool_input'->>'command', e.payload->'tool_input'->>'file_path'
    FROM events e JOIN process USING (session_id, client_pid)
    WHERE {_IN_PROJECT} AND e.event = $event AND e.ts < settled_at
        AND e.ts >= coalesce((
            SELECT ts FROM events WHERE ts > $since AND event = $event
            ORDER BY ts DESC LIMIT 1 OFFSET {_EVENTS_READ}
        ), $since)
    ORDER BY e.ts DESC
"""


@dataclass(frozen=True, slots=True)
class TracedOutput:
    """One hook's runs that had the same exit code and printed to the same streams."""

    event: str
    command: str
    exit_code: int
    number: int
    last_at: datetime
    last_stdout: str
    last_stderr: str


@dataclass(frozen=True, slots=True)
class TracedEvent:
    id: str
    ts: datetime
    # Only the fields that matchers and the usual `if` rules are tested on.
    payload: dict[str, Any]


class TracedHistory:
    def __init__(self, client: Client, project: Path, since: datetime) -> None:
        self._client = client
        self._since = since
        self._scope = {"project": str(project).encode(errors="replace").decode(), "since": since}

    def is_empty(self) -> bool:
        query = "SELECT 1 FROM hook_runs WHERE ts > ? AND source <> 'transcript' LIMIT 1"
        return not self._client.sql(query, [self._since]).fetchall()

    def outputs(self) -> list[TracedOutput]:
        return [TracedOutput(*row) for row in self._client.sql(_OUTPUTS, self._scope)]

    def commands_run(self) -> list[tuple[str, str]]:
        """Each event and command with a run, in any project and from any source."""
        query = "SELECT DISTINCT event, command FROM hook_runs WHERE ts > ? AND command <> ''"
        return [(row[0], row[1]) for row in self._client.sql(query, [self._since])]

    def events(self, event: str) -> list[TracedEvent]:
        """The latest events for which every hook's run would have been traced."""
        field = CONTRACTS[event].matcher or "hook_event_name"
        rows = self._client.sql(_TRACED_EVENTS, self._scope | {"event": event, "field": field})
        return [
            TracedEvent(
                id,
                ts,
                {
                    "cwd": cwd,
                    "agent_type": agent,
                    field: value,
                    "tool_input": {"command": command, "file_path": path},
                },
            )
            for id, ts, cwd, agent, value, command, path in rows
        ]
