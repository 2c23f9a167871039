"""Run a coroutine in the background, and show its failure as a notice."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from textual.dom import DOMNode
from textual.worker import Worker

from hookwatch.errors import HookwatchError
from hookwatch_tui.messages import Flash
from hookwatch_tui.theme import BAD

Job: TypeAlias = Callable[[], Awaitable[object]]


def run_job(owner: DOMNode, job: Job, *, replaces: str = "") -> Worker[None]:
    """The job is cancelled when its owner closes, or starts another with the same `replaces`."""
    app = owner.app

    async def run() -> None:
        try:
            await job()
        except HookwatchError as error:
            app.post_message(Flash(str(error), BAD))
        except OSError as error:
            parts = filter(None, [error.filename, error.strerror])
            app.post_message(Flash(": ".join(map(str, parts)), BAD))
        except Exception:
            # On quitting, screens are removed before the jobs that draw on them are cancelled.
            if app.is_running:
                raise

    return owner.run_worker(run, group=replaces or "default", exclusive=bool(replaces))
