"""Which processes have run a session, whether one still does, and what their status files say."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple, TypeAlias

from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK, Timeline, order

# The start or the end of a process's run of the session.
Boundary: TypeAlias = s.SessionStarted | s.SessionEnded | s.ProcessExited | s.SessionReplaced


class End(NamedTuple):
    ts: datetime
    reason: str | None


@dataclass(slots=True)
class Process:
    first: s.HookFired
    last: s.HookFired
    proven_running_at: datetime = MIN_TIME
    end: End | None = None


def shows_prompt(status: s.StatusChanged) -> bool:
    return status.status == "waiting" and not status.in_menu


class Lifecycle:
    def __init__(self) -> None:
        self.boundaries: Timeline[Boundary] = Timeline()
        self.statuses: Timeline[s.StatusChanged] = Timeline()
        self.processes: dict[int | None, Process] = {}
        self._pids: Timeline[int | None] = Timeline()
        # A status file shows that a process is on this machine, where its exit will be noticed.
        self._local: set[int | None] = set()
        self._dirty: set[int | None] = set()
        # The processes that have not ended, and the one of them that was active last.
        self.live: list[Process] = []
        self.running: Process | None = None
        self.end: End | None = None

    def add_hook(self, hook: s.HookFired) -> None:
        pid = hook.context.pid
        self._pids.add(hook.ts, hook.id, pid)
        process = self.processes.get(pid) or self.processes.setdefault(pid, Process(hook, hook))
        if (hook.ts, hook.id) > (process.last.ts, process.last.id):
            process.last = hook
        elif (hook.ts, hook.id) < (process.first.ts, process.first.id):
            process.first = hook
        if hook.proves_running:
            process.proven_running_at = max(process.proven_running_at, hook.ts)
        self._dirty.add(pid)

    def add_boundary(self, boundary: Boundary) -> None:
        self.boundaries.add(boundary.ts, order(boundary), boundary)
        self._dirty.update(self.processes)

    def add_status(self, status: s.StatusChanged) -> None:
        self.statuses.add(status.ts, order(status), status)
        if status.pid is not None and status.pid not in self._local:
            self._local.add(status.pid)
            self._dirty.update(self.processes)

    def refresh(self) -> None:
        if not self._dirty:
            return
        for pid in self._dirty:
            self.processes[pid].end = self._end_of(pid, self.processes[pid])
        self._dirty.clear()
        latest_first = sorted(
            self.processes.values(), key=lambda found: (found.last.ts, found.last.id), reverse=True
        )
        self.live = [process for process in reversed(latest_first) if not process.end]
        self.running = self.live[-1] if self.live else None
        self.end = None if self.running else latest_first[0].end

    def cuts_off(self, boundary: Boundary, began_at: datetime) -> bool:
        """Whether it ends the work begun at `began_at`. Another process's exit doesn't."""
        if isinstance(boundary, s.SessionStarted):
            return not self.is_other(boundary.pid, began_at)
        return boundary.pid is None or self.pid_at(began_at) in (None, boundary.pid)

    def pid_at(self, ts: datetime) -> int | None:
        """The process that was working on the session at this time, by the latest hook event."""
        count = self._pids.until(ts)
        return self._pids.items[count - 1] if count else None

    def is_other(self, pid: int | None, began_at: datetime) -> bool:
        """Whether `pid` is a second process, which runs beside the one that began some work.

        `claude --continue` in another terminal leaves the first terminal's prompt open.
        """
        owner = self.pid_at(began_at)
        return pid not in (None, owner) and owner in self._local

    def first_of_same_process(self, times: Timeline[None], after: datetime) -> datetime:
        later = islice(times.times, times.until(after), None)
        return next((ts for ts in later if not self.is_other(self.pid_at(ts), after)), MAX_TIME)

    @property
    def status(self) -> s.StatusChanged | None:
        """The latest status of the running process."""
        pid = self.running.last.context.pid if self.running else None
        latest_first = reversed(self.statuses.items)
        return next((one for one in latest_first if None in (pid, one.pid) or one.pid == pid), None)

    def first_boundary(self, after: datetime) -> Boundary | None:
        later = self.boundaries.after(after)
        return next((found for found in later if self.cuts_off(found, after)), None)

    def left_waiting(self, asked_at: datetime, main_thread: bool) -> datetime:
        """When the status file showed that a prompt was gone.

        A subagent's dialog can appear long after its request, so the file must first have said
        `waiting`. On the main thread any later status counts, in case `waiting` was never read.
        """
        count = self.statuses.until(asked_at)
        shown = bool(count) and shows_prompt(self.statuses.items[count - 1])
        for status in self.statuses.after(asked_at):
            if self.is_other(status.pid, asked_at):
                continue
            if status.status == "waiting":
                shown = shown or shows_prompt(status)
            elif shown or (main_thread and status.ts > asked_at + SLACK):
                return status.ts
        return MAX_TIME

    def _end_of(self, pid: int | None, process: Process) -> End | None:
        since = max(process.first.ts, process.proven_running_at)
        for boundary in self.boundaries.items[self.boundaries.before(since) :]:
            own = None in (pid, boundary.pid) or boundary.pid == pid
            # A process that can't be watched is taken to be gone when another starts or ends.
            outlived = boundary.ts > process.last.ts and pid not in self._local
            if isinstance(boundary, s.SessionEnded):
                if own or outlived:
                    return End(boundary.ts, boundary.reason)
            elif isinstance(boundary, s.SessionStarted):
                if outlived:
                    return End(boundary.ts, None)
            elif own:
                replaced = isinstance(boundary, s.SessionReplaced)
                return End(boundary.ts, "replaced" if replaced else "process_exited")
        return None
