"""Every screen at four sizes, on a fixed day of sessions and with a stopped clock.

python -m tests.tui.snapshots           # update tests/data/snapshots after a change
python -m tests.tui.snapshots FOLDER    # also save each screen as an SVG picture there
"""

import asyncio
import json
import os
import sys
import time
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

import hookwatch
from hookwatch.client import Client
from hookwatch.live import LimitUse, Spender
from hookwatch_tui import keyboard
from tests.support.sandbox import Sandbox, wait_for
from tests.support.scripted import INTERACTIVE
from tests.tui.driver import dashboard

FOLDER = Path(__file__).parents[1] / "data" / "snapshots"
SIZES = [(40, 40), (80, 24), (160, 15), (160, 48)]
NOW = datetime(2026, 9, 15, 14, tzinfo=UTC)
# From the Overview: the keys to type, in bursts, and a text that shows that the screen has loaded.
SCENES = {
    "a prompt": ("", "git commit"),
    "always allow": ("A", "from now on"),
    "deny": ("d", "Tell Claude why"),
    "a question": ("j a", "Type another"),
    "a plan": ("jj \r", "Move the index"),
    "plan modes": ("jj \r G a", "auto-accept"),
    "a loop": ("jjj", "blocks "),
    "a reply": ("jjjj", "Stripe"),
    "replying": ("jjjj p", "next prompt"),
    "changes": ("jjjj v", "2 files"),
    "session": ("jjjj \r", "Bash pytest"),
    "events": ("3", "all "),
    "hooks": ("4", "No runs were recorded"),
    "history": ("5", "Sessions 6"),
    "sql": ("6", "Ask your"),
    "limits": ("L", "5-hour limit"),
    "help": ("?", "Prompts come first"),
}
REPLY = """Stripe webhook retries now use **exponential backoff**.

## What changed

- `retry()` waits 1 s, 2 s, 4 s and so on, up to [the limit](https://docs.example/retries)
- Failed events go to a dead-letter queue

| Attempt | Wait |
|---|---|
| 1 | 1 s |
| 6 | 32 s |

Shall I open a pull request?"""
PLAN = "# Move the index\n\n1. Build it at deploy time\n2. Drop the cron job\n\n<!-- ask first -->"
RULE = {
    "type": "addRules",
    "rules": [{"toolName": "Bash", "ruleContent": "git commit:*"}],
    "behavior": "allow",
    "destination": "localSettings",
}
HUNK = {
    "oldStart": 11,
    "oldLines": 3,
    "newStart": 11,
    "newLines": 4,
    "lines": [
        " def retry(event, attempt):",
        "-    sleep(1)",
        "+    wait = 2**attempt",
        "+    sleep(min(wait, 32))",
        "     return deliver(event)",
    ],
}
HOUR = timedelta(hours=1)
SPENDERS = [Spender("gone", "Port the importer", "/home/dev/api", 4.2)]
LIMITS = [
    LimitUse("five_hour", 82, NOW + 2 * HOUR, NOW - HOUR / 30, NOW + HOUR, SPENDERS),
    LimitUse("seven_day", 31, NOW + 70 * HOUR, NOW - HOUR / 30, None, SPENDERS),
]


class PastSession:
    """Writes a session's events and transcript, one second apart."""

    def __init__(self, sandbox, number, project, branch, minutes_ago, prompt):
        self._sandbox = sandbox
        self._id = f"{number}" * 8 + "-0000-4000-8000-000000000000"
        self._cwd, self._branch = f"/home/dev/{project}", branch
        self._file = sandbox.claude / "projects" / project / f"{self._id}.jsonl"
        self._file.parent.mkdir(parents=True, exist_ok=True)
        start = NOW - timedelta(minutes=minutes_ago)
        self._times = (start + timedelta(seconds=second) for second in count())
        self._calls = (f"toolu_{number}_{call}" for call in count())
        self.hook("UserPromptSubmit", prompt=prompt)
        self._line("user", {"role": "user", "content": prompt}, at=start)

    def hook(self, event, **fields):
        common = {"session_id": self._id, "cwd": self._cwd, "transcript_path": str(self._file)}
        window = {"context_window": {"context_window_size": 200_000}}
        payload = {"hook_event_name": event, **common, **window, **fields}
        time_ns = int(next(self._times).timestamp()) * 10**9
        self._sandbox.spool(payload, time_ns=time_ns, env=INTERACTIVE, notify=False)

    def start(self, tool, **tool_input):
        call = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": next(self._calls)}
        block = {"type": "tool_use", "id": call["tool_use_id"], "name": tool, "input": tool_input}
        self._respond(block, "tool_use")
        self.hook("PreToolUse", **call)
        return call

    def run(self, tool, response, **tool_input):
        self.hook("PostToolUse", **self.start(tool, **tool_input), tool_response=response)

    def ask(self, tool, suggestions=(), **tool_input):
        self.start(tool, **tool_input)
        request = {"tool_name": tool, "tool_input": tool_input}
        self.hook("PermissionRequest", **request, permission_suggestions=suggestions)

    def finish(self, reply, again=False):
        self._respond({"type": "text", "text": reply}, "end_turn")
        self.hook("Stop", stop_hook_active=again, last_assistant_message=reply)

    def _respond(self, block, stop_reason):
        usage = {"input_tokens": 42_000, "output_tokens": 900}
        message = {"id": next(self._calls), "model": "model-1", "content": [block], "usage": usage}
        self._line("assistant", message | {"stop_reason": stop_reason})

    def _line(self, kind, message, at=None):
        at = (at or next(self._times)).isoformat()
        line = {"type": kind, "sessionId": self._id, "uuid": f"{self._id}{at}", "timestamp": at}
        with self._file.open("a") as file:
            place = {"cwd": self._cwd, "gitBranch": self._branch}
            print(json.dumps(line | place | {"message": message}), file=file)


def record_day(sandbox):
    sandbox.write_config("alerts.kinds = []\n[prices.model-1]\ninput = 3\noutput = 15\n")
    cart = PastSession(sandbox, 1, "shop", "fix/cart-rounding", 9, "Fix the cart's rounding")
    cart.ask("Bash", [RULE], command="git commit -am 'Round each line, then sum'")
    gifts = PastSession(sandbox, 2, "shop", "gift-messages", 6, "Add gift messages")
    options = [{"label": "Checkout", "description": "One per order"}, {"label": "Cart"}]
    gifts.ask("AskUserQuestion", questions=[{"question": "Where do they go?", "options": options}])
    PastSession(sandbox, 3, "docs", "main", 4, "Speed up search").ask("ExitPlanMode", plan=PLAN)
    loop = PastSession(sandbox, 4, "api", "rate-limits", 12, "Make the tests pass")
    for stop in range(4):
        loop.finish("The tests should pass now.", again=stop > 0)
    loop.start("Bash", command="pytest -x")
    done = PastSession(sandbox, 5, "shop", "stripe-retries", 30, "Retry failed webhooks")
    path = "/home/dev/shop/webhooks.py"
    edit = {"filePath": path, "originalFile": "", "structuredPatch": [HUNK]}
    done.run("Edit", edit, file_path=path, old_string="sleep(1)", new_string="sleep(wait)")
    path, text = "/home/dev/shop/dead_letters.py", "QUEUE = []\n"
    created = {"type": "create", "filePath": path, "content": text, "structuredPatch": []}
    done.run("Write", created, file_path=path, content=text)
    done.run("Bash", {"stdout": "12 passed", "stderr": ""}, command="pytest -q")
    done.finish(REPLY)
    PastSession(sandbox, 6, "infra", "main", 2, "Upgrade Postgres").start(
        "Bash", command="make plan"
    )
    client = sandbox.start_daemon()
    wait_for(lambda: sum(bool(row.cost_usd) for row in client.status().sessions) == 6)


class StoppedClock(datetime):
    @classmethod
    def now(cls, tz=None):
        return NOW


def _as_if_held(update):
    """Add what only a running Claude Code gives, and hide the machine's name."""
    if isinstance(update, hookwatch.Status):
        update.answerable = [row.id for row in update.pending]
        update.reachable = [row.session_id for row in update.sessions]
        update.limits = LIMITS
        update.daemon = replace(update.daemon, control=True, host="laptop")
        update.sessions = [replace(row, host="laptop") for row in update.sessions]
    return update


@asynccontextmanager
async def fixed_dashboard(sandbox, size):
    watch, prompt = Client.watch, Client.prompt

    def watch_held(client):
        stream = watch(client)
        stream._items = map(_as_if_held, stream._items)
        return stream

    with ExitStack() as stack:
        stack.enter_context(patch("hookwatch_tui.state.periods.datetime", StoppedClock))
        stack.enter_context(patch.object(Client, "watch", watch_held))
        held = lambda *args: replace(prompt(*args), answerable=True)  # noqa: E731
        stack.enter_context(patch.object(Client, "prompt", held))
        stack.enter_context(patch.object(keyboard.KeyGuard, "refusal", lambda *_: None))
        stack.enter_context(patch.object(keyboard, "TYPING_GAP_S", 0))
        time.tzset()
        # Over a socket, the doctor doesn't run and so names none of this machine's files.
        async with dashboard(sandbox, size, hookwatch.connect(sandbox.home.socket)) as user:
            await user.until(lambda: user.app.state.live.today, "today's totals")
            yield user


async def play(user, scene):
    while len(user.app.screen_stack) > 1:
        await user.press("escape")
    await user.app.action_go("overview")
    await user.type("g")
    keys, loaded = SCENES[scene]
    for key in keys.split(" "):
        if pane := getattr(user.app.screen, "pane", None):
            await user.until(lambda pane=pane: pane.prompt or not pane.permission, "the prompt")
        await user.type(key)
    await user.sees(loaded)


def screen_text(user):
    """Of a dialog, only its box: the screen behind it has a snapshot of its own."""
    x, y, width, height = next(iter(user.app.screen.query("#box")), user.app.screen).region
    lines = (strip.crop(x, x + width).text for strip in user.strips[y : y + height])
    return "".join(f"{line.rstrip()}\n" for line in lines)


def snapshot_file(size):
    return FOLDER / "{}x{}.txt".format(*size)


async def update(sandbox, size, pictures):
    screens = []
    async with fixed_dashboard(sandbox, size) as user:
        for scene in SCENES:
            await play(user, scene)
            shown = None
            while shown != (shown := screen_text(user)):
                await asyncio.sleep(0.4)
            screens.append(f"=== {scene}\n{shown}")
            if pictures:
                name = "{}x{}-{}.svg".format(*size, scene.replace(" ", "-"))
                (pictures / name).write_text(user.app.export_screenshot(simplify=True))
    snapshot_file(size).write_text("".join(screens))


def main():
    pictures = Path(sys.argv[1]) if sys.argv[1:] else None
    for folder in filter(None, [FOLDER, pictures]):
        folder.mkdir(exist_ok=True)
    for size in SIZES:
        with Sandbox() as sandbox, patch.dict(os.environ, sandbox.env, clear=True):
            record_day(sandbox)
            asyncio.run(update(sandbox, size, pictures))


if __name__ == "__main__":
    main()
