"""Long work that the recorder does a slice at a time, between live events."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import asdict

import orjson

from hookwatch_daemon.recording.pipeline import Pipeline
from hookwatch_daemon.store import lookups

_PRICES = "prices"


class Job:
    def __init__(self) -> None:
        # Set once all that the job did is committed. Cancelling it ends the job.
        self.done: Future[None] = Future()

    def step(self, pipeline: Pipeline) -> bool:
        """Return whether more is left. If the database fails, the same step is asked for again."""
        raise NotImplementedError

    def close(self) -> None:
        """Free what the job holds, finished or not."""


class Repricing(Job):
    """Work out stored costs again after the config's prices have changed."""

    def __init__(self) -> None:
        super().__init__()
        self._sessions: list[str] | None = None

    @staticmethod
    def is_due(pipeline: Pipeline) -> bool:
        return pipeline.facts.get(_PRICES, "{}") != _prices(pipeline)

    def step(self, pipeline: Pipeline) -> bool:
        if self._sessions is None:
            before = orjson.loads(pipeline.facts.get(_PRICES, "{}"))
            now = orjson.loads(_prices(pipeline))
            changed = [name.lower() for name in before | now if before.get(name) != now.get(name)]
            with pipeline.database.cursor() as cursor:
                by_model = lookups.sessions_by_model(cursor)
            self._sessions = sorted(
                {
                    session
                    for model, sessions in by_model.items()
                    if any(name in model.lower() for name in changed)
                    for session in sessions
                }
            )
        if self._sessions:
            pipeline.sessions.load(self._sessions[-1:])
            self._sessions.pop()
            return True
        pipeline.sessions.batch.facts[_PRICES] = _prices(pipeline)
        return False


def _prices(pipeline: Pipeline) -> str:
    prices = {name: asdict(price) for name, price in pipeline.config.prices.items()}
    return orjson.dumps(prices, option=orjson.OPT_SORT_KEYS).decode()
