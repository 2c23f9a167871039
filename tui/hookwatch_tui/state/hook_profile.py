"""What the Hooks screen shows: the hooks' ranking, their runs, and the event behind a run."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from hookwatch.client import Client
from hookwatch.reports.hooks import HookQueries
from hookwatch.rows import HookOutcome, HookRun, HookWait
from hookwatch_tui.state.queries import fetch, fetch_rows, fetch_sql

MAX_RUNS = 500
# A hook times out after ten minutes by default.
_LONGEST_RUN = timedelta(minutes=11)

_RUNS = """
SELECT session_id, id, ts, project, tool_name, outcome, output, duration_ms, wait_ms, source
FROM hook_time
WHERE event IS NOT DISTINCT FROM $event AND command IS NOT DISTINCT FROM $command
    AND candidates IS NOT DISTINCT FROM $candidates::VARCHAR[]
    AND ($project::VARCHAR IS NULL OR project = $project)
ORDER BY if($slowest_first, duration_ms, 0) DESC NULLS LAST, ts DESC, id
LIMIT $limit
"""


@dataclass(frozen=True, slots=True)
class RankedHook:
    """A row of `report hooks`."""

    event: str | None
    command: str | None
    runs: int = 0
    failures: int = 0
    blocked: int = 0
    p50_ms: float | None = None
    p95_ms: float | None = None
    max_ms: int | None = None
    last_failure: str | None = None
    timeouts: int = 0
    wait_ms: int = 0
    project: str | None = None
    projects: int = 0
    estimated: bool = False
    inferred: bool = False
    candidates: list[str] | None = None


@dataclass(frozen=True, slots=True)
class ListedRun:
    session_id: str
    # Of a `hook_runs` row or, if `outcome` is None, the event of a `hook_waits` row.
    id: str
    ts: datetime
    project: str | None
    tool_name: str | None
    outcome: HookOutcome | None
    output: str | None
    duration_ms: int | None
    wait_ms: int
    source: str


async def fetch_runs(
    client: Client, queries: HookQueries, hook: RankedHook, *, slowest_first: bool
) -> list[ListedRun]:
    parameters = {
        "event": hook.event,
        "command": hook.command,
        "candidates": hook.candidates,
        "project": hook.project,
        "slowest_first": slowest_first,
        "limit": MAX_RUNS,
    }
    return await fetch_sql(client, ListedRun, queries.hook_time() + _RUNS, parameters)


async def fetch_stored_run(client: Client, run: ListedRun) -> HookRun | HookWait | None:
    """None if its row has been merged with another, or forgotten, since the list was loaded."""
    if run.outcome is None:
        start = run.ts - timedelta(milliseconds=run.duration_ms or 0)
        at = {"session": run.session_id, "since": start, "until": start}
        waits = await fetch_rows(client, HookWait, "session_rows", **at)
        return next((wait for wait in waits if wait.event_id == run.id), None)
    at = {"session": run.session_id, "since": run.ts, "until": run.ts}
    runs = await fetch_rows(client, HookRun, "session_rows", **at)
    return next((row for row in runs if row.id == run.id), None)


async def fetch_event_id(client: Client, run: HookRun | HookWait) -> str | None:
    """A run that only the transcript shows has no event_id, but its event may be recorded."""
    if run.event_id:
        return run.event_id
    if isinstance(run, HookRun) and run.in_background:
        # It is reported later, and with nothing to say which of several events it was for.
        return None
    found = await fetch(
        client,
        dict[str, str],
        "event_of_run",
        session=run.session_id,
        agent=run.agent_id,
        event=run.event,
        call=run.tool_use_id,
        since=run.ts - _LONGEST_RUN,
        until=run.ts,
    )
    return found[0]["id"] if found else None
