"""How sessions and prompts are labelled, the same in the dashboard, `status` and alerts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Literal, TypeAlias, get_args

from hookwatch.live import Status
from hookwatch.output.text import cell_width, first_cells, keep_start, one_line, short_id
from hookwatch.rows import Permission, Session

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
_LAST_WORD = re.compile(r"[^\W_]+\Z")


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


@lru_cache(1024)
def folder_name(path: str | None) -> str:
    return one_line(PurePosixPath(path).name or path, 60) if path else ""


def project_name(session: Session) -> str:
    return folder_name(session.project or session.cwd) or short_id(session.session_id)


def branch_name(session: Session) -> str:
    """The branch or, on a detached HEAD, the worktree. Empty outside git."""
    return one_line(session.worktree if session.branch in (None, "HEAD") else session.branch)


def place_name(session: Session) -> str:
    """Such as `shop@fix-cart`."""
    return "@".join(filter(None, [project_name(session), branch_name(session)]))


class PlaceNames:
    """Shortens the places of sessions that are listed together, so that they still differ."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        places = [(project_name(session), branch_name(session)) for session in sessions]
        self._projects = {project for project, _ in places}
        self._branches = {branch for _, branch in places}

    def fit(self, session: Session, width: int) -> str:
        """The project is shortened before the branch is."""
        project, branch = project_name(session), branch_name(session)
        if not branch:
            return _shorten(project, width, self._projects, keep_start)
        room = max(4, width - cell_width(branch) - 1)
        project = _shorten(project, room, self._projects, keep_start)
        room = max(3, width - cell_width(project) - 1)
        return f"{project}@{_shorten(branch, room, self._branches, _keep_ends)}"


def _shorten(name: str, width: int, others: set[str], cut: Callable[[str, int], str]) -> str:
    """If `cut` would make it look like another, show it from the word in which the two differ."""
    if cell_width(name) <= width:
        return name
    short = cut(name, width)
    alike = [other for other in others if other != name and cut(other, width) == short]
    if not alike:
        return short
    shared = max(_shared_length(name, other) for other in alike)
    # If that word is long, start inside it, so that the first difference is still shown.
    start = max(len(_LAST_WORD.sub("", name[:shared])), shared - width + 3)
    return keep_start(f"…{name[start:]}", width)


def _shared_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _keep_ends(text: str, width: int) -> str:
    """Branches often share their start: `feature/cart`, `feature/search`."""
    start = first_cells(text, (width - 1) // 3)
    end = first_cells(text[::-1], width - 1 - cell_width(start))[::-1]
    return f"{start}…{end}"


def tool_label(name: str | None) -> str:
    """Shorten an MCP tool's name: `mcp__github__search` becomes `github:search`."""
    return one_line(name, 80).removeprefix("mcp__").replace("__", ":")


def kind_label(permission: Permission) -> str:
    named = {"question": "Question", "plan": "Plan", "elicitation": "Form"}
    return named.get(permission.kind) or tool_label(permission.tool_name) or "Prompt"


def request(permission: Permission) -> str:
    """What a prompt asks, on one line: a command, a path, a question or a plan's title."""
    match permission.input:
        case {"plan": str(plan)} if permission.kind == "plan":
            return one_line(plan.lstrip("#\r\n ").partition("\n")[0])
    return one_line(permission.summary).removeprefix(f"{permission.tool_name}: ")


def within(folder: str | None, text: str) -> str:
    """Make paths relative to the folder: `cat /srv/shop/a.py` in `/srv/shop` becomes `cat a.py`."""
    if not folder or folder == "/":
        return text
    return f" {text}".replace(f" {folder}/", " ")[1:]


def count_labels(status: Status) -> dict[Label, int]:
    """The counts that aren't zero, most urgent first.

    Each live session counts once under its label, so one with three prompts is `1 waiting`.
    Running loops and deferred calls are counted besides.
    """
    counts = Counter[Label](map(session_label, status.sessions))
    counts["looping"] = len(status.loops)
    counts["deferred"] = sum(row.kind == "deferred" for row in status.pending)
    return {label: counts[label] for label in LABELS if counts[label]}
