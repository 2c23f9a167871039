import json
import time

import pytest

from hookwatch_cli.demo.actor import Actor, ScriptedCall
from hookwatch_cli.demo.stage import Past
from hookwatch_cli.demo.user_hooks import TEST_GATE
from hookwatch_tui.state import event_search
from tests.support.sandbox import wait_for
from tests.support.scripted import install
from tests.tui.driver import dashboard

pytestmark = pytest.mark.slow

EDIT = {"file_path": "/srv/cart.py", "old_string": "a = 1\nkeep", "new_string": "a = 2\nkeep"}


@pytest.fixture
def yesterday(sandbox):
    """One ended session with a wait, an edit, a subagent, a loop and hooks of the user's."""
    sandbox.home.create()
    stage = Past(time.time() - 86400, sandbox.home.spool)
    actor = Actor(stage, sandbox.claude, "my shop", seed="1")
    actor.start("Rounding bug")
    actor.prompt("Fix the rounding")
    actor.ask(ScriptedCall("Bash", {"command": "npm test"}, "3 passing"))
    actor.run(ScriptedCall("Edit", EDIT))
    actor.delegate(
        (
            "Find callers",
            lambda agent: agent.run(ScriptedCall("Grep", {"pattern": "round"})) or "None",
        )
    )
    actor.finish("Nearly", (TEST_GATE, "Tests fail"))
    actor.finish("Almost", (TEST_GATE, "Tests fail"))
    actor.finish("The half cent is gone.")
    actor.end()
    client = install(sandbox)
    wait_for(lambda: client.sql("from messages where text like '%half cent%'").fetchall())
    return client.sql("from sessions").fetchone()


async def test_history_charts_searches_and_copies(sandbox, yesterday):
    async with dashboard(sandbox) as user:
        await user.press("5")
        await user.sees("Cost by day", f"${yesterday.cost_usd:.2f}", "█", "Rounding bug")
        await user.press("c")
        assert (
            user.app.clipboard
            == f"cd '/home/dev/my shop' && claude --resume {yesterday.session_id}"
        )
        await user.press("minus")
        await user.sees("last 7 days")
        await user.type("+/HALF CENT\r")
        await user.sees("The half cent is gone.", "my shop@main")
        assert "Rounding bug" not in user.text
        await user.press("enter")
        await user.until(lambda: "» The half cent is gone." in user.selected, "the reply")
        await user.press("3")
        await user.sees("SessionEnd", "my shop@main")


async def test_a_search_leads_past_its_sessions_to_the_matches_in_text(sandbox, session):
    async with dashboard(sandbox) as user:
        await user.type("5/cart\r")
        await user.sees("matches in text follow", "] text matches")
        await user.press("]")
        await user.sees("[ sessions")
        assert "prompt" in user.selected


async def test_a_session_nests_its_steps_and_shows_each_in_full(sandbox, yesterday):
    async with dashboard(sandbox, (160, 48)) as user:
        await user.press("5")
        await user.sees("Rounding bug")
        await user.press("enter")
        await user.sees("❯ 1 Fix the rounding", "Stop loop 2 blocks", "» The half cent is gone.")
        assert "░" in user.line_with("Bash npm test")
        assert "│ ◆ permission allowed" in user.text
        assert "│ ⚙ PreToolUse hook …/guard-shell.sh" in user.text
        assert user.text.index("Agent(Explore) Find callers") < user.text.index("│ ✓ Grep round")

        await user.click_on("Edit /srv/cart.py")
        await user.sees("- a = 1", "+ a = 2", "  keep")
        await user.click_on("Bash npm test", times=2)
        await user.sees("$ npm test", "Result", "3 passing")
        await user.press("v")
        await user.sees('"hook_event_name": "PostToolUse"')


async def test_an_open_session_follows_live(sandbox, session):
    async with dashboard(sandbox) as user:
        await user.sees("● working")
        await user.press("enter")
        await user.sees("Fix the cart")
        for number in (2, 3, 4):
            session.stop(False)
            session.hook("UserPromptSubmit", prompt=f"Step {number}")
            await user.sees(f"❯ {number} Step {number}")
        session.held(tool_input={"command": "make deploy"})
        await user.sees("Bash make deploy", "waiting for you", "a prompt")
        assert "Fix the cart" in user.selected
        assert user.text.count("Step 2") == 1


async def test_events_follow_pause_and_reach_back(sandbox, client, session):
    total = event_search.PAGE + 50
    for number in range(total):
        # Spread over weeks, so that a page takes several slices of time.
        moment = time.time_ns() - (total - number) * 3600 * 10**9
        note = {
            "hook_event_name": "Notification",
            "session_id": "old",
            "message": f"note {number}.",
        }
        sandbox.spool(note, time_ns=moment)
    client.status()
    async with dashboard(sandbox) as user:
        await user.press("3")
        await user.sees("following", f"note {total - 1}.", "Fix the cart")
        await user.press("k")
        session.hook("Notification", message="fresh news")
        await user.sees("paused", "1 new event below")
        assert "Fix the cart" in user.selected

        await user.press("g")
        await user.sees(f"all {total + 2} events")
        await user.press("g")
        await user.until(lambda: "note 0." in user.selected)
        await user.press("f")
        await user.sees("following", "fresh news")

        await user.type("/note 7. !17.\r")
        await user.sees("all 40 events", "note 447.")
        session.hook("Notification", message="note 1007.")
        session.hook("Notification", message="note 1017.")
        session.hook("Notification", message="note 1027.")
        await user.sees("note 1027.", "all 42 events")
        await user.press("escape")
        await user.type("/session:old before:10d\r")
        await user.sees("note 210.", "all 211 events")


async def test_an_event_explains_the_users_hooks_and_the_doctor_finds_their_faults(
    sandbox, session
):
    file = sandbox.claude / "settings.json"
    settings = json.loads(file.read_text())
    gate = {"matcher": "bash", "hooks": [{"type": "command", "command": "echo gate"}]}
    settings["hooks"]["PreToolUse"].append(gate)
    file.write_text(json.dumps(settings))
    session.hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id="t1")
    for milliseconds, code in ((10, 0), (20, 0), (900, 127)):
        run = {"hookEvent": "PostToolUse", "command": "fmt.sh", "durationMs": milliseconds}
        kind = "hook_non_blocking_error" if code else "hook_success"
        session.write(
            type="attachment",
            attachment={"type": kind, "exitCode": code, "stderr": "no prettier", **run},
        )
    async with dashboard(sandbox, (160, 48)) as user:
        await user.press("3")
        await user.sees("PreToolUse")
        await user.press("enter")
        await user.sees("Your hooks", "skipped", "echo gate", "$ ls")
        await user.press("escape", "4")
        await user.sees("fmt.sh", "no prettier", "✗ error")
        assert user.line_with("fmt.sh").split()[4:10] == ["3", "20ms", "812ms", "0", "1", "0"]
        assert user.line_with("echo gate").split()[:4] == ["PreToolUse", "echo", "gate", "–"]
        await user.click_on("✗ error")
        await user.sees("fix ", "settings.json")


async def test_sql_runs_copies_saves_and_remembers(sandbox, session, monkeypatch):
    monkeypatch.chdir(sandbox.project)
    async with dashboard(sandbox, (120, 36)) as user:
        await user.type("6select event, 6*7 n from events\x12")
        await user.sees("Reports", "tool_calls")
        await user.sees("1 row", "UserPromptSubmit  42")
        await user.press("escape", "c")
        assert user.app.clipboard == "event,n\nUserPromptSubmit,42\n"
        for said in ("Saved the whole result", "exists; choose another name"):
            await user.press("w", *"o.json", "enter")
            await user.sees(said)
        saved = json.loads((sandbox.project / "o.json").read_text())
        assert saved == [{"event": "UserPromptSubmit", "n": 42}]
    async with dashboard(sandbox, (120, 36)) as user:
        await user.press("6")
        await user.sees("Query history", "tool_calls")
        await user.press("ctrl+p")
        assert user.app.screen.editor.text == "select event, 6*7 n from events"
        await user.click_on("tools", times=2)
        await user.sees("0 rows")
        await user.click_on("agents", times=2)
        await user.sees("agent_type")


async def test_sql_shows_errors_and_cancels(sandbox, client):
    async with dashboard(sandbox) as user:
        await user.press("6")
        editor = user.app.screen.editor
        editor.text = "select nope from events"
        await user.press("ctrl+r")
        await user.sees("Failed", '"nope"')
        editor.text = "select sum(hash(range)) from range(100000000000)"
        await user.press("ctrl+r")
        await user.sees("Running", "cancel")
        await user.press("escape")
        await user.sees("the query was cancelled")
        editor.text = "from range(30000)"
        await user.press("ctrl+r")
        await user.sees("The first 20,000 rows")
        await user.press("escape", "w", *"~/all.csv", "enter")
        await user.sees("Saved")
    assert len((sandbox.user_home / "all.csv").read_text().splitlines()) == 30001


async def test_changes_are_shown_for_a_session_and_for_each_turn(sandbox, session):
    def edit(name, *lines):
        hunk = {"oldStart": 7, "oldLines": 2, "newStart": 9, "newLines": 2, "lines": lines}
        response = {"filePath": str(sandbox.project / name), "structuredPatch": [hunk]}
        session.hook("PostToolUse", tool_name="Edit", tool_use_id=lines[0], tool_response=response)

    edit("a.py", " same", "-old", "+new\x1b[2J")
    session.stop(False)
    session.hook("UserPromptSubmit", prompt="More")
    edit("a.py", "+again")
    edit("b.py", "+other")
    async with dashboard(sandbox, (160, 48)) as user:
        await user.sees("v changes")
        await user.press("v")
        await user.sees("whole session", "2 files +3 -1", "+2 -1  a.py", "+1 -0  b.py")
        await user.sees("9   same", "8 - old", "10 + new\\x1b[2J")
        await user.press("[")
        await user.sees("turn 2", "2 files +2 -0")
        assert "old" not in user.text.replace("folder", "")
        await user.press("escape", "enter")
        await user.sees("2 files +3 -1", "+1 -0  b.py")
        assert "+1 -1" in user.line_with("❯ 1")
        await user.press("g", "v")
        await user.sees("turn 1", "1 file +1 -1")
        await user.press("D")
        await user.sees("not a git repository")
