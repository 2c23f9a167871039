"""Which processes have run a session, whether one still does, and what their status files say."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeAlias

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK, Timeline, order

Boundary: TypeAlias = s.SessionStarted | s.SessionEnded | s.ProcessExited | s.Replaced


class End(NamedTuple):
    ts: datetime
    reason: str | None


@dataclass(slots=True)
class Process:
    first: s.HookFired
    last: s.HookFired
    revived_at: datetime = MIN_TIME
    end: End | None = None


def shows_prompt(status: s.StatusChanged) -> bool:
    return status.status == "waiting" and status.waiting_for != "dialog open"


class Lifecycle:
    def __init__(self) -> None:
        self.boundaries: Timeline[Boundary] = Timeline()
        self.statuses: Timeline[s.StatusChanged] = Timeline()
        self.processes: dict[int | None, Process] = {}
        self._pids: Timeline[int | None] = Timeline()
        # A status file shows that a process is on this machine, where its exit will be noticed.
        self._local: set[int | None] = set()
        self._stale: set[int | None] = set()
        self.running: Process | None = None
        self.end: End | None = None

    def add_hook(self, hook: s.HookFired) -> None:
        pid = hook.origin.pid
        self._pids.add(hook.ts, hook.id, pid)
        process = self.processes.get(pid) or self.processes.setdefault(pid, Process(hook, hook))
        if (hook.ts, hook.id) > (process.last.ts, process.last.id):
            process.last = hook
        elif (hook.ts, hook.id) < (process.first.ts, process.first.id):
            process.first = hook
        if hook.revives:
            process.revived_at = max(process.revived_at, hook.ts)
        self._stale.add(pid)

    def add_boundary(self, boundary: Boundary) -> None:
        self.boundaries.add(boundary.ts, order(boundary), boundary)
        self._stale.update(self.processes)

    def add_status(self, status: s.StatusChanged) -> None:
        self.statuses.add(status.ts, order(status), status)
        if status.pid is not None and status.pid not in self._local:
            self._local.add(status.pid)
            self._stale.update(self.processes)

    def refresh(self) -> None:
        if not self._stale:
            return
        for pid in self._stale:
            self.processes[pid].end = self._end_of(pid, self.processes[pid])
        self._stale.clear()
        latest_first = sorted(
            self.processes.values(), key=lambda found: (found.last.ts, found.last.id), reverse=True
        )
        self.running = next((process for process in latest_first if not process.end), None)
        self.end = None if self.running else latest_first[0].end

    def cuts_off(self, boundary: Boundary, began_at: datetime) -> bool:
        """One process's exit says nothing about work that another has begun since."""
        if isinstance(boundary, s.SessionStarted) or boundary.pid is None:
            return True
        count = self._pids.until(began_at)
        return not count or self._pids.items[count - 1] in (None, boundary.pid)

    def first_boundary(self, after: datetime) -> Boundary | None:
        later = self.boundaries.after(after)
        return next((found for found in later if self.cuts_off(found, after)), None)

    def left_waiting(self, asked_at: datetime, main_thread: bool) -> datetime:
        """When the status file showed that a prompt was gone.

        A subagent's dialog can come late, so there the file must have shown one first. On the main
        thread any later status will do, which covers a `waiting` that was never read.
        """
        count = self.statuses.until(asked_at)
        shown = bool(count) and shows_prompt(self.statuses.items[count - 1])
        for status in self.statuses.after(asked_at):
            if status.status == "waiting":
                shown = shown or shows_prompt(status)
            elif shown or (main_thread and status.ts > asked_at + SLACK):
                return status.ts
        return MAX_TIME

    def _end_of(self, pid: int | None, process: Process) -> End | None:
        since = max(process.first.ts, process.revived_at)
        for boundary in self.boundaries.items[self.boundaries.before(since) :]:
            own = None in (pid, boundary.pid) or boundary.pid == pid
            outlived = boundary.ts > process.last.ts and pid not in self._local
            if isinstance(boundary, s.SessionEnded):
                if own or outlived:
                    return End(boundary.ts, boundary.reason)
            elif isinstance(boundary, s.SessionStarted):
                if outlived:
                    return End(boundary.ts, None)
            elif own:
                replaced = isinstance(boundary, s.Replaced)
                return End(boundary.ts, "replaced" if replaced else "process_exited")
        return None
