"""Waits for a person: each request joined to its call, and closed by any sign of an answer."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from hookwatch.claude.summary import describe_call
from hookwatch.output.text import one_line
from hookwatch.rows import Permission, PermissionOutcome
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.tool_calls import Answer, Call, ToolCalls
from hookwatch_daemon.model.threads import Cut, Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK, Timeline, milliseconds

NOBODY_NOTE = "Denied because nobody could answer: the run is headless."
QUEUED_NOTE = (
    "Several prompts are queued, and the client does not say which it has had an answer to."
)
LATE_NOTE = "Several prompts were queued, so this one may have been answered earlier."

# More calls than one response ever holds.
_CANDIDATES = 128
_ACTIONS: dict[str | None, PermissionOutcome] = {
    "accept": "allowed",
    "decline": "denied",
    "cancel": "abandoned",
}


class Verdict(NamedTuple):
    outcome: PermissionOutcome
    by: str | None = None


@dataclass(slots=True)
class Wait:
    request: s.Asked
    call: Call | None
    result: s.Elicited | None
    row: Permission
    # Over this wait and all before it: the latest time whose signals could change one of them,
    # and the latest time that one of them was open.
    reach: datetime
    open_until: datetime


class Permissions:
    def __init__(self, session_id: str, threads: Threads, calls: ToolCalls, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._calls = calls
        self._rows = rows
        self._requests: Timeline[s.Asked] = Timeline()
        self._results: Timeline[s.Elicited] = Timeline()
        self._decisions: dict[str, s.Decided] = {}
        self._waits: list[Wait] = []
        self._claimed: set[Call | str] = set()
        self._stale_from = MAX_TIME
        self.pending: dict[str, Permission] = {}
        self.answered_here: set[str] = set()

    def add_request(self, request: s.Asked) -> None:
        self._requests.add(request.ts, request.id, request)
        self._stale_from = min(self._stale_from, request.ts)

    def add_result(self, result: s.Elicited) -> None:
        self._results.add(result.ts, result.id, result)

    def add_decision(self, decision: s.Decided) -> None:
        known = self._decisions.setdefault(decision.permission_id, decision)
        if (decision.ts, decision.behavior) < (known.ts, known.behavior):
            self._decisions[decision.permission_id] = decision
        asked = (found.ts for found in self._requests.items if found.id == decision.permission_id)
        self._stale_from = min(self._stale_from, next(asked, MAX_TIME))

    @property
    def last_open_at(self) -> datetime:
        return self._waits[-1].open_until if self._waits else MIN_TIME

    def refresh(self, since: datetime) -> None:
        since, self._stale_from = min(since, self._stale_from), MAX_TIME
        if since == MAX_TIME or not self._requests.items:
            return
        first = bisect_left(self._waits, since, key=lambda wait: wait.reach)
        for wait in self._waits[first:]:
            self._forget(wait)
        del self._waits[first:]
        for index in range(first, len(self._requests.items)):
            self._waits.append(self._wait(index))
        self.pending = {}
        pending = [wait for wait in self._waits[first:] if wait.row.outcome == "pending"]
        for wait in self._waits[first:]:
            row = wait.row
            if row.outcome == "pending":
                row = self.pending[row.id] = replace(row, note=QUEUED_NOTE) if pending[1:] else row
            self._rows.put(row.id, row)

    def _forget(self, wait: Wait) -> None:
        if wait.result:
            self._claimed.discard(wait.result.id)
        if wait.call and wait.request.kind != "elicitation":
            self._claimed.discard(wait.call)
            self.answered_here.discard(wait.call.id)
            wait.call.answer = None
            self._calls.stale[wait.call] = None

    def _wait(self, index: int) -> Wait:
        request = self._requests.items[index]
        thread, asked = self._threads[request.agent_id], request.ts
        following = self._requests.items[index + 1 : index + 2]
        earlier = self._waits[-1] if self._waits else None
        cut = self._threads.cut(thread, asked)
        left = self._threads.lifecycle.left_waiting(asked, request.agent_id is None)
        closed = min(cut.ts if cut else MAX_TIME, thread.batches.next_time(asked))
        call = self._join(request, thread, closed)
        decision = self._decisions.get(request.id)
        result = self._claim_result(request, closed) if request.kind == "elicitation" else None
        queued = bool(earlier and earlier.open_until > asked)

        exact = [decision.ts if decision else MAX_TIME, result.ts if result else MAX_TIME]
        if call and request.kind != "elicitation":
            exact += [sign.ts for sign in (call.ran, call.declined, call.ruled) if sign]
            # A server can only ask for input once its tool has been allowed.
            if following and not queued and _serves(following[0].server, call.name):
                left = min(left, following[0].ts)
        inexact = min(left, closed, call.known_end if call else MAX_TIME)
        resolved = max(asked, min(*exact, inexact))
        queued = queued or bool(following and following[0].ts < resolved)

        if resolved == MAX_TIME:
            verdict = Verdict("pending")
        elif request.kind == "elicitation":
            verdict = _elicitation_verdict(request, result, cut)
        else:
            verdict = _attributed(
                request, call, decision, _verdict(call, decision, cut, left), resolved
            )
            if call and verdict.by == "hookwatch":
                self.answered_here.add(call.id)
        resolved_at = None if resolved == MAX_TIME else resolved
        if call and request.kind != "elicitation":
            self._claimed.add(call)
            self._calls.stale[call] = None
            call.answer = Answer(verdict.outcome, resolved_at)

        late = queued and min(exact) == MAX_TIME and verdict.outcome in ("allowed", "answered")
        row = Permission(
            session_id=self._session_id,
            id=request.id,
            agent_id=request.agent_id,
            tool_use_id=call.id if call else None,
            tool_name=request.tool_name or (call.name if call else None),
            kind=request.kind,
            summary=_summary(request),
            input=request.input,
            suggestions=request.suggestions,
            asked_at=asked,
            resolved_at=resolved_at,
            wait_ms=milliseconds(asked, resolved_at) if resolved_at else None,
            outcome=verdict.outcome,
            decided_by=verdict.by,
            note=_note(verdict, decision, late),
            resume_command=None,
        )
        if call and call.announced and call.hook_end and request.kind != "elicitation":
            # Once a call has run, nothing later than its end bears on the prompt for it.
            reach = max(call.known_end, asked) + SLACK
        else:
            reach = cut.reach if cut else MAX_TIME
        if earlier:
            reach, resolved = max(reach, earlier.reach), max(resolved, earlier.open_until)
        return Wait(request, call, result, row, reach, resolved)

    def _join(self, request: s.Asked, thread: Thread, closed: datetime) -> Call | None:
        """The oldest unclaimed, unfinished call of that tool, and one of equal input if any."""
        asked, count = request.ts, thread.calls.until(request.ts)
        ranked = []
        for place, call in enumerate(
            thread.calls.items[max(0, count - _CANDIDATES) : count + _CANDIDATES]
        ):
            if request.kind == "elicitation":
                fits = _serves(request.server, call.name) and call.started_at <= asked
            else:
                fits = call.name == request.tool_name and call not in self._claimed
            if fits and self._open_at(call, thread, asked, closed):
                unequal = call.input != request.input
                over = call.known_end < asked
                ranked.append((over, unequal, not call.announced, place, call))
        return min(ranked)[-1] if ranked else None

    def _open_at(self, call: Call, thread: Thread, asked: datetime, closed: datetime) -> bool:
        if call.started_at > asked:
            # Its PreToolUse came a moment late, or never.
            unannounced = not call.announced and not call.written
            return call.started_at <= (closed if unannounced else min(closed, asked + SLACK))
        if (call.hook_end and call.hook_end.ts < asked) or (call.listed and call.listed.ts < asked):
            return False
        # An end before the call's own hook event is from a clock that lags.
        if call.known_end < asked - SLACK and not (
            call.announced and call.known_end < call.announced.ts
        ):
            return False
        began = max((ts for ts in call.announcements if ts <= asked), default=call.started_at)
        cut = self._threads.cut(thread, began)
        return cut is None or cut.ts >= asked or cut.ts == began

    def _claim_result(self, request: s.Asked, closed: datetime) -> s.Elicited | None:
        wanted = (request.input or {}).get("elicitation_id")
        for result in self._results.between(request.ts, closed):
            fits = result.server == request.server and wanted in (None, result.elicitation_id)
            if fits and result.id not in self._claimed:
                self._claimed.add(result.id)
                return result
        return None


def _serves(server: str | None, tool: str | None) -> bool:
    if not (server and tool):
        return False
    name = "".join(char if char.isalnum() or char == "-" else "_" for char in server)
    return tool.startswith(f"mcp__{name}__")


def _summary(request: s.Asked) -> str:
    if request.kind == "elicitation":
        message = (request.input or {}).get("message")
        return one_line(f"{request.server or 'MCP server'}: {message or 'asks for input'}")
    return describe_call(request.tool_name, request.input)


def _note(verdict: Verdict, decision: s.Decided | None, late: bool) -> str | None:
    if decision and verdict.by == "hookwatch":
        return decision.message
    return NOBODY_NOTE if verdict.by == "nobody" else LATE_NOTE if late else None


def _elicitation_verdict(request: s.Asked, result: s.Elicited | None, cut: Cut | None) -> Verdict:
    if result:
        unattended = request.headless and result.action == "cancel"
        by = None if unattended else "host" if request.headless else "user"
        return Verdict(_ACTIONS.get(result.action, "answered"), by)
    return Verdict("abandoned", cut.by) if cut and cut.cause != "stop" else Verdict("answered")


def _verdict(
    call: Call | None, decision: s.Decided | None, cut: Cut | None, left: datetime
) -> Verdict:
    """What became of the call outranks any answer sent for it, which may have come too late."""
    end = call and (call.line_end or call.hook_end or call.listed)
    if call:
        if call.has_run:
            return Verdict(
                "allowed", (call.line_end.decided_by or "user") if call.line_end else None
            )
        if call.declined:
            return Verdict("denied", "user")
        if end and end.result in ("denied", "invalid"):
            return Verdict("denied", end.decided_by)
        if end and end.result == "interrupted":
            return Verdict("abandoned", cut.by if cut else None)
        if call.ruled:
            return Verdict("allowed" if call.ruled.allowed else "denied", "hook")
    if decision:
        return Verdict("allowed" if decision.behavior == "allow" else "denied", "hookwatch")
    if cut and end and cut.ts > end.ts + SLACK:
        cut = None
    if cut and cut.cause == "stop" and not end:
        return Verdict("denied" if call else "answered")
    stopped_at = min(end.ts if end else MAX_TIME, cut.ts if cut else MAX_TIME)
    if stopped_at == MAX_TIME:
        return Verdict("answered")
    if left < stopped_at - SLACK:
        # A No would have ended the call at once.
        return Verdict("allowed" if call else "answered")
    if cut and cut.cause == "refusal":
        return Verdict("denied", cut.by)
    if cut and cut.cause != "stop" and (cut.certain or not end):
        return Verdict("abandoned", cut.by)
    return Verdict("denied", "user")


def _attributed(
    request: s.Asked,
    call: Call | None,
    decision: s.Decided | None,
    verdict: Verdict,
    resolved: datetime,
) -> Verdict:
    outcome, by = verdict
    if outcome not in ("allowed", "denied"):
        return verdict
    if call and call.ruled:
        by = "hook"
    if decision and (decision.behavior == "allow") == (outcome == "allowed"):
        # Only the result's own word shows that the terminal was first with the same answer.
        by_person = call and (
            call.declined or (call.line_end and call.line_end.decided_by == "user")
        )
        by = by if by_person else "hookwatch"
    if not request.headless:
        return Verdict(outcome, None if by == "nobody" else by)
    at_once = outcome == "denied" and resolved < request.ts + SLACK
    return Verdict(outcome, "host" if by == "user" else by or ("nobody" if at_once else None))
