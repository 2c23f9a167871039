"""The word for what a session is doing, shared by the dashboard, `status` and `status --short`."""

from __future__ import annotations

from collections import Counter
from typing import Literal, TypeAlias, get_args

from hookwatch.live import Status
from hookwatch.rows import Session

# Most urgent first. `deferred` and `looping` label a call and a loop, and the rest a session.
Label: TypeAlias = Literal[
    "waiting",
    "deferred",
    "looping",
    "capped",
    "broken",
    "failed",
    "working",
    "done",
    "idle",
    "ended",
]
LABELS: tuple[Label, ...] = get_args(Label)


def session_label(session: Session) -> Label:
    """The session's state, with `idle` split by how its last turn ended."""
    if session.state != "idle":
        return session.state
    if session.error:
        return "failed"
    if session.flagged_loop:
        return "capped" if session.flagged_loop == "capped" else "broken"
    return "done" if session.unseen else "idle"


def count_labels(status: Status) -> dict[Label, int]:
    """The counts that aren't zero, most urgent first.

    Each live session counts once under its label, so one with three prompts is `1 waiting`.
    Running loops and deferred calls are counted besides.
    """
    counts = Counter[Label](map(session_label, status.sessions))
    counts["looping"] = len(status.loops)
    counts["deferred"] = sum(row.kind == "deferred" for row in status.pending)
    return {label: counts[label] for label in LABELS if counts[label]}
