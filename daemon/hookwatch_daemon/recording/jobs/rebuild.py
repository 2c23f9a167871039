"""Derive stored sessions again after the model, the parser or a price has changed.

The sessions to do are queued in the database. Each leaves the queue in the transaction that
stores its new rows, so a daemon that is killed continues where it was.
"""

from __future__ import annotations

import time
from dataclasses import asdict
from functools import partial
from importlib.metadata import version

import orjson
from duckdb import DuckDBPyConnection

from hookwatch.live import Problem
from hookwatch.output.text import count
from hookwatch_daemon.adapters import PARSER_VERSION
from hookwatch_daemon.model import MODEL_VERSION
from hookwatch_daemon.model.prices import configured_price
from hookwatch_daemon.model.timeline import MAX_TIME
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.jobs.reread import reread_session
from hookwatch_daemon.recording.pipeline import Pipeline
from hookwatch_daemon.store import lookups

REPORT_INTERVAL_S = 1.0


class Rebuild:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        # Stale sessions, with the newest last.
        self._order: list[str] = []
        self._total = 0
        self._report_at = 0.0

    def plan(self, pipeline: Pipeline) -> None:
        """Queue the sessions whose rows were derived with other code or other prices."""
        prices = {name: asdict(price) for name, price in pipeline.config.prices.items()}
        current = {
            "parser version": str(PARSER_VERSION),
            "model version": str(MODEL_VERSION),
            "price library": version("genai-prices"),
            "prices": orjson.dumps(prices, option=orjson.OPT_SORT_KEYS).decode(),
        }
        with pipeline.database.cursor() as cursor:
            stored = lookups.facts(cursor)
            changed = {name for name, value in current.items() if stored.get(name) != value}
            if changed & {"parser version", "model version"}:
                stale = set(lookups.session_end_times(cursor))
            elif changed:
                stale = _repriced_sessions(cursor, stored, current)
            else:
                return
        pipeline.sessions.mark_stale(stale, reread="parser version" in changed)
        pipeline.sessions.batch.facts |= current
        self._order, self._report_at = [], 0.0
        self.report(pipeline)

    def step(self, pipeline: Pipeline) -> None:
        """Start on the newest stale session, unless one is being rebuilt."""
        sessions = pipeline.sessions
        while sessions.stale and not sessions.loads:
            while self._order and self._order[-1] not in sessions.stale:
                self._order.pop()
            if not self._order:
                with pipeline.database.cursor() as cursor:
                    ended = lookups.session_end_times(cursor)
                self._order = sorted(sessions.stale, key=lambda id: ended.get(id, MAX_TIME))
            rebuild_session(pipeline, self._order[-1])

    def report(self, pipeline: Pipeline) -> None:
        """Show the progress in `status`."""
        sessions = pipeline.sessions
        running = {id for id, load in sessions.loads.items() if load.rebuilds}
        left = len(sessions.stale) + sum(id not in sessions.stale for id in running)
        self._total = max(self._total, left) if left else 0
        if not left:
            self._problems.clear("rebuild")
        elif time.monotonic() > self._report_at:
            self._report_at = time.monotonic() + REPORT_INTERVAL_S
            done = f"{self._total - left:,} of {count(self._total, 'session')} done"
            message = f"rebuilding stored history for a new version or new prices: {done}"
            fix = "Until it ends, older sessions show their previous rows."
            self._problems.report(Problem("rebuild", "warning", message, fix))


def rebuild_session(pipeline: Pipeline, session_id: str) -> None:
    """Start the rebuild of a stale session that is not being loaded."""
    sessions, reread = pipeline.sessions, None
    # The rebuild reads only what is committed, which for an evicted session is everything.
    if sessions.contains(session_id):
        pipeline.commit(now=True)
    if session_id in sessions.loads:
        return
    if sessions.stale[session_id]:
        with pipeline.database.cursor() as cursor:
            positions = lookups.session_positions(cursor, session_id)
        privacy = pipeline.config.privacy
        reread = partial(reread_session, session_id, positions, privacy, pipeline.forgotten)
    sessions.rebuild(session_id, reread)


def _repriced_sessions(
    cursor: DuckDBPyConnection, stored: dict[str, str], current: dict[str, str]
) -> set[str]:
    old_prices, new_prices = (
        orjson.loads(facts.get("prices", "{}")) for facts in (stored, current)
    )
    library_changed = stored.get("price library") != current["price library"]
    found: set[str] = set()
    for model, sessions in lookups.sessions_by_model(cursor).items():
        price = configured_price(new_prices, model)
        if price != configured_price(old_prices, model) or (library_changed and price is None):
            found.update(sessions)
    return found
