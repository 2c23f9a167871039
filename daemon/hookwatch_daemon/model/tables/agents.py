"""Subagents."""

from __future__ import annotations

from datetime import datetime

from hookwatch.rows import Agent
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.latest import Latest
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.tool_calls import ToolCalls
from hookwatch_daemon.model.tables.turns import Turns
from hookwatch_daemon.model.threads import Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME


class Agents:
    def __init__(self, session_id: str, threads: Threads, calls: ToolCalls, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._calls = calls
        self._rows = rows
        self._facts: dict[str, Latest] = {}
        self._named_at: dict[str, datetime] = {}
        self._links: dict[str, s.AgentLinked] = {}
        self._started_at: dict[str, datetime] = {}
        # Those that a hook saw start, and whose end one will tell.
        self.working: dict[str, Agent] = {}

    def add_description(self, told: s.AgentDescribed) -> None:
        facts = self._name(told.agent_id, told.ts)
        facts.set("type", told.ts, told.agent_type)
        facts.set("description", told.ts, told.description)
        facts.set("parent", told.ts, told.parent_tool_use_id)

    def add_link(self, link: s.AgentLinked) -> None:
        self._name(link.child, link.ts)
        known = self._links.setdefault(link.child, link)
        if (link.ts, link.id) < (known.ts, known.id):
            self._links[link.child] = link
        self._threads[link.child].background |= link.background

    def _name(self, agent_id: str, ts: datetime) -> Latest:
        self._named_at[agent_id] = min(ts, self._named_at.get(agent_id, MAX_TIME))
        self._threads[agent_id].touch(ts)
        return self._facts.setdefault(agent_id, Latest())

    def refresh(self, agent_id: str, thread: Thread, turns: Turns) -> None:
        latest = turns.latest
        worked = thread.calls.items or thread.responses.items or (latest and latest.by_hook)
        self.working.pop(agent_id, None)
        if agent_id not in self._facts and not worked:
            return
        facts, link = self._facts.get(agent_id) or Latest(), self._links.get(agent_id)
        parent = facts.get("parent") or (link.id if link else None)
        call = self._calls.by_id.get(parent or "")
        order = call.input if call and isinstance(call.input, dict) else {}
        started_at = thread.signs[0] if thread.signs else self._named_at.get(agent_id, MAX_TIME)
        spend = thread.spending.between()
        # In a loop, a SubagentStop is only the next attempt.
        ending = latest.ending if latest and not turns.running_loop else None
        ended_at = ending.ts if ending else None
        if latest is None and (cut := self._threads.cut(thread, started_at)):
            ended_at = cut.ts
        row = Agent(
            session_id=self._session_id,
            agent_id=agent_id,
            agent_type=facts.get("type") or _text(order.get("subagent_type")),
            description=facts.get("description") or _text(order.get("description")),
            parent_tool_use_id=parent,
            started_at=started_at,
            ended_at=ended_at and max(ended_at, started_at),
            error=ending.error if ending else None,
            cost_usd=spend.usd,
        )
        self._rows.put(agent_id, row)
        # One that outlasts `/clear` goes on in a session that never saw it start.
        carried_over = parent and not call
        if not ended_at and latest and (latest.by_hook or thread.background or carried_over):
            self.working[agent_id] = row

        # A turn pays for the subagents that it started.
        main = self._threads.main
        main.spending.set(f"agent {agent_id}", started_at, spend)
        main.touch(min(started_at, self._started_at.get(agent_id, MAX_TIME)))
        self._started_at[agent_id] = started_at


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
