"""What the record says about the user's hooks. All of doctor's SQL is here."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, TypeAlias

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.client import Client
from hookwatch.events import Event
from hookwatch.rows import HookRun

WINDOW_DAYS = 30
# How the client begins its account of output that it rejected.
REJECTED = "validation failed|is not valid JSON|incorrect event name|Invalid JSON"
# The client stamps a result a little before the shim stamps the event, if that hook is quicker.
_SKEW = timedelta(milliseconds=250)
_LONGEST_RUN = timedelta(hours=1)

# A session ran in this project, in a folder that no longer exists, or in another project.
Place: TypeAlias = Literal["here", "gone", "elsewhere"]
_HERE = "coalesce($project IS NULL OR starts_with(s.project || '/', $project || '/'), false)"
_PLACE = f"""CASE WHEN {_HERE} THEN 'here' WHEN list_contains($gone, s.project) THEN 'gone'
    ELSE 'elsewhere' END"""
_RUNS = f"""
    SELECT r.event, r.command, {_PLACE},
        CASE WHEN r.outcome = 'error' AND regexp_matches(r.output, '{REJECTED}') THEN 'rejected'
             WHEN r.outcome IN ('error', 'timeout') THEN r.outcome ELSE 'fine' END AS kind,
        count(*), max(r.ts), arg_max_null(r.output, r.ts), arg_max_null(r.exit_code, r.ts),
        median(r.duration_ms), max(r.duration_ms)
    FROM hook_runs r LEFT JOIN sessions s USING (session_id)
    WHERE r.ts > (SELECT max(ts) FROM hook_runs) - INTERVAL {WINDOW_DAYS} DAY
    GROUP BY ALL ORDER BY ALL
"""
_LOOPS = f"""
    SELECT if(l.agent_id IS NULL, 'Stop', 'SubagentStop'), hook, {_PLACE}, count(*),
        count(*) FILTER (l.outcome = 'capped' OR l.outcome = 'broken' OR l.stuck OR l.blocks > 8),
        max(l.blocks), sum(l.cost_usd), max(l.last_block_at),
        arg_max_null(l.last_reason, l.last_block_at)
    FROM stop_loops l LEFT JOIN sessions s USING (session_id),
        unnest(if(len(l.hooks) > 0, l.hooks, [NULL])) AS blockers(hook)
    WHERE l.blocks >= 2
        AND l.started_at > (SELECT max(started_at) FROM stop_loops) - INTERVAL {WINDOW_DAYS} DAY
    GROUP BY ALL ORDER BY ALL
"""


@dataclass(frozen=True, slots=True)
class Runs:
    """One hook's runs that ended alike: `fine`, `error`, `timeout` or `rejected`."""

    event: str | None
    command: str | None
    place: Place
    kind: str
    number: int
    last_at: datetime
    last_output: str | None
    last_exit_code: int | None
    median_ms: float | None
    longest_ms: int | None


@dataclass(frozen=True, slots=True)
class Loops:
    event: str
    command: str | None
    place: Place
    number: int
    runaway: int
    most_blocks: int
    cost_usd: float | None
    last_at: datetime
    last_reason: str | None


class History:
    def __init__(self, client: Client) -> None:
        self._client = client

    def runs(self, project: Path | None) -> list[Runs]:
        return [Runs(*row) for row in self._client.sql(_RUNS, self._places(project))]

    def loops(self, project: Path | None) -> list[Loops]:
        return [Loops(*row) for row in self._client.sql(_LOOPS, self._places(project))]

    def matched_values(self, event: str) -> dict[str, int]:
        """How often each value that this event's matchers are tested on was recorded."""
        field = CONTRACTS[event].matcher
        value = "tool_name" if field == "tool_name" else f"payload->>'{field}'"
        query = f"""SELECT {value}, count(*) FROM events
            WHERE event = ? AND ({value}) <> '' GROUP BY 1 ORDER BY 2 DESC, 1"""
        return {row[0]: row[1] for row in self._client.sql(query, [event])}

    def tools(self) -> list[str]:
        query = "SELECT DISTINCT tool_name FROM tool_calls WHERE outcome <> 'invalid'"
        return [row[0] for row in self._client.sql(query) if row[0]]

    def has_event_since(self, event: str, since: datetime) -> bool:
        query = "SELECT 1 FROM events WHERE ts > ? AND event = ? LIMIT 1"
        return bool(self._client.sql(query, [since, event]).fetchall())

    def last_event_ids(
        self, event: str, number: int, *, tool: str | None, session: str | None
    ) -> list[str]:
        """Oldest first."""
        query = """SELECT id FROM events WHERE event = $event AND fault IS NULL
            AND ($tool IS NULL OR tool_name = $tool)
            AND ($session IS NULL OR starts_with(session_id, $session))
            ORDER BY ts DESC, id DESC LIMIT $number"""
        given = {"event": event, "number": number, "tool": tool, "session": session}
        return [row[0] for row in self._client.sql(query, given)][::-1]

    def project_of(self, event: Event) -> Path | None:
        """The folder whose settings applied."""
        folder = event.env.get("CLAUDE_PROJECT_DIR")
        if not folder:
            query = "SELECT project FROM sessions WHERE session_id = ?"
            rows = self._client.sql(query, [event.session_id]).fetchall()
            folder = (rows[0][0] if rows else None) or event.cwd
        return Path(folder) if folder and "\0" not in folder else None

    def runs_for(self, event: Event, tool_use_id: str | None) -> list[HookRun]:
        """By call where there is one; otherwise those nearer to this event than to its siblings."""
        since, until = event.ts - _SKEW, event.ts + _LONGEST_RUN
        if tool_use_id is None:
            since, until = self._own_span(event, since, until)
        rows = self._client.sql(
            """SELECT * FROM hook_runs WHERE session_id = ? AND event = ? AND ts >= ? AND ts < ?
                AND coalesce(tool_use_id = ?, ?) ORDER BY ts, id""",
            [event.session_id, event.event, since, until, tool_use_id, tool_use_id is None],
        )
        runs = [HookRun(**dict(row)) for row in rows]
        # A subagent's start and stop may be written to either transcript.
        return [run for run in runs if tool_use_id or run.agent_id in (event.agent_id, None)]

    def call_outcome(self, event: Event) -> str | None:
        rows = self._client.sql(
            "SELECT outcome FROM tool_calls WHERE session_id = ? AND tool_use_id = ?",
            [event.session_id, event.tool_use_id],
        )
        return next((row[0] for row in rows.fetchall()), None)

    def permission(self, event: Event) -> tuple[str | None, str, str | None] | None:
        """The call, outcome and decider of the wait that this event raised or led to."""
        rows = self._client.sql(
            """SELECT tool_use_id, outcome, decided_by FROM permissions
                WHERE session_id = ? AND (id = ? OR tool_use_id = ?) ORDER BY asked_at DESC""",
            [event.session_id, event.id, event.tool_use_id],
        )
        return next(((row[0], row[1], row[2]) for row in rows.fetchall()), None)

    def _own_span(
        self, event: Event, since: datetime, until: datetime
    ) -> tuple[datetime, datetime]:
        (row,) = self._client.sql(
            """SELECT max(ts) FILTER (id < $id), min(ts) FILTER (id > $id) FROM events
                WHERE ts BETWEEN $since AND $until AND session_id = $session AND event = $event
                AND agent_id IS NOT DISTINCT FROM $agent""",
            {
                "id": event.id,
                "since": event.ts - _LONGEST_RUN,
                "until": until,
                "session": event.session_id,
                "event": event.event,
                "agent": event.agent_id,
            },
        ).fetchall()
        earlier, later = row[0], row[1]
        return (
            event.ts - min(_SKEW, (event.ts - earlier) / 8) if earlier else since,
            later - min(_SKEW, (later - event.ts) / 8) if later else until,
        )

    def _places(self, project: Path | None) -> dict[str, object]:
        """With no project, every session counts as here."""
        rows = self._client.sql("SELECT DISTINCT project FROM sessions WHERE project IS NOT NULL")
        return {
            "project": project and str(project).encode(errors="replace").decode(),
            "gone": [row[0] for row in rows if not os.path.isdir(row[0])],
        }
