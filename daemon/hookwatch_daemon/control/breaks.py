"""End Stop loops at their next Stop: on request, or at a limit from the config."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hookwatch.errors import HookwatchError
from hookwatch.output.text import count, money
from hookwatch.rows import Row, StopLoop
from hookwatch_daemon.control.lookup import live_session_id
from hookwatch_daemon.control.prompts import CONTROL_IS_OFF
from hookwatch_daemon.control.request import StopRequest
from hookwatch_daemon.model import LiveRows
from hookwatch_daemon.services import Services

# The shim waits about 200 ms. If the model needs longer, a limit takes effect one Stop later.
MODEL_WAIT_S = 0.08


@dataclass(slots=True)
class _RunningLoop:
    row: StopLoop
    requested: bool = False
    # True once a later turn has begun, even if the model hasn't processed that yet.
    over: bool = False


class Breaks:
    def __init__(self, services: Services, on_change: Callable[[], None]) -> None:
        self._services = services
        self._on_change = on_change
        # Keyed by session id and loop id. A request to break a loop is dropped with its entry.
        self._loops: dict[tuple[str, str], _RunningLoop] = {}
        # Why each session's latest Stop was broken. A hook with `asyncRewake` still runs on that
        # Stop, so its prompt must be stopped too.
        self._just_broken: dict[str, str] = {}

    def update(self, live: LiveRows, changed: Iterable[Row]) -> None:
        sessions = {session.session_id for session in live.sessions}
        # Live rows list a loop only from its second block. `max_blocks = 1` needs it earlier.
        rows = [loop.row for loop in self._loops.values() if loop.row.blocks < 2]
        rows += (row for row in (*changed, *live.loops) if isinstance(row, StopLoop))
        self._just_broken = {id: why for id, why in self._just_broken.items() if id in sessions}
        before, self._loops = self._loops, {}
        for key, row in {(row.session_id, row.id): row for row in rows}.items():
            if row.outcome == "running" and row.session_id in sessions:
                self._loops[key] = before.get(key) or _RunningLoop(row)
                self._loops[key].row = row

    def breaking(self) -> list[str]:
        due = [loop.row.id for loop in self._loops.values() if self._reason(loop)]
        if due and not self._services.home.control_switch.exists():
            message = "a Stop loop is due to be broken, but hookwatch is only watching"
            self._services.problems.notice("loops", message, CONTROL_IS_OFF)
            return []
        return due

    def request(self, typed_session: str, loop_id: str | None) -> list[str]:
        session_id = live_session_id(typed_session, self._services.live.rows.sessions)
        if not self._services.home.control_switch.exists():
            raise HookwatchError(CONTROL_IS_OFF)
        loops = [
            loop
            for loop in self._loops.values()
            if loop.row.session_id == session_id
            and loop_id in (None, loop.row.id)
            and not loop.over
        ]
        if not loops:
            raise HookwatchError(
                "That loop is over." if loop_id else f"Session {session_id} is not in a Stop loop."
            )
        for loop in loops:
            loop.requested = True
        self._on_change()
        return [loop.row.id for loop in loops]

    async def reason_to_stop(self, stop: StopRequest, recorded: asyncio.Future[None]) -> str | None:
        broken = self._just_broken.pop(stop.session_id, None) if stop.agent_id is None else None
        if stop.rewake:
            return broken
        if not stop.blocked_before:
            for loop in self._of(stop):
                loop.over = True
            return None
        limits = self._services.config.loops
        if (limits.max_blocks or limits.max_cost_usd) and not self._due(stop):
            await asyncio.wait([recorded], timeout=MODEL_WAIT_S)
        if (reason := self._due(stop)) and stop.agent_id is None:
            self._just_broken[stop.session_id] = reason
        return reason

    def _of(self, stop: StopRequest) -> list[_RunningLoop]:
        return [
            loop
            for loop in self._loops.values()
            if (loop.row.session_id, loop.row.agent_id) == (stop.session_id, stop.agent_id)
        ]

    def _due(self, stop: StopRequest) -> str | None:
        return next(filter(None, map(self._reason, self._of(stop))), None)

    def _reason(self, loop: _RunningLoop) -> str | None:
        limits, row = self._services.config.loops, loop.row
        if loop.over:
            return None
        if loop.requested:
            return "hookwatch broke this Stop loop, as the user asked."
        if limits.max_blocks and row.blocks >= limits.max_blocks:
            return (
                f"hookwatch broke this Stop loop after {count(row.blocks, 'block')} "
                f"(loops.max_blocks is {limits.max_blocks})."
            )
        if limits.max_cost_usd and (row.cost_usd or 0) >= limits.max_cost_usd:
            return (
                f"hookwatch broke this Stop loop after it cost {money(row.cost_usd)} "
                f"(loops.max_cost_usd is {limits.max_cost_usd:g})."
            )
        return None
