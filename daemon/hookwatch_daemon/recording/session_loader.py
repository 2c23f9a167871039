"""Restore one session from its stored events and signals. It can run on any thread."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

from duckdb import DuckDBPyConnection

from hookwatch.events import EPOCH, Event
from hookwatch.rows import Row
from hookwatch_daemon import adapters
from hookwatch_daemon.model import Model, Signal, UnreadableSignal, encode_signal
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.batch import TimeRange
from hookwatch_daemon.store.large_values import LargeValues

log = logging.getLogger(__name__)


@dataclass(slots=True)
class StoredSession:
    session_id: str
    # Parsed from the session's events.
    hook_signals: list[Signal] = field(default_factory=list)
    # Encoded, from `internal.signals`.
    lines: list[bytes | str] = field(default_factory=list)


@dataclass(slots=True)
class LoadedSession:
    # It holds this session alone.
    model: Model
    rows: list[Row]
    last_signal_at: datetime
    # False if some signals were skipped, so that the stored rows may differ from these.
    complete: bool
    # The signals that replace the stored ones, if transcripts were read again.
    new_signals: list[tuple[datetime, bytes]] | None


# Given a session's stored signals, returns the signals that replace them, or None to keep them.
Reread: TypeAlias = Callable[[list[Signal]], list[Signal] | None]


class SessionLoader:
    def __init__(self, model: Model, problems: Problems, large: LargeValues) -> None:
        self._model = model
        self._large = large
        self._problems = problems
        # How many stored signals of each session could not be read.
        self._unreadable: dict[str, int] = {}

    def fetch(self, cursor: DuckDBPyConnection, session_id: str, span: TimeRange) -> StoredSession:
        stored = StoredSession(session_id)
        for event in lookups.session_events(cursor, session_id, span):
            # No parser looks at an image, so its file isn't read.
            event.payload = self._large.expand_value(event.payload, media=False)
            stored.hook_signals += self.shrink(self.hook_signals(event), save=False)
        stored.lines += lookups.session_signals(cursor, session_id, span)
        return stored

    def restore(self, stored: StoredSession, reread: Reread | None = None) -> LoadedSession:
        session_id = stored.session_id
        signals, unreadable = self._decode(session_id, stored.lines)
        new_signals = None
        if reread and (replacement := reread(signals)) is not None:
            signals = self.shrink(replacement, save=False)
            new_signals = [(signal.ts, encode_signal(signal)) for signal in signals]
            new_signals += ((signals[0].ts, line) for line in unreadable)
        signals = stored.hook_signals + signals
        last_signal_at = max((signal.ts for signal in signals), default=EPOCH)
        complete = not unreadable
        try:
            model, rows = self._derive(session_id, signals)
        except Exception:
            self.report_failure(f"rebuilding session {session_id}")
            complete = False
            model, rows = self._derive(session_id, self._without_failing(session_id, [], signals))
        return LoadedSession(model, rows, last_signal_at, complete, new_signals)

    def hook_signals(self, event: Event) -> list[Signal]:
        try:
            return [] if event.fault else adapters.hook_signals(event)
        except Exception:
            self.report_failure(f"reading event {event.id}")
            return []

    def shrink(self, signals: Iterable[Signal], *, save: bool) -> list[Signal]:
        """Replace large tool inputs and patches with references, to keep them out of the model."""
        signals = list(signals)
        for signal in signals:
            for name in ("input", "patch"):
                if value := getattr(signal, name, None):
                    setattr(signal, name, self._large.shrink_value(value, save=save))
        return signals

    def report_failure(self, doing: str) -> None:
        log.exception("the model failed on %s", doing)
        self._problems.notice(
            "model",
            f"the model failed on {doing}; the event is kept, but a derived row may lack it",
            "Please report it, with the traceback from daemon.log.",
        )

    def _derive(self, session_id: str, signals: list[Signal]) -> tuple[Model, list[Row]]:
        model = self._model.empty_copy()
        model.restore(session_id, signals)
        return model, model.changes().added

    def _without_failing(
        self, session_id: str, kept: list[Signal], tried: list[Signal]
    ) -> list[Signal]:
        """`kept` plus those of `tried` that don't make the model raise, found by bisection."""
        try:
            self._derive(session_id, kept + tried)
        except Exception:
            if half := len(tried) // 2:
                kept = self._without_failing(session_id, kept, tried[:half])
                return self._without_failing(session_id, kept, tried[half:])
            return kept
        return kept + tried

    def _decode(
        self, session_id: str, lines: Iterable[bytes | str]
    ) -> tuple[list[Signal], list[bytes]]:
        """The signals, and the lines that can't be read. Those stay in the database."""
        signals, unreadable = [], []
        for line in lines:
            try:
                text = self._large.expand(line) if isinstance(line, str) else line
                signals += self.shrink([adapters.read_stored_signal(text)], save=False)
            except UnreadableSignal as error:
                log.warning("skipped a stored signal of session %s: %s", session_id, error)
                unreadable.append(line.encode() if isinstance(line, str) else line)
        if unreadable:
            self._unreadable[session_id] = len(unreadable)
            self._problems.notice(
                "unreadable-signals",
                f"skipped stored signals that can't be read: {sum([*self._unreadable.values()])}, "
                f"last in session {session_id}; its rows may be incomplete",
                "Please report it, with the lines from daemon.log.",
            )
        return signals, unreadable
