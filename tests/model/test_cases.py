"""Faults that tools of this kind are known to have. Each folder's expect.md gives the answer."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from hookwatch_daemon.model import ProcessExited
from tests.support.recordings import Tables, case_events, case_files, file_signals


def whole(path):
    return [signal for line in file_signals(path) for signal in line]


def imported(case):
    return Tables(*map(whole, case_files(case)))


def tokens(tables):
    return len(tables.usage), tables.total("input_tokens"), tables.total("output_tokens")


def states(tables):
    return {row.session_id[0]: row.state for row in tables.sessions}


@pytest.mark.parametrize("order", [list, reversed])
def test_state_clear_and_kill(order):
    tables = Tables(*order(case_events("state-clear-and-kill")))
    assert states(tables) == {"a": "ended", "b": "idle", "c": "waiting"}

    killed = tables.live.pending[0].session_id
    tables.feed([ProcessExited(killed, datetime(2027, 1, 1, tzinfo=UTC), 4202)])
    assert states(tables) == {"a": "ended", "b": "idle", "c": "ended"}
    assert tables.live.pending == []
    assert [row.end_reason for row in tables.sessions] == ["replaced", "process_exited", None]
    assert [watch.pid for watch in tables.model.watched()] == [4101]


def test_state_permission_out_of_order():
    tables, seen = Tables(), []
    for event in case_events("state-permission-out-of-order"):
        live = tables.feed(event).live
        seen.append((live.sessions[0].state, [row.summary for row in live.pending]))
    waiting = ("waiting", ["Bash: make seed"])
    assert seen[2:] == [waiting, waiting, waiting, ("working", []), ("idle", []), ("idle", [])]
    assert [(row.tool_use_id, row.outcome) for row in tables.permissions] == [
        ("toolu_s", "allowed")
    ]


def test_state_permission_refused():
    lines = file_signals(*case_files("state-permission-refused"))
    tables = Tables(*case_events("state-permission-refused"), *lines[:2])
    assert states(tables) == {"a": "waiting"}
    assert [row.summary for row in tables.live.pending] == ["Bash: make seed"]

    tables.feed(*lines[2:])
    assert states(tables) == {"a": "idle"}
    assert [row.outcome for row in tables.permissions + tables.tool_calls] == ["denied", "denied"]


@pytest.mark.parametrize("sources", ["hooks", "transcripts", "hooks and transcripts"])
def test_stop_loops(sources):
    tables = imported("stop-loops") if "transcripts" in sources else Tables()
    if "hooks" in sources:
        tables.feed(*case_events("stop-loops"))
    stuck, busy, *single = tables.stop_loops
    assert (stuck.blocks, stuck.stuck, stuck.tool_calls, stuck.escapes_cap) == (5, True, 0, False)
    assert (busy.blocks, busy.stuck, busy.tool_calls, busy.escapes_cap) == (5, False, 5, True)
    assert [loop.blocks for loop in single] == [1, 1, 1]
    assert len(tables.turns) == 5
    prompts = [row for row in tables.messages if row.role == "user" and row.session_id[0] == "c"]
    assert len(prompts) == 3
    if "transcripts" in sources:
        assert stuck.hooks == ["/home/dev/shop/.claude/hooks/need-notes.sh"]
        assert stuck.last_reason == "NOTES.md is out of date."
        assert stuck.cost_usd == pytest.approx(0.0675)
        assert busy.hooks == ["/home/dev/shop/.claude/hooks/next-item.sh"]
        assert {loop.outcome for loop in tables.stop_loops} == {"passed"}
        assert sum(run.outcome == "blocked" for run in tables.hook_runs) == 13
    else:
        # Hooks alone can't tell whether the last Stop is being blocked.
        assert tables.live.loops == [stuck, busy]


def test_usage_cache_and_advisor():
    tables = imported("usage-cache-and-advisor")
    assert [(row.message_id, row.model, row.source, row.cost_usd) for row in tables.usage] == [
        ("msg_c1", "claude-sonnet-4-6", "response", 0.573),
        ("msg_c2", "claude-sonnet-4-6", "response", 0.393),
        ("msg_c3", "claude-sonnet-4-6", "response", 0.033),
        ("msg_c3", "claude-opus-4-6", "advisor", 0.30),
    ]
    assert [turn.cost_usd for turn in tables.turns] == [0.573, 0.393, 0.333]
    assert tables.sessions[0].cost_usd == 1.299


def test_usage_copied_history():
    results = [
        Tables(*map(whole, files)) for files in permutations(case_files("usage-copied-history"))
    ]
    for tables in results:
        assert tokens(tables) == (3, 700, 70)
        assert tables.total("cost_usd") == pytest.approx(0.00315)
        assert tables.rows == results[0].rows
    assert [(row.session_id[0], row.agent_id) for row in results[0].usage] == [
        ("a", None),
        ("a", "aside_question-01"),
        ("b", None),
    ]
    assert [turn.prompt for turn in results[0].turns] == ["Name the cart class", "Try another name"]


def test_usage_streamed_lines():
    (file,) = case_files("usage-streamed-lines")
    for tables in (Tables(*file_signals(file)), Tables(whole(file), whole(file))):
        assert tokens(tables) == (2, 30, 450)
        assert tables.total("cache_read_tokens") == 1000
        (session,) = tables.sessions
        assert (session.model, session.cost_usd) == ("claude-sonnet-4-6", 0.00714)
        assert [turn.outcome for turn in tables.turns] == ["completed", "failed"]


def test_usage_subagent_files():
    tables = imported("usage-subagent-files")
    assert tokens(tables) == (4, 1500, 150)
    assert [row.cost_usd for row in tables.sessions + tables.turns] == [0.00675, 0.00675]
    assert {row.agent_id: (row.agent_type, row.parent_tool_use_id) for row in tables.agents} == {
        "a01": (None, None),
        "a02": ("Explore", "toolu_ag"),
        "a03": ("workflow-subagent", None),
    }
