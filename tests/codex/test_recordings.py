"""Each recording gives what its expect.md says, live and imported."""

import random
import re

import pytest

from hookwatch_daemon.model import ProcessExited, decode_signal, encode_signal
from hookwatch_daemon.model.clocks import Clocks
from hookwatch_daemon.model.signals import MessageText, PromptSubmitted, StopAttempted
from tests.codex.recordings import FOLDER, NAMES, line_steps, played, steps
from tests.support.recordings import Tables, from_ms, json_lines

LIVE_AND_IMPORTED = pytest.mark.parametrize("hooks", [True, False], ids=["live", "imported"])


def values(rows, *names):
    return [tuple(getattr(row, name) for name in names) for row in rows]


def moment(name, what):
    return next(
        m["t_ms"] for m in json_lines(FOLDER / name / "moments.jsonl") if what in m.values()
    )


@LIVE_AND_IMPORTED
@pytest.mark.parametrize("name", NAMES)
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


def test_a_patch_to_several_files_has_a_row_for_each():
    changes = {
        "/a.py": {"type": "update", "unified_diff": "@@ -1,2 +1 @@\n-x\n-y\n+z\n"},
        "/b.py": {"type": "delete", "content": "x\n"},
    }
    item = {"type": "FileChange", "id": "c1", "status": "completed", "changes": changes}
    tables = imported(old_transcript({"type": "item_completed", "item": item}))
    assert values(tables.file_changes, "path", "added", "removed") == [
        ("/a.py", 1, 2),
        ("/b.py", 0, 1),
    ]


def old_transcript(*payloads, thread="019a0000-0000-7000-8000-000000000001", second=0):
    """Lines as Codex wrote them before it had items, turn ids and usage records."""
    kinds = {"function_call": "response_item", "function_call_output": "response_item"}
    lines = [("session_meta", {"id": thread, "cwd": "/home/dev/shop", "cli_version": "0.50.0"})]
    lines += [(kinds.get(payload["type"], "event_msg"), payload) for payload in payloads]
    return [
        {"timestamp": from_ms(1_760_000_000_000 + 1000 * n).isoformat(), "type": k, "payload": p}
        for n, (k, p) in enumerate(lines, second)
    ]


def imported(lines):
    return Tables(*(signals for _, signals in line_steps("/rollout-old.jsonl", lines)))


OLD_TURN = (
    {"type": "user_message", "message": "Build it"},
    {
        "type": "function_call",
        "name": "shell",
        "call_id": "c1",
        "arguments": '{"command": ["bash", "-lc", "make"]}',
    },
    {
        "type": "function_call_output",
        "call_id": "c1",
        "output": '{"output": "No rule", "metadata": {"exit_code": 2}}',
    },
    {"type": "agent_message", "message": "It fails."},
    {"type": "token_count", "info": {"total_token_usage": {"input_tokens": 999}}},
)


def test_an_old_transcript_gives_turns_and_calls_but_no_tokens():
    again = {"type": "user_message", "message": "Why?"}, {"type": "turn_aborted"}
    tables = imported(old_transcript(*OLD_TURN, *again))
    assert values(tables.turns, "prompt", "outcome", "cost_usd") == [
        ("Build it", "completed", None),
        ("Why?", "interrupted", None),
    ]
    assert values(tables.tool_calls, "input", "outcome") == [({"command": "make"}, "failed")]
    assert values(tables.usage, "input_tokens", "cost_usd") == [(None, None)]


def test_an_old_fork_does_not_repeat_the_lines_that_it_copied():
    own = {"type": "user_message", "message": "Fork"}, {"type": "agent_message", "message": "Ok"}
    first, *rest = old_transcript(*own, thread="019b0000-0000-7000-8000-000000000002", second=60)
    copied = [line | {"timestamp": first["timestamp"]} for line in old_transcript(*OLD_TURN)]
    for line in rest:
        line["timestamp"] = line["timestamp"].replace("T08:", "T09:")
    tables = imported([first, *copied, *rest])
    assert values(tables.turns, "prompt", "session_id") == [("Fork", first["payload"]["id"])]
    assert tables.tool_calls == []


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
