"""Give a session its next prompt, through the mod that runs inside it.

The mod polls for a message's id, claims its text, submits it and reports the result. Only one claim
succeeds, and none after the sender has been told that it was not sent. So no prompt arrives twice.
"""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from hookwatch.clients import CLAUDE_CODE, traits_of
from hookwatch.errors import HookwatchError
from hookwatch.live import Delivery
from hookwatch.output.text import one_line
from hookwatch_daemon.control.lookup import live_session_id
from hookwatch_daemon.control.prompts import CONTROL_IS_OFF
from hookwatch_daemon.live import Update
from hookwatch_daemon.services import Services

MAX_TEXT_CHARS = 100_000
POLL_S = 25.0
# A mod polls again at once, or after a second if it is headless or the daemon was away.
CLAIM_TIMEOUT_S = 5.0
NO_MOD = (
    "That session's mod does not answer, so nothing was sent. Sending needs "
    "`hookwatch install --mod`, and a session that was started after it."
)


@dataclass(slots=True)
class _Message:
    session_id: str
    text: str
    state: Literal["new", "offered", "claimed", "done"] = "new"
    refusal: str | None = None
    sender_waits: bool = True


class Outbox:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._messages: dict[str, _Message] = {}
        # For each session whose mod polls, the timer that removes it if the polls stop.
        self._reachable: dict[str, asyncio.TimerHandle] = {}
        self._changed = asyncio.Event()
        services.live.subscribe(self._drop_messages_of_ended_sessions)

    async def send(self, typed_session: str, text: str, wait_s: float) -> Delivery:
        if not text.strip():
            raise HookwatchError("There is no text to send.")
        if text.lstrip().startswith("/"):
            raise HookwatchError("A slash command can't be sent. Type it in the session itself.")
        if len(text) > MAX_TEXT_CHARS:
            raise HookwatchError(f"A prompt can have at most {MAX_TEXT_CHARS:,} characters.")
        sessions = self._services.live.rows.sessions
        session_id = live_session_id(typed_session, sessions)
        client = next(row.client for row in sessions if row.session_id == session_id)
        if client != CLAUDE_CODE:
            title = traits_of(client).title
            raise HookwatchError(f"Sending is for Claude Code, and that session is {title}'s.")
        if not self._services.home.control_switch.exists():
            raise HookwatchError(CONTROL_IS_OFF)
        message_id = secrets.token_hex(16)
        message = self._messages[message_id] = _Message(session_id, text)
        self._wake()
        try:
            if not await self._until(lambda: message.state in ("claimed", "done"), CLAIM_TIMEOUT_S):
                raise HookwatchError(NO_MOD)
            done = await self._until(lambda: message.state == "done", wait_s)
        finally:
            message.sender_waits = False
            if message.state != "claimed":
                self._messages.pop(message_id, None)
        if message.refusal is not None:
            raise HookwatchError(f"The prompt was not delivered: {message.refusal}")
        return Delivery(session_id, "delivered" if done else "queued")

    async def poll(self, session_id: str, *, long: bool) -> str | None:
        """The id of the session's next message. A long poll waits for one."""

        def next_id() -> str | None:
            own = (item for item in self._messages.items() if item[1].session_id == session_id)
            return next((id for id, message in own if message.state == "new"), None)

        self._keep_reachable(session_id, POLL_S + CLAIM_TIMEOUT_S)
        await self._until(lambda: next_id() is not None, POLL_S if long else 0)
        if message_id := next_id():
            self._messages[message_id].state = "offered"
        return message_id

    def claim(self, message_id: str) -> str:
        message = self._messages.get(message_id)
        if message is None or message.state != "offered":
            raise HookwatchError("that message was withdrawn or already claimed")
        message.state = "claimed"
        self._wake()
        return message.text

    def finish(self, message_id: str, refusal: str | None) -> None:
        """`refusal` is None if the session has taken the prompt."""
        if (message := self._messages.pop(message_id, None)) is None:
            return
        message.state, message.refusal = "done", None if refusal is None else one_line(refusal)
        self._wake()
        if refusal is not None and not message.sender_waits:
            self._services.problems.notice(
                "send",
                f"a prompt queued for session {message.session_id[:8]} was not delivered",
                "The session ended, or refused it. Send it again.",
            )

    async def _until(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while not condition():
                    await self._changed.wait()
        return condition()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _keep_reachable(self, session_id: str, for_s: float) -> None:
        def expire() -> None:
            del self._reachable[session_id]
            self._services.live.set_reachable(self._reachable)

        if timer := self._reachable.get(session_id):
            timer.cancel()
        self._reachable[session_id] = asyncio.get_running_loop().call_later(for_s, expire)
        self._services.live.set_reachable(self._reachable)

    def _drop_messages_of_ended_sessions(self, update: Update) -> None:
        if self._messages and update.rows is not None:
            live = {session.session_id for session in update.rows.sessions}
            for message_id, message in list(self._messages.items()):
                if message.session_id not in live:
                    self.finish(message_id, "the session ended first.")
