"""One session's tables: hands each signal to those it concerns, and refreshes them in order."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Any

from hookwatch.rows import Permission, Session, StopLoop
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.clocks import Alignment
from hookwatch_daemon.model.lifecycle import Boundary, Lifecycle
from hookwatch_daemon.model.prices import PriceList
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.agents import Agents
from hookwatch_daemon.model.tables.hook_runs import HookRuns
from hookwatch_daemon.model.tables.messages import Messages
from hookwatch_daemon.model.tables.permissions import Permissions
from hookwatch_daemon.model.tables.sessions import Overview, Work
from hookwatch_daemon.model.tables.tool_calls import ToolCalls
from hookwatch_daemon.model.tables.turns import Turns
from hookwatch_daemon.model.tables.unhooked_waits import UnhookedWaits
from hookwatch_daemon.model.tables.usage import Usages
from hookwatch_daemon.model.tables.worktrees import Worktrees
from hookwatch_daemon.model.threads import Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, order

# These show that the session exists, but not that a thread is getting on with its work.
_NO_PROGRESS = {s.HookFired, s.Noted, s.SessionStarted, s.SessionEnded, s.HookRan}


class Derivation:
    def __init__(
        self, session_id: str, prices: PriceList, rows: RowSet, alignment: Alignment | None
    ) -> None:
        self.alignment = alignment
        self._session_id = session_id
        self._rows = rows
        self.lifecycle = Lifecycle()
        self._threads = threads = Threads(self.lifecycle)
        self._calls = ToolCalls(session_id, threads, rows)
        self._permissions = Permissions(session_id, threads, self._calls, rows)
        self._unhooked = UnhookedWaits(session_id, rows)
        self._agents = Agents(session_id, threads, self._calls, rows)
        self.usages = Usages(session_id, threads, prices, rows, alignment)
        self._hook_runs = HookRuns(rows)
        self._messages = Messages(rows)
        self._worktrees = Worktrees(rows)
        self.overview = Overview(session_id, threads)
        self._turns: dict[str | None, Turns] = {}
        # From when on something has changed that can end work on any thread.
        self._cuts_stale_from = MAX_TIME
        self._statuses_stale_from = MAX_TIME
        self._last_cut_at = MIN_TIME
        self.session: Session | None = None
        self._receivers: dict[type[s.Signal], tuple[Callable[[Any], None], ...]] = {
            s.HookFired: (self.lifecycle.add_hook, self.overview.add_hook),
            s.SessionStarted: (self._add_boundary,),
            s.SessionEnded: (self._add_boundary,),
            s.ProcessExited: (self._add_boundary,),
            s.Replaced: (self._add_boundary,),
            s.StatusChanged: (self._add_status,),
            s.Described: (self.overview.add_description,),
            s.Titled: (self.overview.add_title,),
            s.Noted: (self.overview.add_note,),
            s.Compacted: (self.overview.add_compaction,),
            s.TaskChanged: (self.overview.add_task,),
            s.TodosWritten: (self.overview.add_todos,),
            s.Seen: (self.overview.add_seen,),
            s.Prompted: (self._add_mark, self.overview.add_prompt),
            s.Stopped: (self._add_mark, self._add_ending),
            s.Blocked: (self._add_mark,),
            s.StopJudged: (self._add_mark,),
            s.TurnEnded: (self._add_mark, self._add_ending),
            s.LoopBroken: (self._add_mark,),
            s.AgentDescribed: (self._agents.add_description,),
            s.AgentLinked: (self._agents.add_link,),
            s.AgentReturned: (self._add_return,),
            s.BatchEnded: (self._add_batch,),
            s.Asked: (self._permissions.add_request,),
            s.Elicited: (self._permissions.add_result,),
            s.Decided: (self._permissions.add_decision,),
            s.Dismissed: (self._unhooked.add_dismissal,),
            s.CostCounted: (self.usages.add_count,),
            s.Inherited: (self.usages.add_inherited,),
            s.WorktreeChanged: (self._worktrees.add,),
        }
        # Rows that keep a line's own time, as an import would give them.
        self._keepers: dict[type[s.Signal], Callable[[Any], None]] = {
            **dict.fromkeys((s.Prompted, s.Said, s.Stopped), self._messages.add),
            s.Responded: self.usages.add,
            s.HookRan: self._hook_runs.add,
        }

    def add(self, told: s.Signal) -> None:
        signal = self.alignment.retimed(told) if self.alignment else told
        if isinstance(signal, s.ActivitySignal):
            self._note_happening(signal)
            if told.ts < self.overview.first_at:
                self.overview.first_at = told.ts
            if isinstance(signal, s.CallSignal):
                self._calls.add(signal)
                return
        for receive in self._receivers.get(type(signal), ()):
            receive(signal)
        if keep := self._keepers.get(type(told)):
            keep(told)

    def _note_happening(self, signal: s.ActivitySignal) -> None:
        ts, overview = signal.ts, self.overview
        if ts < overview.first_at:
            overview.first_at = ts
        if ts > overview.last_at:
            overview.last_at = ts
        if not signal.hook and not self._messages.has_transcript:
            self._messages.found_transcript()
        if type(signal) not in _NO_PROGRESS:
            self._threads[signal.agent_id].add_sign(ts)
            if ts > overview.progress_at:
                overview.progress_at = ts
        # What a cut ends, and when, depends on what came before it.
        if ts <= self._last_cut_at and ts < self._cuts_stale_from:
            self._cuts_stale_from = ts

    def _note_cut(self, ts: datetime) -> None:
        self._cuts_stale_from = min(self._cuts_stale_from, ts)
        self._last_cut_at = max(self._last_cut_at, ts)

    def _add_mark(self, mark: s.ActivitySignal | s.LoopBroken) -> None:
        self._threads[mark.agent_id].add_mark(mark)

    def _add_ending(self, ending: s.ActivitySignal) -> None:
        self._threads[ending.agent_id].endings.add(ending.ts, order(ending), ending)
        self._note_cut(ending.ts)

    def _add_return(self, returned: s.AgentReturned) -> None:
        thread = self._threads[returned.id]
        thread.add_mark(returned)
        thread.endings.add(returned.ts, order(returned), returned)
        self._note_cut(returned.ts)

    def _add_batch(self, batch: s.BatchEnded) -> None:
        self._threads[batch.agent_id].batches.add(batch.ts, batch.id, None)

    def _add_boundary(self, boundary: Boundary) -> None:
        self.lifecycle.add_boundary(boundary)
        self._threads.main.add_mark(boundary)
        self._note_cut(boundary.ts)

    def _add_status(self, status: s.StatusChanged) -> None:
        self.lifecycle.add_status(status)
        self._statuses_stale_from = min(self._statuses_stale_from, status.ts)
        if status.status in ("idle", "shell"):
            self._threads.main.add_mark(status)
        else:
            # What an idle status means depends on the one before it.
            self._threads.main.touch(status.ts)

    @property
    def pending(self) -> list[Permission]:
        return [*self._permissions.pending.values(), *self._unhooked.pending.values()]

    @property
    def loops(self) -> list[StopLoop]:
        loops = (turns.running_loop for turns in self._turns.values())
        return [loop for loop in loops if loop and loop.blocks > 1]

    def refresh(self) -> None:
        threads, calls = self._threads, self._calls
        was_running = bool(self.lifecycle.running)
        self.lifecycle.refresh()
        cuts_from, self._cuts_stale_from = self._cuts_stale_from, MAX_TIME
        if was_running != bool(self.lifecycle.running):
            cuts_from = MIN_TIME
        calls.place()
        self.usages.refresh()
        self._worktrees.refresh()
        spawned = not calls.stale.keys().isdisjoint(threads.spawners.values())
        if spawned:
            cuts_from = min(cuts_from, self.overview.last_at)

        stale_from = min(thread.stale_from for thread in threads.all.values())
        self._permissions.refresh(min(stale_from, cuts_from, self._statuses_stale_from))
        self._statuses_stale_from = MAX_TIME
        if cuts_from != MAX_TIME:
            calls.reconsider(cuts_from)
        self._unhooked.refresh(calls.stale, self.overview.folder)
        calls.refresh()
        self._hook_runs.refresh(self._permissions.answered_here)

        for agent_id, thread in threads.all.items():
            if agent_id is not None:
                known = self._turns.get(agent_id)
                unsettled = cuts_from != MAX_TIME and not (known and known.is_settled)
                if thread.stale_from != MAX_TIME or unsettled or spawned:
                    self._agents.refresh(agent_id, thread, self._refresh_turns(thread))
        threads.main.touch(cuts_from)
        turn = self._refresh_turns(threads.main).latest

        if self.overview.first_at != MAX_TIME:
            work = Work(
                turn,
                self._permissions.pending.values(),
                self._permissions.last_open_at,
                calls.running.last_before(MAX_TIME),
                self._agents.working.values(),
                self.usages.spend.usd,
            )
            self.session = self.overview.row(work, self._worktrees.projects)
            self._rows.put(self._session_id, self.session)

    def _refresh_turns(self, thread: Thread) -> Turns:
        if (turns := self._turns.get(thread.agent_id)) is None:
            turns = Turns(self._session_id, self._threads, thread, self._rows)
            self._turns[thread.agent_id] = turns
        turns.refresh(thread.stale_from)
        thread.stale_from = MAX_TIME
        return turns
