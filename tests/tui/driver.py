"""The dashboard under Textual's Pilot, read as the text that a user would see."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual._xterm_parser import XTermParser

from hookwatch_tui import keyboard
from hookwatch_tui.app import Dashboard
from hookwatch_tui.state.preferences import Preferences
from tests.support.scripted import printed

TIMEOUT_S = 60


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def selected(self):
        return "\n".join(line for line in self.text.splitlines() if "▌" in line)

    @property
    def underlined(self):
        segments = (segment for strip in self.strips for segment in strip)
        return "".join(part.text for part in segments if part.style and part.style.underline)

    def line_with(self, text):
        return next(line for line in self.text.splitlines() if text in line)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def settle(self):
        await self.app.input_queue.join()
        await self.pilot.pause()

    async def type(self, text):
        """In one burst, as a fast typist's keys arrive."""
        for event in XTermParser().feed(text):
            self.app.post_message(event)
        await self.pilot.pause()
        await self.settle()

    async def click_on(self, text, times=1):
        y, line = next((y, line) for y, line in enumerate(self.text.splitlines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)

    async def until(self, check, what="a condition"):
        deadline = time.monotonic() + TIMEOUT_S
        while not (value := check()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"
            await asyncio.sleep(0.03)
        return value

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts), texts)

    async def stops_seeing(self, text):
        await self.until(lambda: text not in self.text, f"{text!r} to go")

    async def reads_prompt(self):
        """Wait as a person does, who looks at a prompt before answering it."""
        await self.until(lambda: hasattr(self.app.screen, "pane"), "a screen with a prompt")
        pane = self.app.screen.pane
        await self.until(lambda: pane.prompt and pane.prompt.answerable, "an answerable prompt")
        await self.pilot.pause()
        await self.hesitates(pane.guard)

    async def hesitates(self, guard):
        await self.until(lambda: guard.elapsed, "the reading time")
        rested = self.app.state.key.time + keyboard.REPEAT_DELAY_S
        await self.until(lambda: time.monotonic() > rested, "the last key to be let go")

    async def choose(self, *moves):
        await self.until(lambda: hasattr(self.app.screen, "choices"), "a choice")
        await self.hesitates(self.app.screen.guard)
        await self.press(*moves, "enter")


@asynccontextmanager
async def dashboard(sandbox, size=(80, 24), client=None):
    client = client or sandbox.client()
    app = Dashboard(client, Preferences(sandbox.home.root / "dashboard.json"))
    async with app.run_test(size=size) as pilot:
        user = User(pilot)
        await user.until(lambda: app.state.live.status or app.state.live.outage, "the daemon")
        yield user


async def printed_by(user, shim):
    await user.until(lambda: shim.poll() is not None, "the shim to end")
    return printed(shim)["hookSpecificOutput"]["decision"]
