"""A thread's turns, by a fold over its marks. A subagent's turns give rows only for their loops.

The state after each mark is kept, so a signal costs a step for each mark later than itself.
"""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from hookwatch.rows import LoopOutcome, StopLoop, Turn, TurnOutcome
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.stop_loops import Loop
from hookwatch_daemon.model.threads import Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK


class Ending(NamedTuple):
    ts: datetime
    outcome: TurnOutcome
    # Work after a firm ending is a new turn. After any other, the same turn goes on.
    firm: bool
    error: str | None = None
    # Work up to these times trails the ending, and is no sign of going on.
    calls_until: datetime = MIN_TIME
    responses_until: datetime = MIN_TIME
    # Only for want of a Stop's summary, so one that comes after all undoes it.
    unjudged: bool = False


class TurnState(NamedTuple):
    number: int
    started_at: datetime
    prompt: str | None = None
    # Several, if queued prompts were sent together.
    prompt_ids: tuple[str, ...] = ()
    by_hook: bool = False
    written_at: datetime | None = None
    queued: tuple[str | None, ...] = ()
    previous: Ending | None = None
    ending: Ending | None = None
    loop: Loop = Loop()


def _ending(ts: datetime, outcome: TurnOutcome, firm: bool, error: str | None = None) -> Ending:
    trail = ts + SLACK if outcome == "interrupted" and firm else ts
    return Ending(ts, outcome, firm, error, trail, trail)


class Turns:
    def __init__(self, session_id: str, threads: Threads, thread: Thread, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._thread = thread
        self._rows = rows
        self._states: list[TurnState | None] = []
        self.latest: TurnState | None = None
        self.running_loop: StopLoop | None = None
        # True if the thread's own marks have ended it, so that no other thread's can.
        self.is_settled = False

    def refresh(self, since: datetime) -> None:
        marks = self._thread.marks
        del self._states[marks.before(since) :]
        turn = self._states[-1] if self._states else None
        for mark in marks.items[len(self._states) :]:
            turn = self._step(self._wake(turn, mark.ts), mark)
            self._states.append(turn)
        turn = self._wake(turn, MAX_TIME)
        self.running_loop = None
        self.is_settled = bool(turn and turn.ending and turn.ending.firm)
        if turn:
            turn = self._as_of_now(turn)
            self._publish(turn, MAX_TIME)
        for number in range(turn.number if turn else 0, self.latest.number if self.latest else 0):
            self._rows.drop(StopLoop, self._loop_id(number + 1))
            if self._thread.agent_id is None:
                self._rows.drop(Turn, str(number + 1))
        self.latest = turn

    def _wake(self, turn: TurnState | None, until: datetime) -> TurnState | None:
        """Calls or responses with no turn running: the last one goes on, or a new one began."""
        if turn is None:
            first = self._thread.first_work(MIN_TIME, MIN_TIME)
            return self._begin(None, first) if first < until else None
        if ending := turn.ending:
            first = self._thread.first_work(
                max(ending.calls_until, ending.ts), max(ending.responses_until, ending.ts)
            )
            if first < until and ending.firm:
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
        """End for good a turn that may have no ending of its own."""
        if turn.ending:
            return turn._replace(ending=turn.ending._replace(firm=True))
        last_sign = max(turn.started_at, self._thread.last_sign(until))
        if self._has_replied(turn, until):
            return turn._replace(ending=_ending(last_sign, "completed", True))
        return turn._replace(ending=_ending(at or last_sign, "interrupted", True))

    def _has_replied(self, turn: TurnState, until: datetime) -> bool:
        reply = self._thread.responses.last_before(until)
        return bool(
            reply
            and reply.final
            and reply.ts >= max(turn.started_at, turn.loop.written.last_at)
            and self._thread.calls.next_time(reply.ts) >= until
        )

    def _step(self, turn: TurnState | None, mark: s.Signal) -> TurnState | None:
        if isinstance(mark, s.Prompted):
            return self._prompted(turn, mark)
        if isinstance(mark, s.Stopped):
            return self._stopped(turn or self._begin(None, mark.ts), mark)
        if isinstance(mark, s.Blocked | s.StopJudged):
            return self._judged(turn or self._begin(None, mark.ts), mark)
        if isinstance(mark, s.TurnEnded):
            return self._ended(turn, mark)
        if turn is None:
            return None
        if isinstance(mark, s.LoopBroken):
            return _with_verdict(turn, mark.ts, "broken", firm=False)
        if isinstance(mark, s.StatusChanged):
            return self._fell_idle(turn, mark.ts)
        if isinstance(mark, s.AgentReturned) and mark.completed and not turn.ending:
            # No line tells of the cap in a subagent, but nothing else ends one that is blocked.
            turn = self._overridden(turn, mark.ts)
        if isinstance(mark, s.AgentReturned):
            return self._closed(turn, mark.ts, mark.ts)._replace(queued=())
        if isinstance(mark, s.SessionStarted):
            return self._left_behind(turn, mark.ts)
        assert isinstance(mark, s.SessionEnded | s.ProcessExited | s.Replaced)
        began = max(turn.started_at, self._thread.last_sign(mark.ts))
        if self._threads.lifecycle.cuts_off(mark, began):
            return self._left_behind(turn, mark.ts, mark.ts)
        return turn

    def _left_behind(
        self, turn: TurnState, until: datetime, at: datetime | None = None
    ) -> TurnState:
        """The process is gone. Where every Stop gets a summary, a reply alone passed no hook."""
        if turn.loop.summarised and not turn.ending:
            last_sign = max(turn.started_at, self._thread.last_sign(until))
            ending = _ending(at or last_sign, "interrupted", True)
            turn = turn._replace(ending=ending._replace(unjudged=True))
        return self._closed(turn, until, at)._replace(queued=())

    def _overridden(self, turn: TurnState, ts: datetime) -> TurnState:
        loop = turn.loop
        if not loop.in_attempt(ts, self._thread) or loop.written.in_a_row < 2:
            return turn
        turn = turn._replace(loop=loop._replace(proven_cap=loop.written.in_a_row - 1))
        return _with_verdict(turn, loop.written.last_at, "capped", firm=True)

    def _prompted(self, turn: TurnState | None, mark: s.Prompted) -> TurnState:
        ids = (mark.prompt_id,) if mark.prompt_id else ()
        written_at = None if mark.hook else mark.ts
        if turn and self._is_twin(turn, mark):
            # The hook has the words as they were typed.
            prompt = (mark.text or turn.prompt) if mark.hook else (turn.prompt or mark.text)
            return turn._replace(
                prompt=prompt,
                prompt_ids=ids or turn.prompt_ids,
                by_hook=True,
                written_at=turn.written_at or written_at,
            )
        if turn and not turn.ending:
            # A prompt typed while the agent works fires at once, under the running turn's id.
            if mark.hook and mark.prompt_id in turn.prompt_ids:
                return turn._replace(queued=(*turn.queued, mark.text))
            if self._is_sent_along(turn, mark):
                return turn._replace(prompt_ids=(*turn.prompt_ids, *ids))
        # A queued prompt's hook has fired already, so the next one is another prompt's.
        by_hook = mark.hook or bool(turn and mark.text in turn.queued)
        return self._begin(turn, mark.ts)._replace(
            prompt=mark.text, prompt_ids=ids, by_hook=by_hook, written_at=written_at
        )

    def _is_sent_along(self, turn: TurnState, mark: s.Prompted) -> bool:
        """The client sends its whole queue in one request, and writes a line for each prompt."""
        first = turn.written_at
        if mark.hook or first is None or mark.ts >= first + SLACK:
            return False
        return self._thread.first_work(first, first) > mark.ts

    def _is_twin(self, turn: TurnState, mark: s.Prompted) -> bool:
        """Whether a hook and a line tell of the same prompt."""
        if (turn.by_hook, bool(turn.written_at)) != (not mark.hook, mark.hook):
            return False
        if mark.prompt_id in turn.prompt_ids:
            return True
        # One typed while the Stop hooks ran has the earlier turn's id, but the same words.
        if turn.prompt_ids and mark.prompt_id and turn.prompt != mark.text:
            return False
        idle = self._thread.first_work(turn.started_at, turn.started_at) >= mark.ts
        prompt = mark.ts < turn.started_at + SLACK
        return not turn.ending and not turn.loop.last_stop_at and (idle or prompt)

    def _stopped(self, turn: TurnState, stop: s.Stopped) -> TurnState:
        earlier = turn.loop.last_stop_at
        if earlier and not stop.after_block and turn.loop.written.last_at < earlier - SLACK:
            # The Stop before was not blocked, so a turn has begun that no prompt announced.
            began = min(self._thread.first_work(earlier, earlier + SLACK), stop.ts)
            ended = turn._replace(ending=turn.ending or _ending(earlier, "completed", True))
            turn = self._begin(ended, began)
        loop = turn.loop.stopped(stop, self._thread, turn.started_at)
        turn = turn._replace(loop=loop)
        if turn.ending and turn.ending.firm:
            return turn
        # A quick hook's block can be written before the shim has read its clock.
        if loop.written.blocks > loop.hooked.blocks and loop.in_attempt(stop.ts, self._thread):
            return turn
        turn = turn._replace(loop=loop._replace(verdict=None))
        if loop.summarised:
            return turn._replace(ending=None)
        ending = Ending(stop.ts, "completed", False, responses_until=stop.ts + SLACK)
        return turn._replace(ending=ending)

    def _judged(self, turn: TurnState, mark: s.Blocked | s.StopJudged) -> TurnState:
        summary = mark if isinstance(mark, s.StopJudged) else None
        if turn.ending and turn.ending.unjudged:
            turn = turn._replace(ending=None)
        if not summary or summary.reasons:
            turn = turn._replace(loop=turn.loop.blocked(mark, self._thread, turn.started_at))
        if turn.loop.verdict == "broken" or (summary and summary.halted):
            return _with_verdict(turn, mark.ts, "broken", firm=bool(summary and summary.halted))
        if summary and not summary.reasons:
            return _with_verdict(turn, mark.ts, "passed", firm=True)
        if turn.loop.is_over_cap:
            return _with_verdict(turn, mark.ts, "capped", firm=False)
        return turn if turn.ending and turn.ending.firm else turn._replace(ending=None)

    def _ended(self, turn: TurnState | None, mark: s.TurnEnded) -> TurnState | None:
        over = turn is None or bool(turn.ending and turn.ending.firm)
        if mark.cause == "blocked":
            if turn is None or turn.ending:
                turn = self._begin(turn, mark.ts)
            elif self._thread.first_work(turn.started_at, turn.started_at) < mark.ts:
                return turn._replace(queued=turn.queued[:-1])
            return turn._replace(ending=_ending(mark.ts, "blocked", True, mark.error))
        if mark.cause == "failure" and turn is None:
            turn, over = self._begin(None, mark.ts), False
        if turn is None:
            return None
        if mark.cause == "capped":
            turn = turn._replace(loop=turn.loop._replace(proven_cap=mark.cap))
            return _with_verdict(turn, mark.ts, "capped", firm=True)
        if mark.cause == "failure" and (mark.hook or not over):
            return _cut_short(turn, _ending(mark.ts, "failed", mark.hook, mark.error))
        if over:
            return turn
        match mark.cause:
            case "halted":
                return _with_verdict(turn, mark.ts, "broken", firm=False)
            case "idle":
                return self._fell_idle(turn, mark.ts)
            case "finished":
                ending = turn.ending or _ending(mark.ts, "completed", True)
                return turn._replace(ending=ending._replace(firm=True))
            case "interrupt" | "refusal" if not _is_for_previous(turn, mark):
                return _cut_short(turn, _ending(mark.ts, "interrupted", True, mark.error))
        return turn

    def _fell_idle(self, turn: TurnState, ts: datetime) -> TurnState:
        if turn.ending:
            return self._closed(turn, ts)
        # A client that is given a prompt at launch still reports idle once.
        early = ts < turn.started_at + SLACK and not turn.loop.last_stop_at
        if early and not self._was_busy_with(turn, ts):
            return turn
        # What explains the ending may come a moment later.
        ending = self._closed(turn, ts, ts).ending
        verdict = turn.loop.verdict or (_loop_outcome(ending) if ending else None)
        return turn._replace(
            ending=ending and ending._replace(firm=False), loop=turn.loop._replace(verdict=verdict)
        )

    def _was_busy_with(self, turn: TurnState, until: datetime) -> bool:
        status = self._threads.lifecycle.statuses.last_before(until)
        since = self._thread.last_sign(turn.started_at)
        return bool(status and status.status == "busy" and status.ts > since)

    def _as_of_now(self, turn: TurnState) -> TurnState:
        thread = self._thread
        if turn.ending and turn.ending.firm:
            return turn
        if thread.agent_id is not None:
            cut = self._threads.cut(thread, max(turn.started_at, thread.last_sign()))
            if cut:
                return self._closed(turn, MAX_TIME, cut.ts)
            # The client's own helpers fire no hook when they finish.
            quiet = not turn.by_hook and self._has_replied(turn, MAX_TIME)
            return self._closed(turn, MAX_TIME) if quiet or self._is_unlisted() else turn
        if not self._threads.lifecycle.running:
            return self._left_behind(turn, MAX_TIME)
        call = thread.calls.last_before(MAX_TIME)
        refused = call and call.line_end and call.line_end.ends_turn
        if call and refused and not turn.ending and call.started_at >= turn.started_at:
            ts = max(call.known_end, call.started_at)
            if thread.responses.next_time(ts) == MAX_TIME and not turn.loop.last_stop_at:
                return turn._replace(ending=_ending(ts, "interrupted", True))
        return turn

    def _is_unlisted(self) -> bool:
        """Each Stop lists the subagents that are still at work."""
        return any(
            isinstance(stop, s.Stopped)
            and stop.background is not None
            and self._thread.agent_id not in stop.background
            for stop in self._threads.main.endings.after(self._thread.last_sign())
        )

    def _loop_id(self, number: int) -> str:
        return f"{self._session_id}:{self._thread.agent_id or 'main'}:{number}"

    def _publish(self, turn: TurnState, until: datetime) -> None:
        thread, ending, loop_id = self._thread, turn.ending, self._loop_id(turn.number)
        if turn.loop.tally.blocks:
            outcome = turn.loop.verdict or (_loop_outcome(ending) if ending else "running")
            ended_at = ending.ts if ending else None
            loop = turn.loop.row(self._session_id, loop_id, thread, outcome, ended_at, until)
            self._rows.put(loop_id, loop)
            self.running_loop = loop if outcome == "running" else None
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
            )
            self._rows.put(row.id, row)


def _is_for_previous(turn: TurnState, interrupt: s.TurnEnded) -> bool:
    """Esc sends the queued prompts at once, and their lines can be older than its hook event."""
    previous = turn.previous
    if not (interrupt.hook and turn.written_at and previous):
        return False
    return previous.outcome == "interrupted" and interrupt.ts < previous.ts + SLACK


def _cut_short(turn: TurnState, ending: Ending) -> TurnState:
    """The status file can say idle just before the cause is told, which looks like a pass."""
    guessed = turn.loop.verdict == "passed" and not (turn.ending and turn.ending.firm)
    loop = turn.loop._replace(verdict=None) if guessed else turn.loop
    return turn._replace(ending=ending, loop=loop)


def _with_verdict(turn: TurnState, ts: datetime, verdict: LoopOutcome, firm: bool) -> TurnState:
    ending = turn.ending
    if not (ending and (ending.firm or ending.outcome == "completed")):
        ending = _ending(ts, "completed", firm)
    ending = ending._replace(firm=firm or ending.firm, responses_until=ts)
    return turn._replace(ending=ending, loop=turn.loop._replace(verdict=verdict))


def _loop_outcome(ending: Ending) -> LoopOutcome:
    """After a Stop alone, another hook may be blocking it at this very moment."""
    if ending.outcome != "completed":
        return "interrupted"
    return "passed" if ending.firm else "running"
