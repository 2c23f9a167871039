"""The blocked attempts to stop within one turn.

Hooks and transcripts each tell of the same blocks, and either can lag or be missing. So each gives
a tally of its own, and the one that has seen more counts.
"""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from hookwatch.rows import LoopOutcome, StopLoop
from hookwatch_daemon.adapters.claude.values import DEFAULT_STOP_CAP
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.threads import Thread
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME

_KEPT_REASONS = 20
# How many rounds back a call is still recognised as the same one again.
_REMEMBERED_ROUNDS = 8


class Tally(NamedTuple):
    blocks: int = 0
    first_at: datetime = MAX_TIME
    last_at: datetime = MIN_TIME
    # Blocks since the last tool call.
    in_a_row: int = 0
    ran_tools: bool = False
    # The calls before each of the latest blocks, and whether those before the last were new.
    rounds: tuple[frozenset[int], ...] = ()
    progressed: bool = True
    stuck: bool = False

    def block(self, ts: datetime, thread: Thread, turn_start: datetime) -> Tally:
        calls = thread.calls.between(self.last_at if self.blocks else turn_start, ts)
        work = frozenset(call.fingerprint() for call in calls[-200:])
        progressed = not self.blocks or bool(work.difference(*self.rounds))
        repeated = self.blocks >= 2 and (not self.progressed or work == self.rounds[-1])
        return Tally(
            self.blocks + 1,
            min(self.first_at, ts),
            ts,
            1 if calls else self.in_a_row + 1,
            self.ran_tools or bool(self.blocks and calls),
            (*self.rounds[-_REMEMBERED_ROUNDS:], work),
            progressed,
            repeated and not progressed,
        )


class Loop(NamedTuple):
    hooked: Tally = Tally()
    written: Tally = Tally()
    last_stop_at: datetime | None = None
    # The transcript's latest attempt: when, whether its summary has come, and who blocked it.
    attempt_at: datetime | None = None
    judged: bool = False
    blockers: tuple[str, ...] = ()
    earlier_blockers: tuple[str, ...] = ()
    # Whether this client writes summaries, so that the next one can be waited for.
    summarised: bool = False
    reasons: tuple[str, ...] = ()
    hook_cap: int | None = DEFAULT_STOP_CAP
    line_cap: int | None = DEFAULT_STOP_CAP
    proven_cap: int | None = None
    verdict: LoopOutcome | None = None

    @property
    def tally(self) -> Tally:
        return self.written if self.written.blocks >= self.hooked.blocks else self.hooked

    @property
    def cap(self) -> int | None:
        if self.proven_cap is not None:
            return self.proven_cap
        cap = self.line_cap and self.hook_cap
        # Only a client with another cap gets this far.
        return None if cap and self.tally.in_a_row > cap + 1 else cap

    @property
    def is_over_cap(self) -> bool:
        return self.cap is not None and self.written.in_a_row > self.cap

    def stopped(self, stop: s.Stopped, thread: Thread, turn_start: datetime) -> Loop:
        hooked = self.hooked
        if stop.after_block:
            hooked = hooked.block(self.last_stop_at or stop.ts, thread, turn_start)
        return self._replace(hooked=hooked, last_stop_at=stop.ts, hook_cap=stop.cap)

    def in_attempt(self, ts: datetime, thread: Thread) -> bool:
        """Whether the model has done nothing since the transcript's latest block."""
        began = self.attempt_at
        return began is not None and thread.first_work(began, began) >= ts

    def blocked(self, mark: s.Blocked | s.StopJudged, thread: Thread, turn_start: datetime) -> Loop:
        loop = self
        if self.judged or not self.in_attempt(mark.ts, thread):
            loop = self._replace(
                written=self.written.block(mark.ts, thread, turn_start),
                attempt_at=mark.ts,
                earlier_blockers=self.hooks,
                blockers=(),
            )
        if isinstance(mark, s.StopJudged):
            # The summary's names are the ones that the person sees, status messages included.
            blockers, reasons = tuple(mark.commands) or loop.blockers, mark.reasons
        else:
            blockers, reasons = (*loop.blockers, *filter(None, [mark.command])), [mark.reason]
        latest_last = reversed(dict.fromkeys(reversed((*loop.reasons, *filter(None, reasons)))))
        return loop._replace(
            judged=isinstance(mark, s.StopJudged),
            summarised=self.summarised or isinstance(mark, s.StopJudged),
            blockers=blockers,
            reasons=tuple(latest_last)[-_KEPT_REASONS:],
            line_cap=mark.cap,
        )

    @property
    def hooks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.earlier_blockers, *self.blockers)))

    def row(
        self,
        session_id: str,
        id: str,
        thread: Thread,
        outcome: LoopOutcome,
        ended_at: datetime | None,
        until: datetime,
    ) -> StopLoop:
        tally = self.tally
        worked_since = thread.calls.next_time(tally.last_at) < until
        spend = thread.spending.between(tally.first_at, until)
        metered = thread.spending.between(end=until).priced and not spend.unpriced
        return StopLoop(
            session_id=session_id,
            id=id,
            agent_id=thread.agent_id,
            started_at=tally.first_at,
            last_block_at=tally.last_at,
            ended_at=None if outcome == "running" else max(ended_at or MIN_TIME, tally.last_at),
            blocks=tally.blocks,
            blocks_toward_cap=0 if worked_since else tally.in_a_row,
            cap=self.cap,
            escapes_cap=tally.ran_tools and outcome != "capped",
            hooks=list(self.hooks),
            reasons=list(self.reasons),
            last_reason=self.reasons[-1] if self.reasons else None,
            tool_calls=max(0, thread.calls.before(until) - thread.calls.until(tally.first_at)),
            cost_usd=spend.picodollars / 1e12 if metered else None,
            stuck=tally.stuck,
            outcome=outcome,
        )
