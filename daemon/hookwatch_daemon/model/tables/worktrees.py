"""The `worktrees` table. A signal that repeats the current worktree adds no row."""

from __future__ import annotations

from hookwatch.rows import Worktree
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.signals import WorktreeChanged
from hookwatch_daemon.model.timeline import Timeline, order


class Worktrees:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._changes: Timeline[WorktreeChanged] = Timeline()
        self._visits: list[Worktree] = []
        self._dirty = False
        # The project that each worktree was made from.
        self.projects: dict[str, str] = {}

    def add(self, change: WorktreeChanged) -> None:
        self._changes.add(change.ts, order(change), change)
        self._dirty = True

    @property
    def current(self) -> Worktree | None:
        return self._visits[-1] if self._visits and not self._visits[-1].left_at else None

    def refresh(self) -> None:
        if not self._dirty:
            return
        for visit in self._visits:
            self._rows.drop(Worktree, visit.id)
        self._dirty, self._visits, self.projects = False, [], {}
        current = None
        for change in self._changes.items:
            if current and current.path != change.path:
                current.left_at, current = change.ts, None
            if change.path and not current:
                current = Worktree(
                    session_id=change.session_id,
                    id=str(len(self._visits) + 1),
                    name=change.name,
                    path=change.path,
                    branch=change.branch,
                    entered_at=change.ts,
                    left_at=None,
                )
                self._visits.append(current)
                self.projects[change.path] = change.project or change.path
        for visit in self._visits:
            self._rows.put(visit.id, visit)
