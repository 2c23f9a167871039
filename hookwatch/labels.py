"""How sessions are named and labelled, the same in the dashboard, `status` and alerts."""

from __future__ import annotations

from collections import Counter
from pathlib import PurePosixPath
from typing import Literal, TypeAlias, get_args

from hookwatch.live import Status
from hookwatch.output.text import one_line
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


def is_unseen(session: Session) -> bool:
    """Whether it has finished, failed or had its loop ended since the user last looked."""
    return session.unseen or session.flagged_loop is not None


def project_name(session: Session) -> str:
    folder = session.project or session.cwd
    return one_line(PurePosixPath(folder).name or folder if folder else session.session_id[:8], 60)


def branch_name(session: Session) -> str:
    """The branch or, on a detached HEAD, the worktree. Empty outside git."""
    return one_line(session.worktree if session.branch in (None, "HEAD") else session.branch)


def place_name(session: Session, width: int = 200) -> str:
    """Such as `shop@fix-cart`. To fit `width`, the project is shortened before the branch is."""
    project, branch = project_name(session), branch_name(session)
    if not branch:
        return one_line(project, width)
    project = one_line(project, max(4, width - len(branch) - 1))
    if len(branch) > (room := max(3, width - len(project) - 1)):
        # Keep both ends, since branches often share one: `feature/cart`, `feature/search`.
        head = (room - 1) // 3
        branch = f"{branch[:head]}…{branch[head + 1 - room :]}"
    return f"{project}@{branch}"


def count_labels(status: Status) -> dict[Label, int]:
    """The counts that aren't zero, most urgent first.

    Each live session counts once under its label, so one with three prompts is `1 waiting`.
    Running loops and deferred calls are counted besides.
    """
    counts = Counter[Label](map(session_label, status.sessions))
    counts["looping"] = len(status.loops)
    counts["deferred"] = sum(row.kind == "deferred" for row in status.pending)
    return {label: counts[label] for label in LABELS if counts[label]}
