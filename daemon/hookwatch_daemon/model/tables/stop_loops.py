"""The `stop_loops` table: the blocked attempts to stop within one turn.

Hook events and the transcript both report the blocks, and either can lag or be missing. So the
blocks are counted once from each, and the higher count is used.
"""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from hookwatch.rows import LoopOutcome, StopLoop
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.threads import Thread
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME

_KEPT_REASONS = 20
# A round is the work between two blocks. A call is a repeat if one of this many rounds had it.
_REMEMBERED_ROUNDS = 8


class BlockCount(NamedTuple):
    blocks: int = 0
    first_at: datetime = MAX_TIME
    last_at: datetime = MIN_TIME
    # Blocks since the last tool call.
    in_a_row: int = 0
    ran_tools: bool = False
    # The fingerprints of each recent round's calls, and whether the last round had a new one.
    rounds: tuple[frozenset[int], ...] = ()
    progressed: bool = True
    stuck: bool = False

    def block(self, ts: datetime, thread: Thread, turn_start: datetime) -> BlockCount:
        calls = thread.calls.between(self.last_at if self.blocks else turn_start, ts)
        work = frozenset(call.fingerprint() for call in calls[-200:])
        progressed = not self.blocks or bool(work.difference(*self.rounds))
        repeated = self.blocks >= 2 and (not self.progressed or work == self.rounds[-1])
        return BlockCount(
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
    by_hooks: BlockCount = BlockCount()
    by_lines: BlockCount = BlockCount()
    last_stop_at: datetime | None = None
    # The latest blocked Stop in the transcript: its time, whether its summary line has arrived,
    # and the hooks that blocked it.
    attempt_at: datetime | None = None
    has_summary: bool = False
    blockers: tuple[str, ...] = ()
    earlier_blockers: tuple[str, ...] = ()
    # Once one Stop has had a summary, the next isn't taken as passed until its summary arrives.
    writes_summaries: bool = False
    reasons: tuple[str, ...] = ()
    # The cap by the latest hook event and by the latest line, and the one that was enforced.
    hook_cap: int | None = None
    line_cap: int | None = None
    proven_cap: int | None = None
    verdict: LoopOutcome | None = None

    @property
    def best_count(self) -> BlockCount:
        return self.by_lines if self.by_lines.blocks >= self.by_hooks.blocks else self.by_hooks

    @property
    def cap(self) -> int | None:
        if self.proven_cap is not None:
            return self.proven_cap
        cap = self.hook_cap if self.last_stop_at else self.line_cap
        if self.attempt_at and self.line_cap is None:
            return None
        # More blocks than the cap allows show that it was changed, to a value that is unknown.
        return None if cap and self.best_count.in_a_row > cap + 1 else cap

    @property
    def is_over_cap(self) -> bool:
        return self.cap is not None and self.by_lines.in_a_row > self.cap

    def stopped(self, stop: s.StopAttempted, thread: Thread, turn_start: datetime) -> Loop:
        by_hooks = self.by_hooks
        if stop.after_block:
            by_hooks = by_hooks.block(self.last_stop_at or stop.ts, thread, turn_start)
        return self._replace(by_hooks=by_hooks, last_stop_at=stop.ts, hook_cap=stop.cap)

    def in_attempt(self, ts: datetime, thread: Thread) -> bool:
        """Whether `ts` belongs to the latest blocked Stop: no call or response came in between."""
        began = self.attempt_at
        return began is not None and thread.first_work(began, began) >= ts

    def awaits_summary(self, ts: datetime, thread: Thread) -> bool:
        """Whether a summary at `ts` is that of a Stop which is already known to be blocked."""
        return not self.has_summary and self.in_attempt(ts, thread)

    def blocked(
        self, signal: s.StopBlocked | s.StopSummary, thread: Thread, turn_start: datetime
    ) -> Loop:
        loop = self
        if not self.awaits_summary(signal.ts, thread):
            loop = self._replace(
                by_lines=self.by_lines.block(signal.ts, thread, turn_start),
                attempt_at=signal.ts,
                earlier_blockers=self.hooks,
                blockers=(),
            )
        if isinstance(signal, s.StopSummary):
            # Prefer the summary's names for the hooks, which are the ones that the user sees.
            blockers, reasons = tuple(signal.commands) or loop.blockers, signal.reasons
        else:
            blockers, reasons = (*loop.blockers, *filter(None, [signal.command])), [signal.reason]
        latest_last = reversed(dict.fromkeys(reversed((*loop.reasons, *filter(None, reasons)))))
        return loop._replace(
            has_summary=isinstance(signal, s.StopSummary),
            writes_summaries=self.writes_summaries or isinstance(signal, s.StopSummary),
            blockers=blockers,
            reasons=tuple(latest_last)[-_KEPT_REASONS:],
            line_cap=signal.cap,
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
        count = self.best_count
        worked_since = thread.calls.next_time(count.last_at) < until
        spend = thread.spending.between(count.first_at, until)
        metered = thread.spending.between(end=until).priced and not spend.unpriced
        return StopLoop(
            session_id=session_id,
            id=id,
            agent_id=thread.agent_id,
            started_at=count.first_at,
            last_block_at=count.last_at,
            ended_at=None if outcome == "running" else max(ended_at or MIN_TIME, count.last_at),
            blocks=count.blocks,
            blocks_toward_cap=0 if worked_since else count.in_a_row,
            cap=self.cap,
            escapes_cap=count.ran_tools and outcome != "capped",
            hooks=list(self.hooks),
            reasons=list(self.reasons),
            last_reason=self.reasons[-1] if self.reasons else None,
            tool_calls=max(0, thread.calls.before(until) - thread.calls.until(count.first_at)),
            cost_usd=spend.picodollars / 1e12 if metered else None,
            stuck=count.stuck,
            outcome=outcome,
        )
