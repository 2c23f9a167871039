"""One session's tables: routes each signal to the tables that use it, and refreshes their rows."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from hookwatch.rows import Permission, Session, StopLoop
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.clocks import Alignment
from hookwatch_daemon.model.lifecycle import Boundary, Lifecycle
from hookwatch_daemon.model.prices import PriceList
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.agents import Agents
from hookwatch_daemon.model.tables.branches import Branches
from hookwatch_daemon.model.tables.file_changes import FileChanges
from hookwatch_daemon.model.tables.hook_runs import HookRuns
from hookwatch_daemon.model.tables.hook_waits import HookWaits
from hookwatch_daemon.model.tables.messages import Messages
from hookwatch_daemon.model.tables.permissions import Permissions
from hookwatch_daemon.model.tables.plan_limits import put_plan_limit
from hookwatch_daemon.model.tables.session_state import CurrentWork, SessionStates
from hookwatch_daemon.model.tables.sessions import SessionSummary
from hookwatch_daemon.model.tables.tool_calls import ToolCalls
from hookwatch_daemon.model.tables.transcript_permissions import TranscriptPermissions
from hookwatch_daemon.model.tables.turns import Turns
from hookwatch_daemon.model.tables.usage import Usages
from hookwatch_daemon.model.tables.worktrees import Worktrees
from hookwatch_daemon.model.threads import Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, order

# These signals don't count as work: a notification doesn't mean that a wait is over.
_NO_PROGRESS = {
    s.HookFired,
    s.ProcessFound,
    s.TeammateAsked,
    s.Notice,
    s.SessionStarted,
    s.SessionEnded,
    s.HookRan,
    s.HooksAwaited,
    s.HookTraced,
}


class SessionTables:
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
        self._transcript_permissions = TranscriptPermissions(session_id, threads, rows)
        self._agents = Agents(session_id, threads, self._calls, rows)
        self.usages = Usages(session_id, threads, prices, rows, alignment)
        self._hook_runs = HookRuns(rows)
        self._hook_waits = HookWaits(self._calls, rows, clocks_agree=alignment is None)
        self._messages = Messages(rows)
        self._worktrees = Worktrees(rows)
        self._states = SessionStates(threads)
        self.summary = SessionSummary(session_id, threads, self._states)
        self._turns: dict[str | None, Turns] = {}
        # The earliest change that can move a cutoff (see threads.Cutoff) on any thread.
        self._cutoffs_dirty_from = MAX_TIME
        self._statuses_dirty_from = MAX_TIME
        self._last_cutoff_at = MIN_TIME
        # The subagents that another thread's signals may yet end.
        self._unsettled: set[str] = set()
        # The threads that have a running or a failed stop loop.
        self._looping: dict[str | None, Turns] = {}
        self.session: Session | None = None
        self.flagged_loops: list[StopLoop] = []
        self._handlers: dict[type[s.Signal], tuple[Callable[[Any], None], ...]] = {
            s.HookFired: (
                self._hook_runs.add_firing,
                self.lifecycle.add_hook,
                self.summary.add_hook,
                self._hook_waits.add_firing,
            ),
            s.HooksAwaited: (self._hook_waits.add_measured, self._hook_runs.add_from_mod),
            s.HookTraced: (self._hook_waits.add_traced, self._hook_runs.add_from_mod),
            s.LimitRead: (partial(put_plan_limit, rows),),
            s.HookRan: (self._hook_waits.add_run,),
            s.SessionStarted: (self._add_boundary, self._states.add_start),
            s.SessionEnded: (self._add_boundary,),
            s.ProcessExited: (self._add_boundary,),
            s.SessionReplaced: (self._add_boundary,),
            s.StatusChanged: (self._add_status,),
            s.SessionDetails: (self.summary.add_description, Branches(rows).add),
            s.TitleSet: (self.summary.add_title,),
            s.Notice: (self._states.add_notice,),
            s.Compacted: (self.summary.add_compaction,),
            s.TaskChanged: (self.summary.add_task,),
            s.TodosWritten: (self.summary.add_todos,),
            s.Seen: (self._states.add_seen,),
            s.PromptSubmitted: (
                self._add_turn_signal,
                self._states.add_prompt,
                self.summary.add_prompt,
                self.summary.add_message,
            ),
            s.MessageText: (self.summary.add_message,),
            s.StopAttempted: (self._add_turn_signal, self._add_ending, self.summary.add_message),
            s.StopBlocked: (self._add_turn_signal,),
            s.StopSummary: (self._add_turn_signal,),
            s.TurnEnded: (self._add_turn_signal, self._add_ending),
            s.LoopBroken: (self._add_turn_signal,),
            s.AgentDetails: (self._agents.add_description,),
            s.AgentLinked: (self._agents.add_link, self.summary.add_link),
            s.WorkflowStarted: (self._agents.add_workflow,),
            s.TeammateChanged: (self._agents.add_teammate_change,),
            s.CallStartedElsewhere: (self._calls.add_start_elsewhere,),
            s.CallEndedElsewhere: (self._calls.add_end_elsewhere,),
            s.RepositoryFound: (self.summary.add_repository,),
            s.ProcessFound: (self.lifecycle.add_hook, self.summary.add_hook),
            s.AgentReturned: (self._add_return,),
            s.BatchEnded: (self._add_batch,),
            s.ScriptFailed: (self._add_ending,),
            s.PermissionRequested: (self._permissions.add_request,),
            s.ElicitationAnswered: (self._permissions.add_result,),
            s.Decided: (self._permissions.add_decision,),
            s.Dismissed: (self._transcript_permissions.add_dismissal,),
            s.UsageTotals: (self.usages.add_count,),
            s.TotalsInherited: (self.usages.add_inherited,),
            s.WorktreeChanged: (self._worktrees.add,),
        }
        # These tables keep a line's own time even if the clocks disagree, as an import does.
        self._unaligned_handlers: dict[type[s.Signal], Callable[[Any], None]] = {
            **dict.fromkeys(
                (s.PromptSubmitted, s.MessageText, s.StopAttempted), self._messages.add
            ),
            s.ResponseLine: self.usages.add,
            s.FilePatched: FileChanges(rows).add,
            s.HookRan: self._hook_runs.add,
        }

    def add(self, original: s.Signal) -> None:
        signal = self.alignment.retimed(original) if self.alignment else original
        if isinstance(signal, s.ActivitySignal):
            self._note_activity(signal)
            if original.ts < self._states.first_at:
                self._states.first_at = original.ts
            if isinstance(signal, s.CallSignal):
                self._calls.add(signal)
                return
        for handle in self._handlers.get(type(signal), ()):
            handle(signal)
        if handler := self._unaligned_handlers.get(type(original)):
            handler(original)

    def _note_activity(self, signal: s.ActivitySignal) -> None:
        ts, states = signal.ts, self._states
        if ts < states.first_at:
            states.first_at = ts
        if ts > states.last_at:
            states.last_at = ts
        if not signal.from_hook and not self._messages.has_transcript:
            self._messages.found_transcript()
        if type(signal) not in _NO_PROGRESS:
            self._threads[signal.agent_id].add_activity(ts)
            if ts > states.progress_at:
                states.progress_at = ts
        # A late signal can change a known cutoff: a crash is dated to the last activity before it.
        if ts <= self._last_cutoff_at and ts < self._cutoffs_dirty_from:
            self._cutoffs_dirty_from = ts

    def _note_cutoff(self, ts: datetime) -> None:
        self._cutoffs_dirty_from = min(self._cutoffs_dirty_from, ts)
        self._last_cutoff_at = max(self._last_cutoff_at, ts)

    def _add_turn_signal(self, signal: s.ActivitySignal | s.LoopBroken) -> None:
        self._threads[signal.agent_id].add_turn_signal(signal)

    def _add_ending(self, ending: s.ActivitySignal) -> None:
        self._threads[ending.agent_id].endings.add(ending.ts, order(ending), ending)
        self._note_cutoff(ending.ts)

    def _add_return(self, returned: s.AgentReturned) -> None:
        thread = self._threads[returned.id]
        thread.add_turn_signal(returned)
        thread.endings.add(returned.ts, order(returned), returned)
        self._note_cutoff(returned.ts)

    def _add_batch(self, batch: s.BatchEnded) -> None:
        self._threads[batch.agent_id].batches.add(batch.ts, batch.id, None)

    def _add_boundary(self, boundary: Boundary) -> None:
        self.lifecycle.add_boundary(boundary)
        self._threads.main.add_turn_signal(boundary)
        self._note_cutoff(boundary.ts)

    def _add_status(self, status: s.StatusChanged) -> None:
        self.lifecycle.add_status(status)
        self._statuses_dirty_from = min(self._statuses_dirty_from, status.ts)
        if status.status in ("idle", "shell"):
            self._threads.main.add_turn_signal(status)
        else:
            # This is no step of a turn, but it decides whether the next `idle` ends one.
            self._threads.main.mark_dirty(status.ts)

    @property
    def pending(self) -> list[Permission]:
        return [*self._permissions.pending.values(), *self._transcript_permissions.pending.values()]

    @property
    def loops(self) -> list[StopLoop]:
        if not self._looping:
            return []
        loops = (turns.running_loop for turns in self._looping.values())
        return [loop for loop in loops if loop and loop.blocks > 1]

    def refresh(self) -> None:
        threads, calls = self._threads, self._calls
        was_running = bool(self.lifecycle.running)
        self.lifecycle.refresh()
        cutoffs_from, self._cutoffs_dirty_from = self._cutoffs_dirty_from, MAX_TIME
        if was_running != bool(self.lifecycle.running):
            cutoffs_from = MIN_TIME
        calls.place()
        self.usages.refresh()
        self._worktrees.refresh()
        if any(call.id in threads.agent_calls for call in calls.dirty):
            cutoffs_from = min(cutoffs_from, self._states.last_at)
        subagents = self._subagents_to_refresh(cutoffs_changed=cutoffs_from != MAX_TIME)

        dirty_from = min((thread.dirty_from for thread in threads.dirty.values()), default=MAX_TIME)
        self._permissions.refresh(min(dirty_from, cutoffs_from, self._statuses_dirty_from))
        self._statuses_dirty_from = MAX_TIME
        if cutoffs_from != MAX_TIME:
            calls.mark_open_calls_dirty(cutoffs_from)
        self._transcript_permissions.refresh(calls.dirty, self.summary.folder)
        self._hook_waits.refresh(calls.dirty)
        calls.refresh()
        self._hook_runs.refresh(self._permissions.answered_by_hookwatch)

        for agent_id in sorted(subagents.union(filter(None, threads.dirty))):
            thread = threads[agent_id]
            turns = self._refresh_turns(thread)
            self._agents.refresh(agent_id, thread, turns)
            if turns.is_settled:
                self._unsettled.discard(agent_id)
            else:
                self._unsettled.add(agent_id)
        threads.main.mark_dirty(cutoffs_from)
        turn = self._refresh_turns(threads.main).latest

        if self._states.first_at != MAX_TIME:
            work = CurrentWork(
                turn,
                self._permissions.pending.values(),
                self._permissions.last_open_at,
                calls.running.last_before(MAX_TIME),
                self._agents.working.values(),
                [loop for turns in self._looping.values() for loop in turns.failed_loops.values()],
            )
            self.flagged_loops = self._states.flagged_loops(work)
            self.session = self.summary.row(
                work, self.usages.spend.usd, self._worktrees, self._messages
            )
            self._rows.put(self._session_id, self.session)

    def _subagents_to_refresh(self, cutoffs_changed: bool) -> set[str]:
        """Those that may have changed although they got no signal. A session can have thousands."""
        by_call = self._agents.by_parent_call
        found = {agent_id for call in self._calls.dirty for agent_id in by_call.get(call.id, ())}
        return found | self._unsettled if cutoffs_changed else found

    def _refresh_turns(self, thread: Thread) -> Turns:
        if (turns := self._turns.get(thread.agent_id)) is None:
            turns = Turns(self._session_id, self._threads, thread, self._rows)
            self._turns[thread.agent_id] = turns
        turns.refresh(thread.dirty_from)
        thread.dirty_from = MAX_TIME
        self._threads.dirty.pop(thread.agent_id, None)
        if turns.running_loop or turns.failed_loops:
            self._looping[thread.agent_id] = turns
        else:
            self._looping.pop(thread.agent_id, None)
        return turns
