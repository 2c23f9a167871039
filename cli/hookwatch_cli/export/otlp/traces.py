"""Arrange a session's rows into a tree per finished turn."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from hookwatch.rows import HookRun, Session, Turn
from hookwatch_cli.export.otlp import spans
from hookwatch_cli.export.otlp.history import SessionRows
from hookwatch_cli.export.otlp.spans import Span, span_id

# These hooks run between turns, perhaps days after the last one.
BETWEEN_TURNS = {
    *("SessionStart", "SessionEnd", "Setup", "ConfigChange", "FileChanged", "InstructionsLoaded"),
    *("Notification", "PreModelSwitch", "PostModelSwitch"),
}
AT_PROMPT = {"UserPromptSubmit", "UserPromptExpansion"}


@dataclass(slots=True)
class Trace:
    id: bytes
    session: Session
    started_at: datetime
    spans: list[Span]


def traces(rows: SessionRows) -> Iterator[Trace]:
    """Work that outlives its turn, such as a background agent, is left out until it ends."""
    tree = _Tree(rows)
    replies = {
        tree.turn_at(message.ts): message.text
        for message in rows.messages
        if message.role == "assistant" and message.agent_id is None
    }
    for turn in rows.turns:
        if turn.outcome != "running":
            found = [spans.turn_span(turn, rows.session, replies.get(span_id(turn)))]
            for span in found:
                found += tree.children.pop(span.id, ())
            yield Trace(spans.trace_id(turn), rows.session, turn.started_at, found)


class _Tree:
    def __init__(self, rows: SessionRows) -> None:
        self.children: dict[bytes | None, list[Span]] = defaultdict(list)
        self._turns: list[Turn] = sorted(rows.turns, key=lambda turn: turn.started_at)
        self._starts = [turn.started_at for turn in self._turns]
        self._agents = {agent.agent_id: span_id(agent) for agent in rows.agents}
        self._calls = {call.tool_use_id: span_id(call) for call in rows.tool_calls}
        pending = {wait.tool_use_id for wait in rows.permissions if wait.outcome == "pending"}

        for agent in rows.agents:
            if agent.ended_at or rows.session.state == "ended":
                self._add(spans.agent_span(agent), agent.started_at, None, agent.parent_tool_use_id)
        for call in rows.tool_calls:
            if call.outcome != "running" and call.tool_use_id not in pending:
                self._add(spans.tool_span(call), call.started_at, call.agent_id)
        for wait in rows.permissions:
            if wait.outcome != "pending":
                span = spans.permission_span(wait)
                self._add(span, wait.asked_at, wait.agent_id, wait.tool_use_id)
        for loop in rows.stop_loops:
            if loop.outcome != "running":
                self._add(spans.loop_span(loop), loop.started_at, loop.agent_id)
        for run in rows.hook_runs:
            if run.event not in BETWEEN_TURNS:
                self._add(spans.hook_span(run), self._hook_time(run), run.agent_id, run.tool_use_id)
        for usage in rows.usage:
            # Unlisted usage is known only as a total, when the session exits.
            if usage.source != "unlisted":
                self._add(spans.response_span(usage), usage.ts, usage.agent_id)

    def turn_at(self, time: datetime) -> bytes | None:
        begun = bisect_right(self._starts, time)
        return span_id(self._turns[begun - 1]) if begun else None

    def _add(
        self, span: Span, time: datetime, agent_id: str | None, tool_use_id: str | None = None
    ) -> None:
        parent = (
            self._calls.get(tool_use_id or "")
            or self._agents.get(agent_id or "")
            or self.turn_at(time)
        )
        span.parent = parent or b""
        self.children[parent].append(span)

    def _hook_time(self, run: HookRun) -> datetime:
        """A prompt's hooks may be recorded just before its turn starts: use the nearest turn."""
        if run.event in AT_PROMPT and self._starts:
            begun = bisect_right(self._starts, run.ts)
            around = self._starts[max(0, begun - 1) : begun + 1]
            return min(around, key=lambda start: abs(start - run.ts))
        return run.ts
