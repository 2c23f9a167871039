"""Keys act in the order typed, and one that decides something must be meant for what is in view."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App

# A key that comes sooner was pressed before its prompt could be seen.
READING_TIME_S = 0.4
# A held key first repeats after as much as 0.66 s, which is X11's default.
REPEAT_DELAY_S = 0.8
# Letters this close together are a word, which was meant for a text box.
TYPING_GAP_S = 0.4
MOVING_KEYS = ("j", "k", "g", "G")
# A widget that is being removed never reports back.
CATCH_UP_S = 1.0
TOO_FAST = "That key came too soon after the last. Wait a moment, then press again."


def is_text(app: App[Any], key: str, character: str | None) -> bool:
    """Whether a text box would take the key. Textual's own check misses `/`, `-` and `+`."""
    return app.focused is not None and app.focused.check_consume_key(key, character)


class Keyboard:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._last: events.Key | None = None
        # Of the key or click that is being acted on.
        self.pressed_at = 0.0
        self.repeated = False
        self.mid_word = False

    def note_click(self, click: events.MouseDown) -> None:
        self.pressed_at, self.repeated, self.mid_word = click.time, False, False

    async def take(self, key: events.Key) -> bool:
        """Run the key's binding, if it has one.

        Textual passes a key up through each widget's queue, where the next key can overtake what
        this one sets off: in `ja`, `a` would answer the prompt that `j` has left.
        """
        await self._catch_up()
        self._note(key)
        if is_text(self._app, key.key, key.character):
            return False
        bound = self._app.active_bindings.get(key.key)
        return bound is not None and await self._app.run_action(bound.binding.action, bound.node)

    def _note(self, key: events.Key) -> None:
        last, self._last = self._last, key
        self.pressed_at, self.repeated, self.mid_word = key.time, False, False
        if last is not None:
            gap = key.time - last.time
            letters = key.is_printable and last.is_printable and last.key not in MOVING_KEYS
            self.repeated = key.key == last.key and gap < REPEAT_DELAY_S
            self.mid_word = letters and gap < TYPING_GAP_S

    async def _catch_up(self) -> None:
        """Let earlier input have all its effects, which may include moving the focus."""
        app, settled = self._app, None
        with suppress(TimeoutError):
            async with asyncio.timeout(CATCH_UP_S):
                while (target := app.focused or app.screen) is not settled:
                    for node in target.ancestors_with_self:
                        reached = asyncio.Event()
                        if node is not app and node.call_later(reached.set):
                            await reached.wait()
                    settled = target


class KeyGuard:
    """Refuses a key that was pressed before what it would decide could be read."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    def restart(self) -> None:
        self._since = time.monotonic()

    @property
    def over(self) -> bool:
        return time.monotonic() - self._since >= READING_TIME_S

    def objection(self, keyboard: Keyboard) -> str | None:
        if keyboard.pressed_at - self._since < READING_TIME_S:
            return "This has only just appeared. Read it, then press again."
        return TOO_FAST if keyboard.repeated or keyboard.mid_word else None
