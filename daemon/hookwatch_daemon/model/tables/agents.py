"""The `agents` table: a session's subagents."""

from __future__ import annotations

from datetime import datetime

from hookwatch.rows import Agent
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.latest import LatestValues
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.tool_calls import ToolCalls
from hookwatch_daemon.model.tables.turns import Turns
from hookwatch_daemon.model.threads import Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, Timeline, order


class Agents:
    def __init__(self, session_id: str, threads: Threads, calls: ToolCalls, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._calls = calls
        self._rows = rows
        self._facts: dict[str, LatestValues] = {}
        self._first_seen_at: dict[str, datetime] = {}
        self._links: dict[str, s.AgentLinked] = {}
        self._workflows: Timeline[s.WorkflowStarted] = Timeline()
        self._started_at: dict[str, datetime] = {}
        # Subagents that are running, and whose end hookwatch can expect to hear of.
        self.working: dict[str, Agent] = {}
        # The subagents whose rows depend on each call.
        self.by_parent_call: dict[str, set[str]] = {}

    def add_description(self, signal: s.AgentDetails) -> None:
        facts = self._register(signal.agent_id, signal.ts)
        facts.set("type", signal.ts, signal.agent_type)
        facts.set("description", signal.ts, signal.description)
        facts.set("parent", signal.ts, signal.parent_tool_use_id)
        facts.set("in workflow", signal.ts, signal.in_workflow or None)
        facts.set("workflow run", signal.ts, signal.workflow_run)

    def add_link(self, link: s.AgentLinked) -> None:
        self._register(link.child, link.ts).set("teammate", link.ts, link.teammate)
        known = self._links.setdefault(link.child, link)
        if (link.ts, link.id) < (known.ts, known.id):
            self._links[link.child] = link
        self._threads[link.child].background |= link.background

    def add_workflow(self, workflow: s.WorkflowStarted) -> None:
        self._workflows.add(workflow.ts, order(workflow), workflow)
        for agent_id in self._facts:
            self._threads[agent_id].mark_dirty(workflow.ts)

    def add_teammate_change(self, change: s.TeammateChanged) -> None:
        self._register(change.agent_id, change.ts).set("working", change.ts, change.working)

    def _workflow_call(self, facts: LatestValues, thread: Thread) -> str | None:
        """A resumed workflow keeps its run id, so take the latest call before the agent worked."""
        if not facts.get("in workflow"):
            return None
        began = min(thread.first_work(MIN_TIME, MIN_TIME), thread.last_activity())
        runs = [
            one for one in self._workflows.items if facts.get("workflow run") in (None, one.run_id)
        ]
        earlier = [one for one in runs if one.ts <= began] or runs[:1]
        return earlier[-1].id if earlier else None

    def _register(self, agent_id: str, ts: datetime) -> LatestValues:
        self._first_seen_at[agent_id] = min(ts, self._first_seen_at.get(agent_id, MAX_TIME))
        self._threads[agent_id].mark_dirty(ts)
        return self._facts.setdefault(agent_id, LatestValues())

    def refresh(self, agent_id: str, thread: Thread, turns: Turns) -> None:
        latest = turns.latest
        worked = thread.calls.items or thread.responses.items or (latest and latest.by_hook)
        self.working.pop(agent_id, None)
        if agent_id not in self._facts and not worked:
            return
        facts, link = self._facts.get(agent_id) or LatestValues(), self._links.get(agent_id)
        parent = facts.get("parent") or (link.id if link else self._workflow_call(facts, thread))
        call = self._calls.by_id.get(parent or "")
        if parent:
            self.by_parent_call.setdefault(parent, set()).add(agent_id)
        start = call.start if call else None
        started_at = (
            thread.activity[0] if thread.activity else self._first_seen_at.get(agent_id, MAX_TIME)
        )
        spend = thread.spending.between()
        # In a loop, a SubagentStop is only the next attempt.
        ending = latest.ending if latest and not turns.running_loop else None
        ended_at = ending.ts if ending else None
        # A teammate with a session of its own has no turns here.
        if facts.get("working") is False:
            ended_at = facts.since("working")
        elif latest is None:
            cutoff = self._threads.cutoff(thread, max(started_at, facts.since("working")))
            ended_at = cutoff.ts if cutoff else None
        row = Agent(
            session_id=self._session_id,
            agent_id=agent_id,
            agent_type=facts.get("type") or (start.agent_type if start else None),
            description=facts.get("description") or (start.agent_description if start else None),
            parent_tool_use_id=parent,
            started_at=started_at,
            ended_at=ended_at and max(ended_at, started_at),
            error=ending.error if ending else None,
            cost_usd=spend.usd,
            teammate=facts.get("teammate"),
        )
        self._rows.put(agent_id, row)
        # A subagent that outlasts `/clear` continues in a session that lacks the call behind it.
        carried_over = parent and not call
        tracked = latest and (latest.by_hook or thread.background or carried_over)
        if not ended_at and (tracked or facts.get("working")):
            self.working[agent_id] = row

        # A subagent's cost counts toward the turn that started it.
        main = self._threads.main
        main.spending.set(f"agent {agent_id}", started_at, spend)
        main.mark_dirty(min(started_at, self._started_at.get(agent_id, MAX_TIME)))
        self._started_at[agent_id] = started_at
