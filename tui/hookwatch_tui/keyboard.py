"""Handle keys strictly in the order typed, and refuse an approval that was pressed by accident."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App

from hookwatch_tui.state.app_state import AppState, KeyPress

# A key that comes sooner than this after a prompt appeared was pressed without reading it.
READING_TIME_S = 0.4
# A held key first repeats after as much as 0.66 s, which is X11's default.
REPEAT_DELAY_S = 0.8
# Letters this close together are a word, which was meant for a text box.
TYPING_GAP_S = 0.4
MOVING_KEYS = ("j", "k", "g", "G")
# A widget that is being removed never empties its queue, so waiting for it needs a timeout.
DRAIN_TIMEOUT_S = 1.0
TOO_FAST = "That key came too soon after the last. Wait a moment, then press again."


def is_text(app: App[Any], key: str, character: str | None) -> bool:
    """Whether a text box would take the key. Textual's own check misses `/`, `-` and `+`."""
    return app.focused is not None and app.focused.check_consume_key(key, character)


class InputQueue:
    """Lets each key take full effect before the next one is handled.

    Textual passes a key up through each widget's message queue, so a later key can overtake an
    earlier one. If `ja` is typed fast, `a` would allow the prompt that `j` was about to leave.
    """

    def __init__(
        self, app: App[Any], state: AppState, forward: Callable[[events.Event], Awaitable[None]]
    ) -> None:
        """`forward` is Textual's own handling, for pasted text and for keys without a binding."""
        self._app = app
        self._state = state
        self._forward = forward
        self._queue = asyncio.Queue[events.Key | events.Paste]()
        self._last: events.Key | None = None

    def accept(self, event: events.Event) -> bool:
        """Return whether the event was queued."""
        if event.is_forwarded:
            return False
        if isinstance(event, events.MouseDown):
            self._state.key = KeyPress(event.time)
        if queued := isinstance(event, events.Key | events.Paste):
            self._queue.put_nowait(event)
        return queued

    async def join(self) -> None:
        await self._queue.join()

    async def run(self) -> None:
        while True:
            event = await self._queue.get()
            self._app.app_focus = True
            await self._drain_widgets()
            if not (isinstance(event, events.Key) and await self._run_binding(event)):
                await self._forward(event)
            self._queue.task_done()

    async def _run_binding(self, key: events.Key) -> bool:
        self._state.key, self._last = _classify(key, self._last), key
        if is_text(self._app, key.key, key.character):
            return False
        bound = self._app.active_bindings.get(key.key)
        return bound is not None and await self._app.run_action(bound.binding.action, bound.node)

    async def _drain_widgets(self) -> None:
        """Wait for the queues from the focused widget up to the app; again if the focus moves."""
        app, drained = self._app, None
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_TIMEOUT_S):
                while (target := app.focused or app.screen) is not drained:
                    for node in target.ancestors_with_self:
                        reached = asyncio.Event()
                        if node.call_later(reached.set):
                            await reached.wait()
                    drained = target


def _classify(key: events.Key, last: events.Key | None) -> KeyPress:
    if last is None:
        return KeyPress(key.time)
    gap = key.time - last.time
    letters = key.is_printable and last.is_printable and last.key not in MOVING_KEYS
    repeated = key.key == last.key and gap < REPEAT_DELAY_S
    return KeyPress(key.time, repeated, mid_word=letters and gap < TYPING_GAP_S)


class KeyGuard:
    """Refuses a key that was pressed before the user could read what it would approve."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    def restart(self) -> None:
        self._since = time.monotonic()

    @property
    def elapsed(self) -> bool:
        return time.monotonic() - self._since >= READING_TIME_S

    def refusal(self, key: KeyPress) -> str | None:
        if key.time - self._since < READING_TIME_S:
            return "This has only just appeared. Read it, then press again."
        return TOO_FAST if key.repeated or key.mid_word else None
