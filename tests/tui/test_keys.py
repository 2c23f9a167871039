"""Keys that arrive in a burst, held down or as part of a word."""

import string

import pytest
from textual import events

from hookwatch.live import Decision
from hookwatch_tui import keyboard
from tests.support.scripted import ScriptedSession
from tests.tui.driver import dashboard, printed_by

pytestmark = pytest.mark.slow


@pytest.fixture
def prompts(session):
    return [session.held(tool_input={"command": f"{word} command"}) for word in ("one", "two")]


def ids(prompts):
    return [row.id for _, row in prompts]


def post_keys(user, keys, gap_s):
    """Keys that were pressed `gap_s` apart, whatever the speed of this machine."""
    for number, key in enumerate(keys, 1):
        event = events.Key(key, key if len(key) == 1 else None)
        event.time = user.app.state.key.time + number * gap_s
        user.app.post_message(event)


async def test_a_key_behind_a_move_does_not_allow_the_prompt_that_was_left(
    sandbox, client, prompts
):
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.type("ja")
        await user.sees("$ two command")
        assert client.status().answerable == ids(prompts)


async def test_a_denial_behind_a_move_is_for_the_prompt_moved_to(sandbox, client, prompts):
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.type("jdno\r")
        assert await printed_by(user, prompts[1][0]) == {"behavior": "deny", "message": "no"}
        assert client.status().answerable == ids(prompts[:1])


async def test_a_move_behind_enter_does_not_change_what_opens(sandbox, prompts):
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.type("\rj")
        await user.sees("$ one command", "esc close")


async def test_keys_behind_a_filter_act_on_the_list(sandbox, prompts):
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.type("/command\rj")
        await user.sees("$ two command")
        assert user.app.tab_screen.filter_text == "command"


async def test_the_first_repeat_of_a_held_key_does_not_allow_what_it_opened(
    sandbox, client, prompts, monkeypatch
):
    ScriptedSession(sandbox).hook("UserPromptSubmit", prompt="Another")
    async with dashboard(sandbox) as user:
        await user.sees("● working")
        await user.reads_prompt()
        await user.press("G", "a")
        await user.sees("$ one command", "a allow", "esc close")
        monkeypatch.setattr(keyboard, "READING_TIME_S", -3600)
        post_keys(user, "a", 0.66)
        await user.sees("too soon after the last")
        assert client.status().answerable == ids(prompts)


async def test_a_message_for_a_prompt_that_has_gone_answers_no_other(
    sandbox, client, prompts, monkeypatch
):
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        client.decide(prompts[0][1].id, Decision("allow"))
        await user.stops_seeing("$ one command")
        await user.type("dba")
        await user.sees("$ two command", "a allow")
        monkeypatch.setattr(keyboard, "READING_TIME_S", -3600)
        post_keys(user, [*"dpa", "enter"], 0.15)
        await user.sees("too soon after the last")
        assert client.status().answerable == ids(prompts[1:])


async def test_a_second_enter_does_not_answer_the_next_question(sandbox, client, session):
    questions = [{"question": text, "options": [{"label": "Yes"}]} for text in ("Test?", "Ship?")]
    _, row = session.held("AskUserQuestion", {"questions": questions})
    async with dashboard(sandbox) as user:
        await user.reads_prompt()
        await user.press("a")
        await user.sees("1/2")
        await user.hesitates(user.app.screen.guard)
        await user.type("\r\r")
        await user.sees("2/2", "only just appeared")
        assert client.status().answerable == [row.id]


async def test_every_character_can_be_typed_into_a_text_box(sandbox, client):
    text = f"x{string.punctuation}{string.digits}{string.ascii_letters}"
    async with dashboard(sandbox) as user:
        await user.type(f"5/{text}")
        await user.until(lambda: user.app.tab_screen.filter_text == text, "the search")
        assert "period" not in user.text
        await user.type(f"\r6{text}")
        await user.until(lambda: user.app.current_mode == "sql", "the editor")
        await user.until(lambda: user.app.tab_screen.editor.text == text, "the query")
        assert "/ filter" not in user.text
