"""What is wrong with hookwatch itself, for `status`, `doctor` and the dashboard."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from hookwatch.live import Problem
from hookwatch.output.text import printable

log = logging.getLogger(__name__)

# How long a notice about a past fault is shown.
NOTICE_S = 3600.0


class Problems:
    """Thread-safe."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._lock = threading.Lock()
        self._current: dict[str, tuple[Problem, float]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._current

    def report(self, problem: Problem, *, for_s: float = math.inf) -> None:
        problem = replace(problem, message=printable(problem.message), fix=printable(problem.fix))
        with self._lock:
            known = self._current.get(problem.key)
            self._current[problem.key] = problem, time.monotonic() + for_s
        if known is None or known[0] != problem:
            log.warning("%s: %s", problem.key, problem.message)
            self._on_change()

    def notice(self, key: str, message: str, fix: str = "Nothing to do.") -> None:
        """Warn for an hour about a fault that the daemon has already recovered from."""
        self.report(Problem(key, "warning", message, fix), for_s=NOTICE_S)

    def clear(self, key: str) -> None:
        with self._lock:
            known = self._current.pop(key, None)
        if known is not None:
            log.info("%s: resolved", key)
            self._on_change()

    def current(self) -> list[Problem]:
        """Errors first."""
        now = time.monotonic()
        with self._lock:
            active = [problem for problem, until in self._current.values() if until > now]
        return sorted(active, key=lambda problem: problem.severity)

    def blocking(self) -> Problem | None:
        """The reason why events are not being stored, if there is one."""
        return next((problem for problem in self.current() if problem.severity == "error"), None)
