"""Keep shims waiting on their prompts, and hand them a person's decision."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from hookwatch.clients import CLAUDE_CODE, traits_of
from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.events import EVENT_ID, event_time
from hookwatch.live import Decision, Prompt
from hookwatch.output.text import one_line
from hookwatch.rows import Permission, Session
from hookwatch_daemon.control.lookup import complete_id
from hookwatch_daemon.control.replies import permission_reply
from hookwatch_daemon.control.request import BadAsk, PermissionRequest, hold_timeout_s
from hookwatch_daemon.model import Decided, Dismissed
from hookwatch_daemon.services import Services

CONTROL_IS_OFF = "Control is off. Turn it on with `hookwatch install --control`."
_OUTCOME_QUERY = "SELECT outcome, decided_by FROM permissions WHERE asked_at = ? AND id = ?"


def _ask_hint(client: str) -> str:
    command = f"HOOKWATCH_ASK=300 {traits_of(client).start_command}"
    return f"Start it as `{command}` to have it wait 300 s for you."


@dataclass(slots=True)
class _Hold:
    request: PermissionRequest
    # The line to print, or None for silence.
    reply: asyncio.Future[bytes | None]


class Prompts:
    def __init__(self, services: Services, on_change: Callable[[], None]) -> None:
        self._services = services
        self._on_change = on_change
        self._holds: dict[str, _Hold] = {}
        # For pending prompts whose hold timed out, the explanation to show.
        self._timed_out: dict[str, str] = {}

    def answerable(self) -> list[str]:
        return [id for id, hold in self._holds.items() if not hold.reply.done()]

    async def hold(
        self, request: PermissionRequest, recorded: asyncio.Future[None]
    ) -> bytes | None:
        try:
            timeout_s = hold_timeout_s(request)
        except BadAsk as error:
            self._services.problems.notice("HOOKWATCH_ASK", f"{error}.", _ask_hint(request.client))
            return None
        if not timeout_s:
            return None
        waited = (datetime.now(UTC) - event_time(request.id)).total_seconds()
        try:
            async with asyncio.timeout(None if timeout_s == math.inf else timeout_s - waited):
                await asyncio.shield(recorded)
                return await self._wait(request)
        except DaemonUnavailable:
            return None
        except TimeoutError:
            self._timed_out[request.id] = (
                f"Nobody answered within the {timeout_s:g} s of HOOKWATCH_ASK, "
                f"so it went back to {traits_of(request.client).title}."
            )
            return None

    def release_answered(self) -> None:
        """Release the shims of answered prompts: Yes in the terminal doesn't end their hooks."""
        pending = {row.id for row in self._services.live.rows.pending}
        self._timed_out = {id: why for id, why in self._timed_out.items() if id in pending}
        for id, hold in self._holds.items():
            if id not in pending and not hold.reply.done():
                hold.reply.set_result(None)

    async def find(self, typed_id: str) -> Permission:
        """The pending prompt with this id, or with an id that starts with it."""
        pending = {row.id: row for row in self._services.live.rows.pending}
        if found := complete_id(typed_id, pending, "pending prompts"):
            return pending[found]
        self._refuse_session_id(typed_id)
        if EVENT_ID.fullmatch(typed_id) and (
            end := await asyncio.to_thread(self._outcome, typed_id)
        ):
            raise HookwatchError(f"That prompt was already {end}.")
        raise HookwatchError(
            f'No pending prompt has an id that starts with "{one_line(typed_id, 40)}". '
            "It may have been answered; see `hookwatch status`."
        )

    def _refuse_session_id(self, typed_id: str) -> None:
        """Name the session's prompts, but pick none: by now it may be asking something else."""
        live = self._services.live.rows
        ids = {row.session_id for rows in (live.sessions, live.pending) for row in rows}
        if (session_id := complete_id(typed_id, ids, "sessions")) is None:
            return
        prompts = [
            f"\n  {row.id}  {one_line(row.summary or row.kind)}"
            for row in live.pending
            if row.session_id == session_id
        ]
        advice = "Give the id of one of its prompts:" if prompts else "It has no pending prompt."
        raise HookwatchError(f"That is a session's id. {advice}{''.join(prompts)}")

    def show(self, row: Permission, refusal: str | None) -> Prompt:
        if refusal is None and (hold := self._open_hold(row)):
            return Prompt(row, hold.request.input, hold.request.suggestions, True, None)
        suggestions = row.suggestions if isinstance(row.suggestions, list) else []
        return Prompt(row, row.input, suggestions, False, refusal or self._why_not(row))

    async def decide(self, row: Permission, decision: Decision) -> None:
        if (hold := self._open_hold(row)) is None:
            raise HookwatchError(self._why_not(row))
        reply = permission_reply(hold.request, row.kind, decision)
        # Take the time before replying, so that the decision sorts before the events it causes.
        now = datetime.now(UTC)
        hold.reply.set_result(reply.line)
        remark = reply.remark and self._masked(row.session_id, now, reply.remark)
        decided = Decided(row.session_id, now, row.id, decision.behavior, remark)
        await asyncio.shield(self._services.recorder.signal(decided))

    async def dismiss(self, row: Permission) -> None:
        if row.kind != "deferred":
            raise HookwatchError("Only a deferred call can be dismissed; this prompt still waits.")
        await self._services.recorder.signal(Dismissed(row.session_id, datetime.now(UTC), row.id))

    async def _wait(self, request: PermissionRequest) -> bytes | None:
        if not self._is_pending(request):
            # Live rows aren't updated while the daemon works through a backlog.
            await self._services.recorder.settle()
        if not self._is_pending(request):
            return None  # It is already answered, or its project is excluded.
        hold = _Hold(request, asyncio.get_running_loop().create_future())
        if self._holds.setdefault(request.id, hold) is not hold:
            return None
        self._on_change()
        try:
            return await hold.reply
        finally:
            del self._holds[request.id]
            self._on_change()

    def _is_pending(self, request: PermissionRequest) -> bool:
        return any(row.id == request.id for row in self._services.live.rows.pending)

    def _outcome(self, permission_id: str) -> str | None:
        with self._services.database.reader() as cursor:
            found = cursor.execute(
                _OUTCOME_QUERY, [event_time(permission_id), permission_id]
            ).fetchone()
        if found is None:
            return None
        outcome, decided_by = found
        return f"{outcome} (decided by: {decided_by})" if decided_by else str(outcome)

    def _open_hold(self, row: Permission) -> _Hold | None:
        hold = self._holds.get(row.id)
        return None if hold is None or hold.reply.done() else hold

    def _masked(self, session_id: str, now: datetime, text: str) -> str | None:
        session = self._session(session_id)
        folders = (session.project, session.cwd) if session else ()
        scrub = self._services.recorder.policy.scrub_for(session_id, now, *folders)
        return scrub.text(text) if scrub else None

    def _session(self, session_id: str) -> Session | None:
        sessions = self._services.live.rows.sessions
        return next((row for row in sessions if row.session_id == session_id), None)

    def _why_not(self, row: Permission) -> str:
        if row.kind == "deferred":
            resume = f": {row.resume_command}" if row.resume_command else "."
            return f"A hook deferred this call. Dismiss it, or resume its session{resume}"
        if row.kind == "elicitation":
            return "An MCP server's form can only be filled in where its session runs."
        session = self._session(row.session_id)
        if session and session.teammate:
            return "A teammate's prompt fires no hook, so answer it in its lead's terminal."
        if not self._services.home.control_switch.exists():
            return CONTROL_IS_OFF
        if why := self._timed_out.get(row.id):
            return why
        client = session.client if session else CLAUDE_CODE
        traits, hint = traits_of(client), _ask_hint(client)
        if session and session.headless:
            return f"A headless run would stall if it waited for hookwatch. {hint}"
        if row.agent_id or not traits.dialog_works_during_hold:
            asker = "A subagent" if row.agent_id else traits.title
            return (
                f"{asker}'s dialog would stay hidden if it waited for hookwatch, "
                f"so answer in its terminal. {hint}"
            )
        return (
            "Its hook isn't waiting, as happens after a daemon restart, outside a terminal, or if "
            "it was asked before control was on. Answer where the session runs."
        )
