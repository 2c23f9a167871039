"""The `permissions` table.

A permission request has no call id, and no event reports its answer. So each request is matched to
a tool call, and is closed by the first sign that its dialog is gone.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from hookwatch.claude.summary import describe_call
from hookwatch.output.text import one_line
from hookwatch.rows import Permission, PermissionOutcome
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.calls import Answer, Call, without_description
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.tool_calls import ToolCalls
from hookwatch_daemon.model.threads import Cutoff, Thread, Threads
from hookwatch_daemon.model.timeline import MAX_TIME, MIN_TIME, SLACK, Timeline, milliseconds

NOBODY_NOTE = "Denied because nobody could answer: the run is headless."
QUEUED_NOTE = (
    "Several prompts are queued, and the agent does not report which of them was answered."
)
UNREPORTED_NOTE = "It may be approved already: the agent reports that only when the tool has ended."
LATE_NOTE = "Several prompts were queued, so this one may have been answered earlier."

# How many calls before and after a request are searched: more than one response ever has.
_CANDIDATES = 128
_ACTIONS: dict[str | None, PermissionOutcome] = {
    "accept": "allowed",
    "decline": "denied",
    "cancel": "abandoned",
}


class Resolution(NamedTuple):
    outcome: PermissionOutcome
    by: str | None = None


@dataclass(slots=True)
class TrackedRequest:
    request: s.PermissionRequested
    call: Call | None
    result: s.ElicitationAnswered | None
    row: Permission
    # These two are running maximums over this request and all earlier ones, so they are sorted
    # and can be bisected. A signal after `settled_at` can change none of those requests' rows.
    settled_at: datetime
    # When the last of those prompts was closed.
    open_until: datetime


class Permissions:
    def __init__(self, session_id: str, threads: Threads, calls: ToolCalls, rows: RowSet) -> None:
        self._session_id = session_id
        self._threads = threads
        self._calls = calls
        self._rows = rows
        self._requests: Timeline[s.PermissionRequested] = Timeline()
        self._results: Timeline[s.ElicitationAnswered] = Timeline()
        self._decisions: dict[str, s.Decided] = {}
        self._entries: list[TrackedRequest] = []
        self._claimed: set[Call | str] = set()
        self._dirty_from = MAX_TIME
        self.pending: dict[str, Permission] = {}
        self.answered_by_hookwatch: set[str] = set()

    def add_request(self, request: s.PermissionRequested) -> None:
        self._requests.add(request.ts, request.id, request)
        self._dirty_from = min(self._dirty_from, request.ts)

    def add_result(self, result: s.ElicitationAnswered) -> None:
        self._results.add(result.ts, result.id, result)

    def add_decision(self, decision: s.Decided) -> None:
        known = self._decisions.setdefault(decision.permission_id, decision)
        if (decision.ts, decision.behavior) < (known.ts, known.behavior):
            self._decisions[decision.permission_id] = decision
        asked = (found.ts for found in self._requests.items if found.id == decision.permission_id)
        self._dirty_from = min(self._dirty_from, next(asked, MAX_TIME))

    @property
    def last_open_at(self) -> datetime:
        return self._entries[-1].open_until if self._entries else MIN_TIME

    def refresh(self, since: datetime) -> None:
        since, self._dirty_from = min(since, self._dirty_from), MAX_TIME
        if since == MAX_TIME or not self._requests.items:
            return
        first = bisect_left(self._entries, since, key=lambda entry: entry.settled_at)
        for entry in self._entries[first:]:
            self._forget(entry)
        del self._entries[first:]
        for index in range(first, len(self._requests.items)):
            self._entries.append(self._entry(index))
        self.pending = {}
        pending = [entry for entry in self._entries[first:] if entry.row.outcome == "pending"]
        for entry in self._entries[first:]:
            row = entry.row
            if row.outcome == "pending":
                row = self.pending[row.id] = replace(row, note=QUEUED_NOTE) if pending[1:] else row
            self._rows.put(row.id, row)

    def _forget(self, entry: TrackedRequest) -> None:
        if entry.result:
            self._claimed.discard(entry.result.id)
        if entry.call and entry.request.kind != "elicitation":
            self._claimed.discard(entry.call)
            self.answered_by_hookwatch.discard(entry.call.id)
            entry.call.answer = None
            self._calls.dirty[entry.call] = None

    def _entry(self, index: int) -> TrackedRequest:
        request = self._requests.items[index]
        thread, asked = self._threads[request.agent_id], request.ts
        following = self._requests.items[index + 1 : index + 2]
        earlier = self._entries[-1] if self._entries else None
        cutoff = self._threads.cutoff(thread, asked)
        left = self._threads.lifecycle.left_waiting(asked, request.agent_id is None)
        batch_end = self._threads.lifecycle.first_of_same_process(thread.batches, asked)
        closed = min(cutoff.ts if cutoff else MAX_TIME, batch_end)
        call = self._matching_call(request, thread, closed)
        decision = self._decisions.get(request.id)
        result = self._claim_result(request, closed) if request.kind == "elicitation" else None
        queued = bool(earlier and earlier.open_until > asked)

        # `exact` signals mark the answer itself. The `inexact` ones only show that it is past.
        exact = [decision.ts if decision else MAX_TIME, result.ts if result else MAX_TIME]
        if call and request.kind != "elicitation":
            exact += [
                sign.ts for sign in (call.permitted, call.declined, call.hook_decision) if sign
            ]
            # If the tool's MCP server asks for input next, the tool must have been allowed by then.
            if following and not queued and _is_from_tool(following[0], call):
                left = min(left, following[0].ts)
        inexact = min(left, closed, call.known_end if call else MAX_TIME)
        resolved = max(asked, min(*exact, inexact))
        queued = queued or bool(following and following[0].ts < resolved)

        if resolved == MAX_TIME:
            resolution = Resolution("pending")
        elif request.kind == "elicitation":
            resolution = _elicitation_resolution(request, result, cutoff)
        else:
            resolution = _attributed(
                request, call, decision, _resolution(call, decision, cutoff, left), resolved
            )
            if call and resolution.by == "hookwatch":
                self.answered_by_hookwatch.add(call.id)
        resolved_at = None if resolved == MAX_TIME else resolved
        if call and request.kind != "elicitation":
            self._claimed.add(call)
            self._calls.dirty[call] = None
            call.answer = Answer(
                resolution.outcome, resolved_at, None if request.relayed else asked
            )

        late = queued and min(exact) == MAX_TIME and resolution.outcome in ("allowed", "answered")
        input = call.input if call and request.relayed else request.input
        row = Permission(
            session_id=self._session_id,
            id=request.id,
            agent_id=request.agent_id,
            tool_use_id=call.id if call else None,
            tool_name=request.tool_name or (call.name if call else None),
            kind=request.kind,
            summary=_summary(request, input),
            input=input,
            suggestions=request.suggestions,
            asked_at=asked,
            resolved_at=resolved_at,
            wait_ms=milliseconds(asked, resolved_at) if resolved_at else None,
            outcome=resolution.outcome,
            decided_by=resolution.by,
            note=_note(request, resolution, decision, late),
            resume_command=None,
        )
        if call and call.hook_start and call.hook_end and request.kind != "elicitation":
            # Once a call has ended, no later signal can change its prompt.
            settled_at = max(call.known_end, asked) + SLACK
        else:
            settled_at = cutoff.settled_at if cutoff else MAX_TIME
        if earlier:
            settled_at, resolved = (
                max(settled_at, earlier.settled_at),
                max(resolved, earlier.open_until),
            )
        return TrackedRequest(request, call, result, row, settled_at, resolved)

    def _matching_call(
        self, request: s.PermissionRequested, thread: Thread, closed: datetime
    ) -> Call | None:
        """The oldest unfinished call of that tool that has no request yet. Equal input wins."""
        asked, count = request.ts, thread.calls.until(request.ts)
        ranked = []
        for place, call in enumerate(
            thread.calls.items[max(0, count - _CANDIDATES) : count + _CANDIDATES]
        ):
            if request.kind == "elicitation":
                fits = _is_from_tool(request, call) and call.started_at <= asked
            else:
                fits = call.name == request.tool_name and call not in self._claimed
            if fits and self._open_at(call, thread, asked, closed):
                # A request can add a description that its call doesn't have.
                other_work = without_description(call.input) != without_description(request.input)
                unequal = call.input != request.input
                over = call.known_end < asked
                ranked.append((over, other_work, unequal, not call.hook_start, place, call))
        return min(ranked)[-1] if ranked else None

    def _open_at(self, call: Call, thread: Thread, asked: datetime, closed: datetime) -> bool:
        if call.started_at > asked:
            # The call's PreToolUse can arrive just after the request, or be lost.
            return call.started_at <= (min(closed, asked + SLACK) if call.start else closed)
        if (call.hook_end and call.hook_end.ts < asked) or (
            call.batch_end and call.batch_end.ts < asked
        ):
            return False
        # Ignore an end that is older than the call's own PreToolUse: that clock is behind.
        if call.known_end < asked - SLACK and not (
            call.hook_start and call.known_end < call.hook_start.ts
        ):
            return False
        began = max((ts for ts in call.hook_start_times if ts <= asked), default=call.started_at)
        cutoff = self._threads.cutoff(thread, began)
        return cutoff is None or cutoff.ts >= asked or cutoff.ts == began

    def _claim_result(
        self, request: s.PermissionRequested, closed: datetime
    ) -> s.ElicitationAnswered | None:
        wanted = request.elicitation_id
        for result in self._results.between(request.ts, closed):
            fits = result.server == request.server and wanted in (None, result.elicitation_id)
            if fits and result.id not in self._claimed:
                self._claimed.add(result.id)
                return result
        return None


def _is_from_tool(elicitation: s.PermissionRequested, call: Call) -> bool:
    return bool(elicitation.tool_prefix and (call.name or "").startswith(elicitation.tool_prefix))


def _summary(request: s.PermissionRequested, input: Any) -> str:
    if request.kind == "elicitation":
        message = request.message
        return one_line(f"{request.server or 'MCP server'}: {message or 'asks for input'}")
    return describe_call(request.tool_name, input)


def _note(
    request: s.PermissionRequested, resolution: Resolution, decision: s.Decided | None, late: bool
) -> str | None:
    if resolution.outcome == "pending" and not request.answer_is_reported:
        return UNREPORTED_NOTE
    if decision and resolution.by == "hookwatch":
        return decision.message
    return NOBODY_NOTE if resolution.by == "nobody" else LATE_NOTE if late else None


def _elicitation_resolution(
    request: s.PermissionRequested, result: s.ElicitationAnswered | None, cutoff: Cutoff | None
) -> Resolution:
    if result:
        unattended = request.headless and result.action == "cancel"
        by = None if unattended else "host" if request.headless else "user"
        return Resolution(_ACTIONS.get(result.action, "answered"), by)
    return (
        Resolution("abandoned", cutoff.by)
        if cutoff and cutoff.cause != "stop"
        else Resolution("answered")
    )


def _resolution(
    call: Call | None, decision: s.Decided | None, cutoff: Cutoff | None, left: datetime
) -> Resolution:
    """Trust the call's result over an answer that hookwatch sent, which may have been too late."""
    end = call and (call.line_end or call.hook_end or call.batch_end)
    if call:
        if call.has_run:
            return Resolution(
                "allowed", (call.line_end.decided_by or "user") if call.line_end else None
            )
        if call.declined:
            return Resolution("denied", "user")
        if end and end.result in ("denied", "invalid"):
            return Resolution("denied", end.decided_by)
        if end and end.result == "interrupted":
            return Resolution("abandoned", cutoff.by if cutoff else None)
        if call.hook_decision:
            return Resolution("allowed" if call.hook_decision.allowed else "denied", "hook")
    if decision:
        return Resolution("allowed" if decision.behavior == "allow" else "denied", "hookwatch")
    if cutoff and end and cutoff.ts > end.ts + SLACK:
        cutoff = None
    if cutoff and cutoff.cause == "stop" and not end:
        if script := cutoff.failed_script:
            return Resolution("denied" if script.result == "denied" else "answered", cutoff.by)
        may_have_run = call and call.start and call.start.result_if_unreported == "unknown"
        return Resolution("denied" if call and not may_have_run else "answered")
    stopped_at = min(end.ts if end else MAX_TIME, cutoff.ts if cutoff else MAX_TIME)
    if stopped_at == MAX_TIME:
        return Resolution("answered")
    if left < stopped_at - SLACK:
        # The dialog closed well before the call stopped. A No would have stopped it at once.
        return Resolution("allowed" if call else "answered")
    if cutoff and cutoff.cause == "refusal":
        return Resolution("denied", cutoff.by)
    if cutoff and cutoff.cause != "stop" and (cutoff.certain or not end):
        return Resolution("abandoned", cutoff.by)
    return Resolution("denied", "user")


def _attributed(
    request: s.PermissionRequested,
    call: Call | None,
    decision: s.Decided | None,
    resolution: Resolution,
    resolved: datetime,
) -> Resolution:
    """Work out who gave the answer."""
    outcome, by = resolution
    if outcome not in ("allowed", "denied"):
        return resolution
    if outcome == "allowed" and not request.answer_is_reported:
        by = None
    if call and call.hook_decision:
        by = "hook"
    if decision and (decision.behavior == "allow") == (outcome == "allowed"):
        # hookwatch sent this answer. Credit it, unless the transcript says that the user was first.
        by_person = call and (
            call.declined or (call.line_end and call.line_end.decided_by == "user")
        )
        by = by if by_person else "hookwatch"
    if not request.headless:
        return Resolution(outcome, None if by == "nobody" else by)
    at_once = outcome == "denied" and resolved < request.ts + SLACK
    return Resolution(outcome, "host" if by == "user" else by or ("nobody" if at_once else None))
