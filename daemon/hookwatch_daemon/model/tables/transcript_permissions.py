"""Rows of `permissions` that have no hook event: deferred calls, and prompts before the install."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from zlib import crc32

from hookwatch.claude.summary import describe_call
from hookwatch.events import EPOCH
from hookwatch.rows import Permission, PermissionOutcome
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.calls import Call
from hookwatch_daemon.model.lifecycle import shows_prompt
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.tables.permissions import NOBODY_NOTE
from hookwatch_daemon.model.threads import Threads
from hookwatch_daemon.model.timeline import MAX_TIME, milliseconds

IMPORTED_NOTE = "From the transcript, which does not show how long the wait was."


class TranscriptPermissions:
    def __init__(self, session_id: str, threads: Threads, rows: RowSet) -> None:
        self._threads = threads
        self._shown: Call | None = None
        self._session_id = session_id
        self._rows = rows
        self._ids: dict[Call, str] = {}
        self._dismissals: dict[str, list[datetime]] = {}
        self.deferred: set[Call] = set()
        self.pending: dict[str, Permission] = {}

    def add_dismissal(self, dismissal: s.Dismissed) -> None:
        self._dismissals.setdefault(dismissal.permission_id, []).append(dismissal.ts)

    def refresh(self, calls: Iterable[Call], folder: str | None) -> None:
        was_shown, self._shown = self._shown, self._shown_call()
        for call in (*calls, *self.deferred, *filter(None, (was_shown, self._shown))):
            if old := self._ids.pop(call, None):
                self._rows.drop(Permission, old)
                self.pending.pop(old, None)
            if row := self._deferral(call, folder) if call.deferrals else self._prompt(call):
                self._ids[call] = row.id
                self._rows.put(row.id, row)
                if row.outcome == "pending":
                    self.pending[row.id] = row

    def _shown_call(self) -> Call | None:
        """The call whose prompt has been open since before the session's first hook event."""
        lifecycle, main = self._threads.lifecycle, self._threads.main
        process, status = lifecycle.running, lifecycle.status
        if not (process and status and shows_prompt(status) and main.responses.items):
            return None
        responded_at = main.responses.times[-1]
        if responded_at > process.first.ts and not isinstance(process.first, s.ProcessFound):
            return None
        latest = main.calls.items[main.calls.before(responded_at) :]
        waiting = (call for call in latest if call.known_end == MAX_TIME and not call.permitted)
        return next((call for call in waiting if not call.hook_start), None)

    def _prompt(self, call: Call) -> Permission | None:
        if call is self._shown and not call.answer:
            return self._row(call, call.started_at, "pending")
        end = call.line_end
        if not end or end.decided_by not in ("user", "nobody") or call.answer or call.hook_start:
            return None
        resolved = (call.permitted or call.declined or end).ts
        return replace(
            self._row(call, call.started_at, "allowed" if call.has_run else "denied"),
            resolved_at=max(resolved, call.started_at),
            decided_by=end.decided_by,
            note=NOBODY_NOTE if end.decided_by == "nobody" else IMPORTED_NOTE,
        )

    def _deferral(self, call: Call, folder: str | None) -> Permission:
        self.deferred.add(call)
        first, last = call.deferrals[0], call.deferrals[-1]
        row = replace(self._row(call, first.ts, "pending"), kind="deferred")
        dismissals = [ts for ts in self._dismissals.get(row.id, ()) if ts > last.ts]
        if not call.is_deferred:
            resumed = [ts for ts in call.hook_start_times if ts > last.ts]
            at = min(*resumed, call.permitted.ts if call.permitted else MAX_TIME, call.known_end)
            row.resolved_at = last.ts if at == MAX_TIME else max(at, last.ts)
            ended = call.known_end != MAX_TIME
            row.outcome = "allowed" if call.has_run else "denied" if ended else "answered"
            row.decided_by = call.line_end.decided_by if call.line_end else None
        elif dismissals:
            row.resolved_at, row.outcome, row.decided_by = min(dismissals), "abandoned", "hookwatch"
        else:
            row.note = last.resume_note
        row.wait_ms = milliseconds(first.ts, row.resolved_at) if row.resolved_at else None
        row.resume_command = last.resume_command
        if folder and last.resume_command:
            row.resume_command = f"cd {shlex.quote(folder)} && {last.resume_command}"
        return row

    def _row(self, call: Call, asked_at: datetime, outcome: PermissionOutcome) -> Permission:
        nanoseconds = (asked_at - EPOCH) // timedelta(microseconds=1) * 1000
        return Permission(
            session_id=self._session_id,
            # Shaped like the id of an event, as the other permissions' ids are.
            id=f"{nanoseconds:016x}{crc32(f'{self._session_id} {call.id}'.encode()):08x}",
            agent_id=call.agent_id,
            tool_use_id=call.id,
            tool_name=call.name,
            kind=call.start.prompt_kind if call.start else "permission",
            summary=describe_call(call.name, call.input),
            input=call.input,
            suggestions=None,
            asked_at=asked_at,
            resolved_at=None,
            wait_ms=None,
            outcome=outcome,
            decided_by=None,
            note=None,
            resume_command=None,
        )
