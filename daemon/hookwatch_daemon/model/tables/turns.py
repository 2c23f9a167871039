"""The `turns` table. A subagent's turns are tracked too, but only their loops become rows.

A state machine goes through the thread's prompts, Stops and endings in time order. The state after
each step is cached, so a late signal replays only the steps that follow it.
"""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from hookwatch.rows import LoopOutcome, StopLoop, Turn, TurnOutcome
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.lifecycle import Boundary
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.stop_loops import Loop
from hookwatch_daemon.model.threads import Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK


class Ending(NamedTuple):
    ts: datetime
    outcome: TurnOutcome
    # Work after a final ending is a new turn. After a provisional one, such as a Stop that may
    # yet be blocked, it continues the same turn.
    final: bool
    error: str | None = None
    # Calls and responses up to these times were logged late, and don't count as more work.
    calls_until: datetime = MIN_TIME
    responses_until: datetime = MIN_TIME
    # The process exited before a Stop's summary. If the summary still arrives, it undoes this.
    before_summary: bool = False


class TurnState(NamedTuple):
    number: int
    started_at: datetime
    prompt: str | None = None
    # Several, if queued prompts were sent together.
    prompt_ids: tuple[str, ...] = ()
    # Whether the prompt's hook event has been seen, and the time of its transcript line.
    by_hook: bool = False
    written_at: datetime | None = None
    # Prompts that were typed during the turn.
    queued: tuple[str | None, ...] = ()
    previous: Ending | None = None
    ending: Ending | None = None
    loop: Loop = Loop()
    # The background shell commands that were running at its latest Stop.
    shells: int = 0


def _ending(ts: datetime, outcome: TurnOutcome, final: bool, error: str | None = None) -> Ending:
    # The response or call that Esc aborted can be logged just after the interrupt.
    logged_until = ts + SLACK if outcome == "interrupted" and final else ts
    return Ending(ts, outcome, final, error, logged_until, logged_until)


class Turns:
    def __init__(self, session_id: str, threads: Threads, thread: Thread, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._thread = thread
        self._rows = rows
        self._states: list[TurnState | None] = []
        self.latest: TurnState | None = None
        self.running_loop: StopLoop | None = None
        # The loops that were capped or broken, by id.
        self.failed_loops: dict[str, StopLoop] = {}
        # True if the thread's own signals have ended its last turn, so no cutoff can change it.
        self.is_settled = False

    def refresh(self, since: datetime) -> None:
        turn_signals = self._thread.turn_signals
        del self._states[turn_signals.before(since) :]
        turn = self._states[-1] if self._states else None
        for signal in turn_signals.items[len(self._states) :]:
            turn = self._step(self._start_if_working(turn, signal.ts), signal)
            self._states.append(turn)
        turn = self._start_if_working(turn, MAX_TIME)
        self.running_loop = None
        self.is_settled = bool(
            turn and turn.ending and (turn.ending.final or not turn.loop.best_count.blocks)
        )
        if turn:
            turn = self._with_implied_ending(turn)
            self._publish(turn, MAX_TIME)
        for number in range(turn.number if turn else 0, self.latest.number if self.latest else 0):
            self._rows.drop(StopLoop, self._loop_id(number + 1))
            self.failed_loops.pop(self._loop_id(number + 1), None)
            if self._thread.agent_id is None:
                self._rows.drop(Turn, str(number + 1))
        self.latest = turn

    def _start_if_working(self, turn: TurnState | None, until: datetime) -> TurnState | None:
        """If there was work while no turn ran, reopen the last turn or start a new one."""
        if turn is None:
            first = self._thread.first_work(MIN_TIME, MIN_TIME)
            return self._begin(None, first) if first < until else None
        if ending := turn.ending:
            first = self._thread.first_work(
                max(ending.calls_until, ending.ts), max(ending.responses_until, ending.ts)
            )
            if first < until and ending.final:
                return self._begin(turn, first)
            if first < until:
                return turn._replace(ending=None, loop=turn.loop._replace(verdict=None))
        return turn

    def _begin(self, turn: TurnState | None, ts: datetime) -> TurnState:
        if turn is None:
            return TurnState(1, ts)
        turn = self._closed(turn, ts)
        self._publish(turn, ts)
        prompt = turn.queued[0] if turn.queued else None
        return TurnState(turn.number + 1, ts, prompt, previous=turn.ending)

    def _closed(self, turn: TurnState, until: datetime, at: datetime | None = None) -> TurnState:
        """Give the turn a final ending. Without one, it completed if its last reply was final."""
        if turn.ending:
            return turn._replace(ending=turn.ending._replace(final=True))
        last_activity = max(turn.started_at, self._thread.last_activity(until))
        if self._has_replied(turn, until):
            return turn._replace(ending=_ending(last_activity, "completed", True))
        return turn._replace(ending=_ending(at or last_activity, "interrupted", True))

    def _has_replied(self, turn: TurnState, until: datetime) -> bool:
        reply = self._thread.responses.last_before(until)
        return bool(
            reply
            and reply.final
            and reply.ts >= max(turn.started_at, turn.loop.by_lines.last_at)
            and self._thread.calls.next_time(reply.ts) >= until
        )

    def _step(self, turn: TurnState | None, signal: s.Signal) -> TurnState | None:
        if isinstance(signal, s.PromptSubmitted):
            return self._prompted(turn, signal)
        if isinstance(signal, s.StopAttempted):
            return self._stopped(turn or self._begin(None, signal.ts), signal)
        if isinstance(signal, s.StopBlocked | s.StopSummary):
            return self._blocked_or_summarised(turn or self._begin(None, signal.ts), signal)
        if isinstance(signal, s.TurnEnded):
            return self._ended(turn, signal)
        if turn is None:
            return None
        if isinstance(signal, s.LoopBroken):
            return _with_verdict(turn, signal.ts, "broken", final=False)
        lifecycle = self._threads.lifecycle
        began = max(turn.started_at, self._thread.last_activity(signal.ts))
        if isinstance(signal, s.StatusChanged):
            return (
                turn if lifecycle.is_other(signal.pid, began) else self._went_idle(turn, signal.ts)
            )
        if isinstance(signal, s.AgentReturned) and signal.completed and not turn.ending:
            # Nothing logs that a subagent hit the cap on Stop blocks. It did if it returned
            # right after a block.
            turn = self._capped_if_blocked(turn, signal.ts)
        if isinstance(signal, s.AgentReturned):
            return self._closed(turn, signal.ts, signal.ts)._replace(queued=())
        assert isinstance(signal, Boundary)
        if not lifecycle.cuts_off(signal, began):
            return turn
        exited_at = None if isinstance(signal, s.SessionStarted) else signal.ts
        return self._after_exit(turn, signal.ts, exited_at)

    def _after_exit(
        self, turn: TurnState, until: datetime, at: datetime | None = None
    ) -> TurnState:
        """The process is gone. A loop whose last Stop got no summary was interrupted."""
        if turn.loop.writes_summaries and not turn.ending:
            last_activity = max(turn.started_at, self._thread.last_activity(until))
            ending = _ending(at or last_activity, "interrupted", True)
            turn = turn._replace(ending=ending._replace(before_summary=True))
        return self._closed(turn, until, at)._replace(queued=())

    def _capped_if_blocked(self, turn: TurnState, ts: datetime) -> TurnState:
        loop = turn.loop
        if not loop.in_attempt(ts, self._thread) or loop.by_lines.in_a_row < 2:
            return turn
        turn = turn._replace(loop=loop._replace(proven_cap=loop.by_lines.in_a_row - 1))
        return _with_verdict(turn, loop.by_lines.last_at, "capped", final=True)

    def _prompted(self, turn: TurnState | None, signal: s.PromptSubmitted) -> TurnState:
        ids = (signal.prompt_id,) if signal.prompt_id else ()
        written_at = None if signal.from_hook else signal.ts
        if turn and self._is_same_prompt(turn, signal):
            # Prefer the hook's text, which is exactly what was typed.
            prompt = (
                (signal.text or turn.prompt) if signal.from_hook else (turn.prompt or signal.text)
            )
            return turn._replace(
                prompt=prompt,
                prompt_ids=ids or turn.prompt_ids,
                by_hook=True,
                written_at=turn.written_at or written_at,
            )
        if turn and not (turn.ending and turn.ending.final):
            # A prompt typed while the agent or a Stop hook works fires at once, with the turn's id.
            if signal.from_hook and signal.prompt_id in turn.prompt_ids:
                return turn._replace(queued=(*turn.queued, signal.text), ending=None)
            if not turn.ending and self._is_sent_with_first_prompt(turn, signal):
                return turn._replace(prompt_ids=(*turn.prompt_ids, *ids))
        # If this prompt was queued, its hook has fired already. Don't pair it with a later one.
        by_hook = signal.from_hook or bool(turn and signal.text in turn.queued)
        return self._begin(turn, signal.ts)._replace(
            prompt=signal.text, prompt_ids=ids, by_hook=by_hook, written_at=written_at
        )

    def _is_sent_with_first_prompt(self, turn: TurnState, signal: s.PromptSubmitted) -> bool:
        """Queued prompts are sent in one request, and make one turn, but each gets its own line."""
        first = turn.written_at
        if signal.from_hook or first is None or signal.ts >= first + SLACK:
            return False
        return self._thread.first_work(first, first) > signal.ts

    def _is_same_prompt(self, turn: TurnState, signal: s.PromptSubmitted) -> bool:
        """Whether this is the line of the turn's hook event, or the hook event of its line."""
        if (turn.by_hook, bool(turn.written_at)) != (not signal.from_hook, signal.from_hook):
            return False
        if signal.prompt_id in turn.prompt_ids:
            return True
        # The ids differ if it was typed while Stop hooks ran. The text is then the same.
        if turn.prompt_ids and signal.prompt_id and turn.prompt != signal.text:
            return False
        no_work_yet = self._thread.first_work(turn.started_at, turn.started_at) >= signal.ts
        just_started = signal.ts < turn.started_at + SLACK
        return not turn.ending and not turn.loop.last_stop_at and (no_work_yet or just_started)

    def _stopped(self, turn: TurnState, stop: s.StopAttempted) -> TurnState:
        earlier = turn.loop.last_stop_at
        if earlier and not stop.after_block and turn.loop.by_lines.last_at < earlier - SLACK:
            # The previous Stop was not blocked, so this one ends a new turn that had no prompt.
            began = min(self._thread.first_work(earlier, earlier + SLACK), stop.ts)
            ended = turn._replace(ending=turn.ending or _ending(earlier, "completed", True))
            turn = self._begin(ended, began)
        loop = turn.loop.stopped(stop, self._thread, turn.started_at)
        turn = turn._replace(loop=loop, shells=stop.shells)
        if turn.ending and turn.ending.final:
            return turn
        # A fast hook's block can be in the transcript with an earlier time than the Stop event's.
        if loop.by_lines.blocks > loop.by_hooks.blocks and loop.in_attempt(stop.ts, self._thread):
            return turn
        turn = turn._replace(loop=loop._replace(verdict=None))
        if loop.writes_summaries:
            return turn._replace(ending=None)
        ending = Ending(stop.ts, "completed", False, responses_until=stop.ts + SLACK)
        return turn._replace(ending=ending)

    def _blocked_or_summarised(
        self, turn: TurnState, signal: s.StopBlocked | s.StopSummary
    ) -> TurnState:
        summary = signal if isinstance(signal, s.StopSummary) else None
        counted = turn.loop.awaits_summary(signal.ts, self._thread)
        if isinstance(signal, s.StopBlocked) and signal.late and not counted:
            # A background hook of another event can report in the middle of a turn.
            if not self._has_stopped(turn, signal.ts):
                return turn
            turn = turn._replace(ending=None, loop=turn.loop._replace(verdict=None))
        elif turn.ending and turn.ending.before_summary:
            turn = turn._replace(ending=None)
        # A summary can omit a block that the line before it reported, as it does for `/goal`.
        blocked = not summary or summary.reasons or counted
        if blocked:
            turn = turn._replace(loop=turn.loop.blocked(signal, self._thread, turn.started_at))
        if turn.loop.verdict == "broken" or (summary and summary.halted):
            return _with_verdict(turn, signal.ts, "broken", final=bool(summary and summary.halted))
        if not blocked:
            return _with_verdict(turn, signal.ts, "passed", final=True)
        if turn.loop.is_over_cap:
            return _with_verdict(turn, signal.ts, "capped", final=False)
        return turn if turn.ending and turn.ending.final else turn._replace(ending=None)

    def _has_stopped(self, turn: TurnState, ts: datetime) -> bool:
        """Whether the agent has tried to stop, and done no work since."""
        stop_at = turn.loop.last_stop_at
        quiet = stop_at and self._thread.first_work(stop_at, stop_at + SLACK) > ts
        return bool(turn.ending or quiet or self._has_replied(turn, ts))

    def _ended(self, turn: TurnState | None, signal: s.TurnEnded) -> TurnState | None:
        over = turn is None or bool(turn.ending and turn.ending.final)
        if signal.cause == "blocked":
            if turn is None or turn.ending:
                turn = self._begin(turn, signal.ts)
            elif self._thread.first_work(turn.started_at, turn.started_at) < signal.ts:
                return turn._replace(queued=turn.queued[:-1])
            return turn._replace(ending=_ending(signal.ts, "blocked", True, signal.error))
        if signal.cause == "failure" and turn is None:
            turn, over = self._begin(None, signal.ts), False
        if turn is None:
            return None
        if signal.cause == "capped":
            turn = turn._replace(loop=turn.loop._replace(proven_cap=signal.cap))
            return _with_verdict(turn, signal.ts, "capped", final=True)
        if signal.cause == "failure" and (signal.from_hook or not over):
            return _cut_short(turn, _ending(signal.ts, "failed", signal.from_hook, signal.error))
        if over:
            return turn
        match signal.cause:
            case "halted":
                return _with_verdict(turn, signal.ts, "broken", final=False)
            case "idle":
                return self._went_idle(turn, signal.ts)
            case "finished":
                ending = turn.ending or _ending(signal.ts, "completed", True)
                return turn._replace(ending=ending._replace(final=True))
            case "interrupt" | "refusal" if not _is_for_previous(turn, signal):
                return _cut_short(turn, _ending(signal.ts, "interrupted", True, signal.error))
        return turn

    def _went_idle(self, turn: TurnState, ts: datetime) -> TurnState:
        if turn.ending:
            return self._closed(turn, ts)
        # An agent that is launched with a prompt still reports `idle` once. Ignore that.
        early = ts < turn.started_at + SLACK and not turn.loop.last_stop_at
        if early and not self._was_busy_with(turn, ts):
            return turn
        # Keep the ending provisional: its cause, such as an API error, may arrive just after it.
        ending = self._closed(turn, ts, ts).ending
        verdict = turn.loop.verdict or (_loop_outcome(ending) if ending else None)
        return turn._replace(
            ending=ending and ending._replace(final=False), loop=turn.loop._replace(verdict=verdict)
        )

    def _was_busy_with(self, turn: TurnState, until: datetime) -> bool:
        status = self._threads.lifecycle.statuses.last_before(until)
        since = self._thread.last_activity(turn.started_at)
        return bool(status and status.status == "busy" and status.ts > since)

    def _with_implied_ending(self, turn: TurnState) -> TurnState:
        thread = self._thread
        if turn.ending and turn.ending.final:
            return turn
        if thread.agent_id is not None:
            cutoff = self._threads.cutoff(thread, max(turn.started_at, thread.last_activity()))
            if cutoff:
                return self._closed(turn, MAX_TIME, cutoff.ts)
            # The agent's internal subagents fire no hooks, so their last reply is their end.
            quiet = not turn.by_hook and self._has_replied(turn, MAX_TIME)
            return self._closed(turn, MAX_TIME) if quiet or self._is_unlisted(turn) else turn
        if not self._threads.lifecycle.running:
            return self._after_exit(turn, MAX_TIME)
        call = thread.calls.last_before(MAX_TIME)
        refused = call and call.line_end and call.line_end.ends_turn
        if call and refused and not turn.ending and call.started_at >= turn.started_at:
            ts = max(call.known_end, call.started_at)
            if thread.responses.next_time(ts) == MAX_TIME and not turn.loop.last_stop_at:
                return turn._replace(ending=_ending(ts, "interrupted", True))
        return turn

    def _is_unlisted(self, turn: TurnState) -> bool:
        """Whether a later Stop of the main thread left this subagent out of its running tasks.

        Teammates and a workflow's agents are never listed, so those must also have tried to stop.
        """
        return any(
            isinstance(stop, s.StopAttempted)
            and stop.background is not None
            and self._thread.agent_id not in stop.background
            and (turn.ending or not stop.hides_agents)
            for stop in self._threads.main.endings.after(self._thread.last_activity())
        )

    def _loop_id(self, number: int) -> str:
        return f"{self._session_id}:{self._thread.agent_id or 'main'}:{number}"

    def _publish(self, turn: TurnState, until: datetime) -> None:
        thread, ending, loop_id = self._thread, turn.ending, self._loop_id(turn.number)
        self.failed_loops.pop(loop_id, None)
        if turn.loop.best_count.blocks:
            outcome = turn.loop.verdict or (_loop_outcome(ending) if ending else "running")
            ended_at = ending.ts if ending else None
            loop = turn.loop.row(self._session_id, loop_id, thread, outcome, ended_at, until)
            self._rows.put(loop_id, loop)
            self.running_loop = loop if outcome == "running" else None
            if outcome in ("capped", "broken"):
                self.failed_loops[loop_id] = loop
        else:
            self._rows.drop(StopLoop, loop_id)
        if thread.agent_id is None:
            row = Turn(
                session_id=self._session_id,
                id=str(turn.number),
                prompt=turn.prompt,
                started_at=turn.started_at,
                ended_at=max(ending.ts, turn.started_at) if ending else None,
                outcome=ending.outcome if ending else "running",
                error=ending.error if ending else None,
                cost_usd=thread.spending.between(turn.started_at, until).usd,
                background_shells=turn.shells if ending else 0,
            )
            self._rows.put(row.id, row)


def _is_for_previous(turn: TurnState, interrupt: s.TurnEnded) -> bool:
    """Esc starts the queued prompts' turn at once, often before its own Interrupt event fires."""
    previous = turn.previous
    if not (interrupt.from_hook and turn.written_at and previous):
        return False
    return previous.outcome == "interrupted" and interrupt.ts < previous.ts + SLACK


def _cut_short(turn: TurnState, ending: Ending) -> TurnState:
    """End the turn early, and undo a `passed` that was guessed from an `idle` just before."""
    guessed = turn.loop.verdict == "passed" and not (turn.ending and turn.ending.final)
    loop = turn.loop._replace(verdict=None) if guessed else turn.loop
    return turn._replace(ending=ending, loop=loop)


def _with_verdict(turn: TurnState, ts: datetime, verdict: LoopOutcome, final: bool) -> TurnState:
    ending = turn.ending
    if not (ending and (ending.final or ending.outcome == "completed")):
        ending = _ending(ts, "completed", final)
    ending = ending._replace(final=final or ending.final, responses_until=ts)
    return turn._replace(ending=ending, loop=turn.loop._replace(verdict=verdict))


def _loop_outcome(ending: Ending) -> LoopOutcome:
    """A loop stays `running` after a provisional ending, since a hook may still block that Stop."""
    if ending.outcome != "completed":
        return "interrupted"
    return "passed" if ending.final else "running"
