"""Whether a session is working, waiting, idle or ended, since when, and on what."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from hookwatch.claude.summary import describe_call
from hookwatch.output.text import count, one_line
from hookwatch.rows import Agent, Permission, SessionState, StopLoop
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.calls import Call
from hookwatch_daemon.model.latest import LatestValues
from hookwatch_daemon.model.lifecycle import Process, shows_prompt
from hookwatch_daemon.model.tables.turns import Ending, TurnState
from hookwatch_daemon.model.threads import Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK, Timeline


class CurrentWork(NamedTuple):
    """What the state needs from the other tables."""

    turn: TurnState | None
    pending: Collection[Permission]
    last_wait_at: datetime
    latest_call: Call | None
    agents: Collection[Agent]
    failed_loops: list[StopLoop]


class State(NamedTuple):
    name: SessionState
    since: datetime
    activity: str | None = None
    error: str | None = None
    unseen: bool = False
    shells: int = 0


class SessionStates:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._lifecycle = threads.lifecycle
        self._notices = LatestValues()
        self.first_at = MAX_TIME
        self.last_at = MIN_TIME
        self.progress_at = MIN_TIME
        self._opened_at = MIN_TIME
        # When the user last looked at the session in hookwatch, or opened it.
        self._looked_at = MIN_TIME
        # The prompts that fired a hook event, and the id and text of those that nobody typed.
        self._prompts: Timeline[s.PromptSubmitted] = Timeline()
        self._automatic: set[tuple[str | None, str | None]] = set()

    def add_notice(self, notice: s.Notice) -> None:
        self._notices.set("notice", notice.ts, notice)
        if notice.kind == "needs_input":
            self._notices.set("needs input", notice.ts, notice)

    def add_seen(self, seen: s.Seen) -> None:
        self._looked_at = max(self._looked_at, seen.ts)

    def add_start(self, start: s.SessionStarted) -> None:
        self._opened_at = max(self._opened_at, start.ts)
        self._looked_at = max(self._looked_at, start.ts)

    def add_prompt(self, prompt: s.PromptSubmitted) -> None:
        if prompt.agent_id is not None:
            return
        # Only the hook event has the time of typing: a queued prompt's line is written much later.
        # But only the line shows that a prompt was scheduled, as by `/loop`, and not typed.
        if prompt.from_hook and not prompt.automatic:
            self._prompts.add(prompt.ts, prompt.id, prompt)
        elif prompt.automatic and not prompt.from_hook:
            self._automatic.add((prompt.prompt_id, prompt.text))

    def _is_unseen(self, ts: datetime) -> bool:
        """Whether the user has neither looked at the session nor typed a prompt since `ts`."""
        later = self._prompts.after(ts)
        typed = any((one.prompt_id, one.text) not in self._automatic for one in later)
        return ts > self._looked_at and not typed

    def flagged_loops(self, work: CurrentWork) -> list[StopLoop]:
        """The loops that were capped or broken since the user last looked, oldest first."""
        loops = work.failed_loops if self._lifecycle.running else []
        unseen = (loop for loop in loops if self._is_unseen(loop.ended_at or MIN_TIME))
        return sorted(unseen, key=lambda loop: (loop.ended_at, loop.id))

    def state(self, work: CurrentWork) -> State:
        ending = work.turn.ending if work.turn else None
        if not (process := self._lifecycle.running):
            end = self._lifecycle.end
            return State("ended", end.ts if end else self.last_at, error=_api_error(ending))
        # A session that was resumed since its last turn starts clean.
        if ending and ending.ts < self._opened_at:
            ending = None
        # A generic reminder follows a request for input, and must not restart the wait.
        notice = self._current_notice("needs input") or self._current_notice("notice")
        state = (
            self._waiting(work, notice)
            or self._working(work, notice, process)
            or self._idle(work, ending, process)
        )
        return state._replace(error=_api_error(ending))

    def _current_notice(self, name: str) -> s.Notice | None:
        notice: s.Notice | None = self._notices.get(name)
        if notice is None:
            return None
        # A subagent's work doesn't show that the main thread has finished compacting or retrying.
        on_main = notice.kind in ("compacting", "retrying") and notice.agent_id is None
        moved_on = self._threads.main.last_activity() if on_main else self.progress_at
        status = self._lifecycle.status
        if status and status.status != "waiting" and notice.kind != "compacting":
            moved_on = max(moved_on, status.ts)
        return notice if notice.ts >= moved_on else None

    def _waiting(self, work: CurrentWork, notice: s.Notice | None) -> State | None:
        if work.pending:
            oldest = min(work.pending, key=lambda row: (row.asked_at, row.id))
            return State("waiting", oldest.asked_at, oldest.summary)
        # Some prompts fire no PermissionRequest, and show only as a notification or a status.
        if notice and (
            notice.kind == "needs_input"
            or (notice.kind == "prompt_shown" and notice.ts > work.last_wait_at + 2 * SLACK)
        ):
            return State("waiting", notice.ts, one_line(notice.text) or "Needs input")
        status = self._lifecycle.status
        if status and shows_prompt(status) and status.ts > max(self.progress_at, work.last_wait_at):
            return State("waiting", status.ts, one_line(status.waiting_for).capitalize() or None)
        return None

    def _working(
        self, work: CurrentWork, notice: s.Notice | None, process: Process
    ) -> State | None:
        turn, call, status = work.turn, work.latest_call, self._lifecycle.status
        idle_at = status.ts if status and status.status in ("idle", "shell") else MIN_TIME
        compacting = notice and notice.kind == "compacting" and notice.ts > idle_at
        if turn and not turn.ending:
            activity = "Compacting" if compacting else _activity(call, notice)
            return State("working", max(turn.started_at, work.last_wait_at), activity)
        if notice and compacting:
            return State("working", notice.ts, "Compacting")
        # A second process has finished its turn, while the first is still in a call.
        last_pid = self._lifecycle.pid_at(turn.started_at) if turn else None
        if call and call.agent_id is None and self._lifecycle.is_other(last_pid, call.started_at):
            return State("working", max(call.started_at, work.last_wait_at), _activity(call, None))
        # Leave out the subagents that have done nothing since the status last became `idle`.
        # A teammate with a session of its own never has activity here, so it is kept.
        agents = [
            agent
            for agent in work.agents
            if not MIN_TIME < self._threads[agent.agent_id].last_activity() <= idle_at
        ]
        if agents:
            since = max(min(agent.started_at for agent in agents), work.last_wait_at)
            noun = "teammate" if all(agent.teammate for agent in agents) else "subagent"
            return State("working", since, f"{count(len(agents), noun)} in the background")
        return _busy(turn, process, status) if status and status.status == "busy" else None

    def _idle(self, work: CurrentWork, ending: Ending | None, process: Process) -> State:
        since = max(process.first.ts, self._opened_at, ending.ts if ending else MIN_TIME)
        shells = work.turn.shells if work.turn and ending else 0
        # The status file also knows of a shell that was killed, or left by an interrupted turn.
        if (status := self._lifecycle.status) and status.status == "shell":
            shells = max(shells, 1)
        elif status and status.status == "idle" and status.ts > since:
            shells = 0
        running = f"{count(shells, 'background shell')} still running" if shells else None
        finished = ending and ending.outcome in ("completed", "failed")
        return State(
            "idle",
            since,
            one_line(ending.error if ending else None) or running,
            unseen=bool(ending and finished and self._is_unseen(ending.ts)),
            shells=shells,
        )


def _busy(turn: TurnState | None, process: Process, status: s.StatusChanged) -> State | None:
    """The work that shows only as `busy` in the status file."""
    if turn is None:
        # After `/clear`, a subagent of the session before may still be in a long call.
        if status.ts < process.first.ts and not process.last.context.headless:
            return State("working", process.first.ts, "Busy in the background")
        return None
    # The turn has stopped, but the transcript has no summary of its Stop hooks yet. `busy` alone
    # would not do: a lead is busy for as long as it has a teammate in tmux, even an idle one.
    ending = turn.ending
    stopped = ending and ending.outcome == "completed" and status.ts < ending.ts
    decided = (ending and ending.final) or turn.loop.verdict
    if turn.written_at and stopped and not decided:
        return State("working", turn.started_at, "Running Stop hooks")
    return None


def _api_error(ending: Ending | None) -> str | None:
    return ending.error if ending and ending.outcome == "failed" else None


def _activity(call: Call | None, notice: s.Notice | None) -> str:
    if notice and notice.kind == "retrying":
        return one_line(f"Retrying after {notice.text or 'an API error'}")
    return describe_call(call.name, call.input) if call else "Thinking"
