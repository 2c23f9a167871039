"""Queries on the recorded runs of the user's hooks."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.client import Client
from hookwatch.events import Event
from hookwatch.rows import HookRun

WINDOW = timedelta(days=30)
# Read only this many recent payloads, because they are compressed and slow to search.
_PAYLOADS_READ = 200
# Phrases in Claude Code's error message when it rejects a hook's output.
REJECTED = "validation failed|is not valid JSON|incorrect event name|Invalid JSON"
# A fast hook's result can be timestamped slightly before our shim timestamps the same event.
_SKEW = timedelta(milliseconds=250)
_LONGEST_RUN = timedelta(hours=1)

# A session ran in this project, in a folder that no longer exists, or in another project.
Place: TypeAlias = Literal["here", "gone", "elsewhere"]
_HERE = """coalesce($project IS NULL OR starts_with(s.project || '/', $project || '/')
    OR starts_with(s.start_folder || '/', $project || '/'), false)"""
_PLACE = f"""CASE WHEN {_HERE} THEN 'here' WHEN list_contains($gone, s.project) THEN 'gone'
    ELSE 'elsewhere' END"""
_RUNS = f"""
    SELECT r.event, r.command, {_PLACE},
        CASE WHEN r.outcome = 'error' AND regexp_matches(r.output, '{REJECTED}') THEN 'rejected'
             WHEN r.outcome IN ('error', 'timeout') THEN r.outcome ELSE 'fine' END AS kind,
        count(*), max(r.ts), arg_max_null(r.output, r.ts), arg_max_null(r.exit_code, r.ts),
        median(r.duration_ms), max(r.duration_ms)
    FROM hook_runs r LEFT JOIN sessions s USING (session_id)
    WHERE r.ts > $since
    GROUP BY ALL ORDER BY ALL
"""
_LOOPS = f"""
    SELECT if(l.agent_id IS NULL, 'Stop', 'SubagentStop'), hook, {_PLACE}, count(*),
        count(*) FILTER (l.outcome = 'capped' OR l.outcome = 'broken' OR l.stuck OR l.blocks > 8),
        max(l.blocks), sum(l.cost_usd), max(l.last_block_at),
        arg_max_null(l.last_reason, l.last_block_at)
    FROM stop_loops l LEFT JOIN sessions s USING (session_id),
        unnest(if(len(l.hooks) > 0, l.hooks, [NULL])) AS blockers(hook)
    WHERE l.blocks >= 2 AND l.started_at > $since
    GROUP BY ALL ORDER BY ALL
"""


@dataclass(frozen=True, slots=True)
class RunSummary:
    """Totals for one hook's runs of one `kind`: `fine`, `error`, `timeout` or `rejected`."""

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
class LoopSummary:
    event: str
    command: str | None
    place: Place
    number: int
    runaway: int
    most_blocks: int
    cost_usd: float | None
    last_at: datetime
    last_reason: str | None


class CallOutcome(NamedTuple):
    outcome: str
    error: str | None


class PermissionOutcome(NamedTuple):
    tool_use_id: str | None
    outcome: str
    decided_by: str | None


class RunHistory:
    """Queries cover the `WINDOW` before a table's newest row, so that old imports count too."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._has_transcript: dict[str | None, bool] = {}

    @cached_property
    def recent_from(self) -> datetime:
        """The start of the `WINDOW` before the latest session. Older findings become notes."""
        return self._window_start("sessions", "last_activity_at")

    @cached_property
    def _events_from(self) -> datetime:
        return self._window_start("events", "ts")

    def runs(self, project: Path | None) -> list[RunSummary]:
        given = self._places(project, self._window_start("hook_runs", "ts"))
        return [RunSummary(*row) for row in self._client.sql(_RUNS, given)]

    def loops(self, project: Path | None) -> list[LoopSummary]:
        given = self._places(project, self._window_start("stop_loops", "started_at"))
        return [LoopSummary(*row) for row in self._client.sql(_LOOPS, given)]

    def matched_values(self, event: str) -> dict[str, int]:
        """Count recent events by the value that matchers are tested on, such as {"Bash": 120}."""
        field = CONTRACTS[event].matcher
        rows, value = "events WHERE event = ? AND ts > ?", "tool_name"
        if field != "tool_name":
            rows = f"(SELECT payload FROM {rows} ORDER BY ts DESC LIMIT {_PAYLOADS_READ})"
            value = f"payload->>'{field}'"
        query = f"SELECT {value}, count(*) FROM {rows} GROUP BY 1 ORDER BY 2 DESC, 1"
        counts = self._client.sql(query, [event, self._events_from])
        return {row[0]: row[1] for row in counts if row[0]}

    def tools(self) -> list[str]:
        query = """SELECT DISTINCT tool_name FROM tool_calls
            WHERE started_at > ? AND outcome <> 'invalid'"""
        return [row[0] for row in self._client.sql(query, [self.recent_from]) if row[0]]

    def has_event_since(self, event: str, since: datetime) -> bool:
        query = "SELECT 1 FROM events WHERE ts > ? AND event = ? LIMIT 1"
        return bool(self._client.sql(query, [since, event]).fetchall())

    def project_of(self, event: Event) -> Path | None:
        """The folder whose settings applied."""
        folder = event.env.get("CLAUDE_PROJECT_DIR")
        if not folder:
            query = "SELECT coalesce(start_folder, project) FROM sessions WHERE session_id = ?"
            rows = self._client.sql(query, [event.session_id]).fetchall()
            folder = (rows[0][0] if rows else None) or event.cwd
        return Path(folder) if folder and "\0" not in folder else None

    def runs_for(self, event: Event, tool_use_id: str | None) -> list[HookRun]:
        """The runs for an event. Only traced runs name it; the rest match by call id or by time."""
        since, until = event.ts - _SKEW, event.ts + _LONGEST_RUN
        own_since, own_until = (
            (since, until) if tool_use_id else self._time_range(event, since, until)
        )
        rows = self._client.sql(
            """SELECT * FROM hook_runs
                WHERE session_id = $session AND event = $event AND ts >= $since AND ts < $until
                AND coalesce(event_id = $id, ts >= $own_since AND ts < $own_until
                    AND in_background IS NOT TRUE AND coalesce(tool_use_id = $call, $call IS NULL))
                ORDER BY ts, id""",
            {
                "session": event.session_id,
                "event": event.event,
                "id": event.id,
                "call": tool_use_id,
                "since": since,
                "until": until,
                "own_since": own_since,
                "own_until": own_until,
            },
        )
        runs = [HookRun(**dict(row)) for row in rows]
        # A subagent's start and stop may be written to either transcript.
        return [run for run in runs if tool_use_id or run.agent_id in (event.agent_id, None)]

    def next_async_run(self, event: Event) -> HookRun | None:
        """The transcript's first async result of this kind after the event. It may be another's."""
        rows = self._client.sql(
            """SELECT * FROM hook_runs WHERE session_id = ? AND event = ? AND ts >= ? AND ts < ?
                AND in_background AND event_id IS NULL ORDER BY ts, id LIMIT 1""",
            [event.session_id, event.event, event.ts, event.ts + WINDOW],
        )
        return next((HookRun(**dict(row)) for row in rows.fetchall()), None)

    def next_event(self, event: Event) -> str | None:
        """The name of the thread's next event, not counting those of other tool calls."""
        rows = self._client.sql(
            """SELECT event FROM events WHERE ts > ? AND ts < ? AND session_id = ?
                AND agent_id IS NOT DISTINCT FROM ? AND coalesce(tool_use_id = ?, true)
                ORDER BY ts LIMIT 1""",
            [event.ts, event.ts + WINDOW, event.session_id, event.agent_id, event.tool_use_id],
        )
        return next((row[0] for row in rows.fetchall()), None)

    def ended_a_stop_loop(self, event: Event) -> bool:
        """Whether Claude Code's cap or a break ended the turn at this Stop, despite any block."""
        rows = self._client.sql(
            """SELECT 1 FROM stop_loops WHERE session_id = $session AND started_at > $long_ago
                AND agent_id IS NOT DISTINCT FROM $agent AND outcome IN ('capped', 'broken')
                AND $ts BETWEEN started_at AND ended_at + $skew AND NOT EXISTS (
                    FROM events WHERE ts > $ts AND ts <= ended_at + $skew AND session_id = $session
                    AND event = $event AND agent_id IS NOT DISTINCT FROM $agent)""",
            {
                "session": event.session_id,
                "agent": event.agent_id,
                "event": event.event,
                "ts": event.ts,
                "skew": _SKEW,
                "long_ago": event.ts - WINDOW,
            },
        )
        return bool(rows.fetchall())

    def has_transcript(self, event: Event) -> bool:
        """Whether we have read this session's transcript, which is the only source of `usage`."""
        if event.session_id not in self._has_transcript:
            query = "SELECT 1 FROM usage WHERE session_id = ? AND ts BETWEEN ? AND ? LIMIT 1"
            rows = self._client.sql(query, [event.session_id, *_around(event)])
            self._has_transcript[event.session_id] = bool(rows.fetchall())
        return self._has_transcript[event.session_id]

    def call(self, event: Event, tool_use_id: str) -> CallOutcome | None:
        rows = self._client.sql(
            """SELECT outcome, error FROM tool_calls
                WHERE session_id = ? AND tool_use_id = ? AND started_at BETWEEN ? AND ?""",
            [event.session_id, tool_use_id, *_around(event)],
        )
        return next((CallOutcome(*row) for row in rows.fetchall()), None)

    def later_input(self, event: Event, tool_use_id: str) -> Any:
        """The input with which the tool really ran, or None if it didn't."""
        rows = self._client.sql(
            """SELECT payload->'tool_input' FROM events WHERE ts BETWEEN ? AND ? AND session_id = ?
                AND tool_use_id = ? AND event IN ('PostToolUse', 'PostToolUseFailure') LIMIT 1""",
            [event.ts, event.ts + _LONGEST_RUN, event.session_id, tool_use_id],
        )
        return next((row[0] for row in rows.fetchall()), None)

    def permission(self, event: Event) -> PermissionOutcome | None:
        """The permission prompt that this event raised or led to."""
        rows = self._client.sql(
            """SELECT tool_use_id, outcome, decided_by FROM permissions
                WHERE session_id = ? AND (id = ? OR tool_use_id = ?)
                AND asked_at BETWEEN ? AND ? ORDER BY asked_at DESC""",
            [event.session_id, event.id, event.tool_use_id, *_around(event)],
        )
        return next((PermissionOutcome(*row) for row in rows.fetchall()), None)

    def _time_range(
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

    def _window_start(self, table: str, column: str) -> datetime:
        (row,) = self._client.sql(f"SELECT max({column}) FROM {table}").fetchall()
        now = datetime.now(UTC)
        return min(row[0] or now, now) - WINDOW

    def _places(self, project: Path | None, since: datetime) -> dict[str, object]:
        """Parameters for `_RUNS` and `_LOOPS`. With no project, every session is "here"."""
        query = "SELECT DISTINCT project FROM sessions WHERE last_activity_at > ? AND project <> ''"
        return {
            "since": since,
            "project": project and str(project).encode(errors="replace").decode(),
            "gone": [r[0] for r in self._client.sql(query, [since]) if not os.path.isdir(r[0])],
        }


def _around(event: Event) -> tuple[datetime, datetime]:
    """A wide time range, because a deferred call fires again whenever its session is resumed."""
    return event.ts - WINDOW, event.ts + WINDOW
