"""Long work that a caller waits for. The recorder does it in steps, between live events."""

from __future__ import annotations

from concurrent.futures import Future

from hookwatch_daemon.recording.pipeline import Pipeline


class Job:
    def __init__(self) -> None:
        # Set once all that the job did is committed. Cancelling it ends the job.
        self.done: Future[None] = Future()

    def step(self, pipeline: Pipeline) -> bool:
        """Return whether more is left. If the database fails, the same step is asked for again."""
        raise NotImplementedError

    def close(self) -> None:
        """Free what the job holds, finished or not."""
