"""What the real client emitted gives what really happened."""

import pytest

from tests.support.recordings import RECORDINGS, Tables, expected, recording_steps

TOKEN_COLUMNS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
DECIDERS = {"terminal": "user", "hook": "hook", "client": "nobody", "nobody": None}


def follow(name):
    """The tables at the end, and for each call the moments at which its prompt left the list."""
    tables, listed, closings = Tables(), set(), {}
    for t_ms, signals in recording_steps(name):
        pending = tables.feed(signals).live.pending
        now = {row.id for row in pending}
        for gone in listed - now:
            closings.setdefault(gone, []).append(t_ms)
        listed = now
    prompts = [row for row in tables.permissions if row.kind != "elicitation"]
    return tables, {row.tool_use_id: closings.get(row.id, []) for row in prompts}


@pytest.mark.parametrize("name", RECORDINGS)
def test_recording(name):
    tables, _ = follow(name)
    expect = expected(name)

    latest = max(tables.sessions, key=lambda row: row.last_activity_at)
    assert latest.state == expect["final_state"]
    assert {row.state for row in tables.sessions if row is not latest} <= {"ended"}

    outcomes = {row.tool_use_id: row.outcome for row in tables.tool_calls}
    assert expect.get("tool_calls", {}).items() <= outcomes.items()
    if expect["final_state"] != "waiting":
        assert "running" not in {row.outcome for row in tables.tool_calls + tables.turns}
        assert all(agent.ended_at for agent in tables.agents)

    for theirs, tokens in expect.get("tokens", {}).items():
        assert tables.total(TOKEN_COLUMNS[theirs]) == tokens

    main = [loop for loop in tables.stop_loops if loop.agent_id is None]
    assert sum(loop.blocks for loop in main) == expect.get("stop_blocks", 0)
    if "subagent_stop_blocks" in expect:
        blocks = sum(loop.blocks for loop in tables.stop_loops if loop.agent_id)
        assert blocks == expect["subagent_stop_blocks"]
    ends = {loop.outcome for loop in tables.stop_loops}
    assert ("capped" in ends) == expect.get("cap_hit", False)
    assert ends <= {"capped", "passed"}

    if "prompts" in expect:
        found = [row for row in tables.permissions if row.kind != "elicitation"]
        assert sorted((row.tool_use_id, row.outcome, row.decided_by) for row in found) == sorted(
            (prompt["tool_use_id"], prompt["outcome"], DECIDERS[prompt["by"]])
            for prompt in expect["prompts"]
        )


@pytest.mark.slow
def test_prompts_close_when_they_are_answered():
    delays, unanswered = [], 0
    for name in RECORDINGS:
        prompts = expected(name).get("prompts", [])
        closings = follow(name)[1] if prompts else {}
        for prompt in prompts:
            closed = closings[prompt["tool_use_id"]]
            if prompt["outcome"] == "pending":
                assert closed == []
                unanswered += 1
            else:
                (t_ms,) = closed
                delays.append(t_ms - prompt["resolved_t_ms"])
    assert (len(delays), unanswered) == (53, 2)
    assert min(delays) >= 0
    assert sum(delay <= 600 for delay in delays) >= 49
