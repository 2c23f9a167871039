"""Each recording gives what its expect.md says, live and imported."""

import random
import re

import pytest

from hookwatch_daemon import adapters
from hookwatch_daemon.model import ProcessExited, decode_signal, encode_signal
from hookwatch_daemon.model.clocks import Clocks
from hookwatch_daemon.model.signals import MessageText, PromptSubmitted, StopAttempted
from tests.codex.recordings import (
    FOLDER,
    LIVE_AND_IMPORTED,
    NAMES,
    event_of,
    hook_calls,
    line_steps,
    moment,
    played,
    steps,
    values,
)
from tests.support.recordings import Tables, from_ms, json_lines

WITH_TOKENS = [name for name in NAMES if not name.startswith("version-")]


@LIVE_AND_IMPORTED
@pytest.mark.parametrize("name", WITH_TOKENS)
def test_tokens_are_those_that_were_billed(name, hooks):
    (line,) = re.findall(r"Tokens: .*", (FOLDER / name / "expect.md").read_text())
    figures = [int(text.replace(",", "")) for text in re.findall(r"\d[\d,]*\b", line)]
    responses, input, cached, output = figures[:4] or [0] * 4
    tables = played(name, hooks=hooks)
    assert len(tables.usage) == responses
    totals = [tables.total(f"{kind}_tokens") for kind in ("input", "cache_read", "output")]
    assert totals == [input - cached, cached, output]
    assert all(row.cost_usd for row in tables.usage)
    assert {session.client for session in tables.sessions} == {"codex"}


@pytest.mark.parametrize("name", NAMES)
def test_order_and_storage_change_no_row(name):
    batches = [[decode_signal(encode_signal(s)) for s in signals] for _, signals in steps(name)]
    in_order = Tables(*batches)
    random.Random(name).shuffle(batches)
    assert Tables(*batches).rows == in_order.rows


@LIVE_AND_IMPORTED
def test_tools(hooks):
    tables = played("tools", hooks=hooks)
    assert values(tables.tool_calls, "tool_use_id", "tool_name", "outcome") == [
        ("call_1", "Bash", "ok"),
        ("call_2", "Bash", "failed"),
        ("call_3", "apply_patch", "ok"),
        ("call_4", "apply_patch", "failed"),
    ]
    assert tables.tool_calls[1].input == {"command": "cat missing.txt"}
    assert values(tables.file_changes, "tool_use_id", "path", "added", "removed", "patch") == [
        ("call_3", "/home/user/project/b.txt", 1, 0, "@@ -0,0 +1,1 @@\n+hi")
    ]
    assert "No such file" in tables.tool_calls[1].error
    assert values(tables.turns, "outcome") == [("completed",)]
    assert values(tables.messages, "role") == [("user",), ("assistant",)]
    # 3,015 uncached at $5, 2,000 cached at $0.50 and 250 out at $30, for each million.
    assert values(tables.sessions, "headless", "client_version", "end_reason", "cost_usd") == [
        (True, "0.177.3", "other" if hooks else None, pytest.approx(0.023575))
    ]


@LIVE_AND_IMPORTED
def test_subagent(hooks):
    tables = played("subagent", hooks=hooks)
    (agent,) = tables.agents
    assert values([agent], "agent_type", "description", "parent_tool_use_id", "error") == [
        ("default", "/root/child", "call_2", None)
    ]
    assert agent.ended_at
    calls = [
        (c.agent_id, c.input.get("command", c.tool_name), c.outcome) for c in tables.tool_calls
    ]
    assert calls == [
        (None, "ls", "ok"),
        (None, "cat missing.txt", "failed"),
        (None, "collaborationspawn_agent", "ok"),
        (None, "collaborationwait_agent", "ok"),
        (agent.agent_id, "echo child", "ok"),
    ]
    (session,) = tables.sessions
    assert values(tables.turns, "outcome", "cost_usd") == [("completed", session.cost_usd)]


@LIVE_AND_IMPORTED
def test_stop_loop(hooks):
    tables = played("stop-loop", hooks=hooks)
    assert values(tables.stop_loops, "blocks", "outcome", "cap", "reasons", "hooks") == [
        (3, "passed", None, ["Tests still fail."], ["stop:21:/home/user/.codex/hooks.json"])
    ]
    assert tables.stop_loops[0].cost_usd > 0
    assert values(tables.turns, "outcome") == [("completed",)]
    assert [message.role for message in tables.messages].count("user") == 1


def test_a_loop_passed_even_if_its_last_line_is_dated_after_the_sessions_end():
    *_, (last_stop_ms, _, _), (_, end, header) = hook_calls("stop-loop")
    tables = played("stop-loop").feed(
        adapters.hook_signals(event_of(end, last_stop_ms + 1, **header))
    )
    assert [row.outcome for row in (*tables.turns, *tables.stop_loops)] == ["completed", "passed"]


def test_a_session_in_a_loop_works_while_its_stop_hooks_run():
    stops = [t for t, payload, _ in hook_calls("stop-loop") if payload["hook_event_name"] == "Stop"]
    states = [played("stop-loop", until_ms=t).live.sessions[0].state for t in stops[1:]]
    assert states == ["working"] * 3


@LIVE_AND_IMPORTED
def test_interrupts(hooks):
    tables = played("prompts-and-interrupts", hooks=hooks)
    assert values(tables.turns, "prompt", "outcome") == [
        ("YES", "completed"),
        ("NO", "interrupted"),
        ("SLOW", "interrupted"),
        ("STREAM", "interrupted"),
        ("FAIL", "failed"),
    ]
    assert "high demand" in tables.turns[-1].error
    # The command of the third turn ran on after Esc, and succeeded.
    assert [call.outcome for call in tables.tool_calls] == ["ok", "denied", "ok"]


def test_prompts():
    name = "prompts-and-interrupts"
    allowed, denied = played(name).permissions
    assert values([allowed, denied], "tool_use_id", "outcome", "decided_by") == [
        ("call_1", "allowed", None),
        ("call_4", "denied", "user"),
    ]
    assert 3900 < allowed.wait_ms < 4400

    (pending,) = played(name, until_ms=moment(name, "keys y") + 1000).live.pending
    assert "only when the tool has ended" in pending.note
    (session,) = played(name, until_ms=moment(name, "types /quit")).live.sessions
    assert (session.state, "high demand" in session.error) == ("idle", True)


def test_hook_answers():
    tables = played("hook-answers")
    assert values(tables.permissions, "tool_use_id", "outcome", "decided_by") == [
        ("call_1", "allowed", None),
        ("call_4", "denied", "hook"),
        ("call_6", "allowed", None),
        ("call_8", "abandoned", None),
    ]
    assert [turn.outcome for turn in tables.turns] == [*["completed"] * 3, "interrupted"]
    assert values(tables.sessions, "tmux_pane", "state") == [("%0", "ended")]


def test_sessions_on_the_shared_server_claim_no_pane_and_end_with_it():
    tables = played("two-terminals")
    assert values(tables.live.sessions, "tmux_pane", "state") == [(None, "idle")] * 2
    assert values(tables.stop_loops, "blocks", "last_reason") == [(5, "again")]
    killed = from_ms(moment("two-terminals", "kill -9 server"))
    tables.feed([ProcessExited(w.session_id, killed, w.pid) for w in tables.model.watched()])
    assert tables.live.sessions == []


@pytest.mark.parametrize("name", NAMES)
def test_a_line_that_follows_its_hook_is_not_taken_for_another_clock(name):
    # Without text, only the calls can be compared, and a script's calls are logged late.
    clocks = Clocks()
    for _, signals in steps(name):
        for signal in signals:
            if not isinstance(signal, PromptSubmitted | MessageText | StopAttempted):
                clocks.add(signal)
    assert clocks.alignment() is None


def test_an_inherited_claude_pid_is_not_watched():
    (watch,) = played("killed").model.watched()
    assert watch.pid == 14462


def test_a_line_of_any_shape_is_read_without_an_error():
    odd = [None, 7, "x", [], {}, [{"type": []}], True, -1, 1e300]
    rng = random.Random(1)

    def damaged(value):
        if rng.random() < 0.1:
            return rng.choice(odd)
        return {k: damaged(v) for k, v in value.items()} if isinstance(value, dict) else value

    for path in sorted(FOLDER.rglob("rollout-*")):
        first, *rest = json_lines(path)
        lines = [first, *(line | {"payload": damaged(line["payload"])} for line in rest * 3)]
        assert Tables(*(signals for _, signals in line_steps(path, lines))).sessions


@LIVE_AND_IMPORTED
def test_a_prompt_that_a_hook_refuses_is_a_blocked_turn(hooks):
    turns = played("refused-prompt", hooks=hooks).turns
    assert [turn.outcome for turn in turns] == ["completed", "blocked", "failed", "completed"]


def test_a_question_is_a_wait():
    name = "question-and-goal"
    live = played(name, until_ms=moment(name, "sees the question")).live
    assert [session.state for session in live.sessions] == ["waiting"]
    assert values(played(name).permissions, "kind", "outcome") == [("question", "allowed")]


@LIVE_AND_IMPORTED
def test_a_goal_starts_turns_and_the_users_own_command_does_not(hooks):
    tables = played("question-and-goal", hooks=hooks)
    assert values(tables.turns, "prompt", "outcome") == [
        ("PLAN", "completed"),
        (None, "completed"),
        (None, "interrupted"),
    ]
    assert [call.tool_name for call in tables.tool_calls] == ["request_user_input"]


@LIVE_AND_IMPORTED
def test_a_review_is_a_turn_with_a_subagent(hooks):
    tables = played("review", hooks=hooks)
    (agent,) = tables.agents
    assert agent.agent_type == "review"
    assert values(tables.tool_calls, "agent_id", "outcome") == [(agent.agent_id, "failed")]
    assert values(tables.turns, "prompt", "cost_usd") == [("/review look", agent.cost_usd)]


def test_a_review_does_not_take_the_place_of_the_sessions_transcript():
    own, review = map(str, sorted((FOLDER / "review").rglob("rollout-*")))
    _, prompt, _ = next(hook_calls("review"))
    assert adapters.named_transcripts(event_of(prompt)) == (own, review)


@pytest.mark.parametrize("files", [slice(1), slice(1, 2), slice(2)], ids=["note", "own", "both"])
def test_the_approval_reviewers_responses_count_once_from_either_file(files):
    paths = sorted((FOLDER / "approval-reviewer").rglob("rollout-*"))[files]
    tables = Tables(*(signals for path in paths for _, signals in line_steps(path)))
    assert [row.input_tokens for row in tables.usage if row.source == "unlisted"] == [602, 604]
    assert tables.agents == []
