import threading

import pytest

from hookwatch.client import Client
from hookwatch.live import Decision, Delivery
from hookwatch_tui import keyboard
from tests.support.scripted import HEADLESS, ScriptedSession
from tests.tui.driver import dashboard, printed_by

pytestmark = pytest.mark.slow

RULE = {
    "type": "addRules",
    "rules": [{"toolName": "Bash", "ruleContent": "make:*"}],
    "behavior": "allow",
    "destination": "localSettings",
}
QUESTIONS = [
    {"question": "Which colour?", "options": [{"label": "Red"}, {"label": "Blue"}]},
    {
        "question": "Which sizes?",
        "options": [{"label": "S"}, {"label": "M"}, {"label": "L"}],
        "multiSelect": True,
    },
    {"question": "Which name?", "options": [{"label": "Cart"}]},
]


async def test_one_key_allows_a_prompt_that_is_in_view_unmasked(sandbox, session):
    token = "ghp_" + "aB3" * 12
    shim, row = session.held(tool_input={"command": f"deploy {token}"})
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.sees(f"$ deploy {token}")
        await user.press("a")
        assert await printed_by(user, shim) == {"behavior": "allow"}
        await user.sees("Allowed Bash")
        await user.stops_seeing("Waiting for you")
    recorded = sandbox.sql(f"select outcome, decided_by from permissions where id = '{row.id}'")
    assert recorded == [{"outcome": "allowed", "decided_by": "hookwatch"}]


async def test_a_long_input_must_be_scrolled_to_its_end(sandbox, client, session):
    lines = [f"echo {number}" for number in range(60)]
    shim, row = session.held(tool_input={"command": "\n".join([*lines, "rm -rf last"])})
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.press("a")
        await user.reads_prompt()
        await user.press("a")
        await user.sees("There is more below")
        assert "$ echo 0" in user.text
        assert client.status().answerable == [row.id]
        await user.press("G")
        await user.sees("rm -rf last")
        await user.press("a")
        assert await printed_by(user, shim) == {"behavior": "allow"}


@pytest.mark.parametrize("in_dialog", [False, True])
async def test_a_key_never_lands_on_the_next_prompt(
    sandbox, client, session, monkeypatch, in_dialog
):
    _, first = session.held(tool_input={"command": "ls"})
    _, second = session.held(tool_input={"command": "rm -rf /srv"})
    async with dashboard(sandbox) as user:
        if in_dialog:
            await user.sees("rm -rf /srv")
            await user.press("enter")
        await user.reads_prompt()
        # However slow this machine is, the keys below come too soon after the change.
        monkeypatch.setattr(keyboard, "READING_TIME_S", 3600)
        client.decide(first.id, Decision("deny"))
        await user.until(lambda: len(user.app.state.live.pending) == 1)
        await user.press("a")
        await user.sees("no longer waiting" if in_dialog else "$ rm -rf /srv")
        await user.press("a", "a")
        await user.sees("no longer waiting" if in_dialog else "only just appeared")
        assert client.status().answerable == [second.id]


async def test_always_shows_the_rule_before_it_is_saved(sandbox, client, session):
    shim, row = session.held(suggestions=[RULE])
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.press("A")
        await user.sees(
            "Always allow Bash", "shop  Fix the cart", "allow Bash(make:*)", "settings.local.json"
        )
        assert "{" not in user.text
        await user.press("escape")
        assert client.status().answerable == [row.id]
        await user.reads_prompt()
        await user.press("A")
        await user.choose()
        assert await printed_by(user, shim) == {"behavior": "allow", "updatedPermissions": [RULE]}


async def test_deny_sends_the_message(sandbox, session):
    shim, _ = session.held()
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.type("dask again, 1q/\r")
        assert await printed_by(user, shim) == {"behavior": "deny", "message": "ask again, 1q/"}


async def test_questions_are_answered_by_choice_by_ticks_and_in_words(sandbox, session):
    shim, _ = session.held("AskUserQuestion", {"questions": QUESTIONS})
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.press("a")
        await user.sees("1/3", "Type another answer")
        await user.choose("j")
        await user.sees("2/3")
        await user.choose("space", "j", "j", "space")
        await user.sees("3/3")
        await user.choose("j")
        await user.type("Bag\r")
        answers = (await printed_by(user, shim))["updatedInput"]["answers"]
    assert answers == {"Which colour?": "Blue", "Which sizes?": "S, L", "Which name?": "Bag"}


async def test_a_plan_is_rendered_and_approved_into_the_chosen_mode(sandbox, session):
    plan = {"plan": "# Plan\n\n1. Touch **a** [file](https://a.example).\n\n<!-- and push -->\n"}
    shim, _ = session.held("ExitPlanMode", plan)
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.sees("1. Touch a file (https://a.example).", "<!-- and push -->")
        await user.press("a")
        await user.sees("1 Yes, and manually approve edits", "2 Yes, and auto-accept edits")
        await user.hesitates(user.app.screen.guard)
        await user.press("2")
        mode = {"type": "setMode", "mode": "acceptEdits", "destination": "session"}
        approval = {"behavior": "allow", "updatedInput": plan, "updatedPermissions": [mode]}
        assert await printed_by(user, shim) == approval


async def test_number_keys_pick_and_tick_but_not_an_option_out_of_view(sandbox, session):
    long = [{"label": f"Name {n}", "description": "a\nb\nc"} for n in range(1, 9)]
    questions = [*QUESTIONS[:2], {"question": "Which name?", "options": long}]
    shim, _ = session.held("AskUserQuestion", {"questions": questions})
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.press("a")
        for shown, keys in (("1/3", "2"), ("2/3", "13"), ("■ L", ["enter"]), ("3/3", "8")):
            await user.sees(shown)
            await user.hesitates(user.app.screen.guard)
            await user.press(*keys)
        await user.sees("▌8 Name 8")
        await user.hesitates(user.app.screen.guard)
        assert shim.poll() is None
        await user.press("8")
        answers = (await printed_by(user, shim))["updatedInput"]["answers"]
    assert list(answers.values()) == ["Blue", "S, L", "Name 8"]


async def test_a_subagents_prompt_says_why_it_cannot_be_answered(sandbox, session):
    session.hook("SubagentStart", agent_id="a1", agent_type="Explore")
    session.ask(agent_id="a1")
    async with dashboard(sandbox) as user:
        await user.sees("in terminal", "answer in its", "t tmux")
        assert "a allow" not in user.text


async def test_one_key_breaks_a_loop(sandbox, session):
    session.loop(2)
    async with dashboard(sandbox) as user:
        await user.sees("2 blocks", "b break")
        await user.press("b")
        await user.sees("breaking")
    assert session.stop(True)["continue"] is False


async def test_a_deferred_call_can_be_copied_and_dismissed(sandbox, client):
    session = ScriptedSession(sandbox, HEADLESS)
    call = {"tool_name": "Bash", "tool_input": {"command": "deploy"}, "tool_use_id": "toolu_1"}
    session.hook("PreToolUse", **call)
    deferral = {"toolUseID": "toolu_1", "toolName": "Bash", "toolInput": call["tool_input"]}
    session.write(type="attachment", attachment={"type": "hook_deferred_tool", **deferral})
    session.hook("SessionEnd", reason="other")
    client.status()
    async with dashboard(sandbox) as user:
        await user.sees("deferred", "x dismiss", "A hook deferred")
        await user.press("c")
        assert f"--resume {session.id}" in user.app.clipboard
        await user.hesitates(user.app.screen.pane.guard)
        await user.press("x")
        await user.sees("No live sessions")
    assert client.status().pending == []


async def test_a_long_rule_is_read_to_its_end_before_it_is_saved(sandbox, client, session):
    content = "\n".join(f"step {number};" for number in range(30))
    rule = {**RULE, "rules": [{"toolName": "Bash", "ruleContent": content}]}
    shim, row = session.held(suggestions=[rule, RULE])
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.press("A")
        await user.choose()
        await user.sees("Bash(step 0;", "There is more below")
        assert client.status().answerable == [row.id]
        await user.type("j" * 10)
        await user.sees("step 20;")
        await user.type("j" * user.app.screen.choices.lines_below)
        await user.sees("settings.local.json")
        await user.choose()
        assert await printed_by(user, shim) == {"behavior": "allow", "updatedPermissions": [rule]}


@pytest.mark.parametrize("key", ["A", "d"])
async def test_a_dialog_says_when_its_prompt_was_answered_elsewhere(sandbox, client, session, key):
    _, row = session.held(suggestions=[RULE])
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.press(key)
        await user.sees("esc close")
        client.decide(row.id, Decision("allow"))
        await user.sees("This prompt is no longer waiting.", "esc close")


async def test_the_palette_leads_to_the_prompt_but_does_not_allow_it(sandbox, client, session):
    _, row = session.held()
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.type(":allow")
        await user.sees("to allow or deny it")
        await user.stops_seeing("Go to Events")
        await user.press("enter")
        await user.sees("a allow", "esc close")
        assert client.status().answerable == [row.id]


async def test_a_reply_that_cannot_be_sent_says_why_and_is_kept(sandbox, session):
    sandbox.home.control_switch.unlink()
    async with dashboard(sandbox) as user:
        await user.sees("p reply")
        await user.type("pNow add a test")
        await user.press("ctrl+j", "q")
        await user.sees("Replying needs")
        await user.press("enter")
        await user.sees("Control is off", "p reopens it")
        assert "Delivered" not in user.text
        for _ in ("after the failure", "after esc"):
            await user.press("escape", "p")
            await user.until(lambda: getattr(user.app.focused, "text", "") == "Now add a test\nq")


async def test_a_row_says_that_its_reply_is_queued_until_it_is_taken(sandbox, session, monkeypatch):
    taken = threading.Event()

    def send(_client, session_id, _text, wait):
        taken.wait(60)
        return Delivery(session_id, "delivered")

    monkeypatch.setattr(Client, "send", send)
    async with dashboard(sandbox) as user:
        await user.sees("p reply")
        await user.type("pAnd a test\r")
        await user.until(lambda: "reply queued" in user.selected, "the row to say so")
        taken.set()
        await user.sees("Delivered")
        await user.stops_seeing("reply queued")


async def test_a_prompt_that_the_cursor_fell_on_is_opened_before_it_is_allowed(sandbox, session):
    async with dashboard(sandbox) as user:
        await user.sees("▌● working")
        shim, _ = session.held(tool_input={"command": "rm -rf /srv"})
        await user.reads_prompt()
        assert "a allow" not in user.text
        await user.press("a")
        await user.sees("$ rm -rf /srv", "a allow", "esc close")
        assert shim.poll() is None
