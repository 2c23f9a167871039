"""The Hooks screen, a hook's runs, and hook time in the Session timeline."""

import json
import time

import pytest

from hookwatch_shims.installer import mod_state
from tests.support.scripted import install
from tests.tui.driver import dashboard

pytestmark = pytest.mark.slow

GATE = "echo replayed >ran; echo No >&2"


@pytest.fixture
def turn(sandbox):
    """A turn of 38 s whose Edit takes 50 ms, after a traced hook of 8 s and before one of 12."""
    install(sandbox)
    hooks = {
        event: [{"matcher": "Edit", "hooks": [{"type": "command", "command": command}]}]
        for event, command in (("PreToolUse", GATE), ("PostToolUse", "format.sh"))
    }
    (sandbox.project / ".claude").mkdir()
    (sandbox.project / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))
    start = time.time() - 100

    def fire(second, name, **fields):
        payload = {"hook_event_name": name, "session_id": "s", "cwd": str(sandbox.project)}
        sandbox.spool(payload | fields, time_ns=int((start + second) * 1e9))

    call = {"tool_name": "Edit", "tool_input": {"file_path": "cart.py"}, "tool_use_id": "t"}
    before = {"event": "PreToolUse", "tool_use_id": "t", "duration_ms": 8000}
    fire(0, "UserPromptSubmit", prompt="Fix the cart")
    fire(10, "PreToolUse", **call)
    fire(10.001, "HookwatchRun", command=GATE, exit_code=1, stderr="lint: 3 errors", **before)
    wait = {"kind": "wait", "at": (start + 10) * 1000, "hooks": 2, **before}
    fire(18, "HookwatchMod", records=[wait])
    fire(18.05, "PostToolUse", duration_ms=50, **call)
    fire(30.06, "PostToolBatch", tool_calls=[call])
    fire(38, "Stop")


async def test_a_hook_leads_to_its_runs_and_a_run_to_explain_replay_and_its_session(sandbox, turn):
    async with dashboard(sandbox, (160, 48)) as user:
        await user.press("4")
        await user.sees("Hooks took an estimated 53% of working time (20.0s of 38.0s)")
        assert user.selected.split()[:6] == [
            "▌PostToolUse",
            "format.sh",
            "†",
            "shop",
            "~12.0s",
            "1",
        ]
        await user.press("enter")
        await user.sees("only the wait is known")
        await user.press("enter")
        await user.sees("Estimated from the gaps", '"duration_ms": 50')

        await user.press("escape", "escape", "j", "enter")
        await user.sees("error lint: 3 errors", "newest first")
        await user.press("enter")
        await user.sees("exit code   1", "stderr      lint: 3 errors", '"file_path": "cart.py"')
        await user.press("x")
        await user.sees("Explain", "✓ matched")
        await user.press("escape", "R")
        await user.sees("side effects included")
        assert not (sandbox.project / "ran").exists()
        await user.choose("j")
        await user.sees("stderr: No")
        assert (sandbox.project / "ran").read_text() == "replayed\n"
        await user.press("escape", "s")
        await user.until(lambda: "⚙ PreToolUse hook error" in user.selected, "the run's step")


async def test_the_timeline_blames_the_hooks_and_not_the_tool(sandbox, turn):
    async with dashboard(sandbox, (100, 30)) as user:
        await user.press("5")
        await user.sees("Fix the cart")
        await user.press("enter")
        await user.sees("hooks ~20.0s", "⚙ PostToolUse hooks")
        assert " 50ms " in user.line_with("Edit cart.py")
        assert "▓▓▓▓▓▓▓▓" in user.line_with("Edit cart.py")
        assert " ~12.0s " in user.line_with("⚙ PostToolUse hooks")
        assert user.text.count("⚙ PreToolUse") == 1


async def test_a_side_pane_ranks_hooks_and_offers_the_mod(sandbox, turn):
    async with dashboard(sandbox, (40, 40)) as user:
        await user.press("4")
        await user.sees("m installs the mod", "~12.0s")
        await user.press("p")
        await user.sees("shop: format.sh")
        await user.press("m")
        await user.choose()
        await user.stops_seeing("m installs the mod")
        await user.until(lambda: mod_state(sandbox.home).installed, "the mod")
