"""Transcripts from before Codex had items, turn ids and usage records."""

from tests.codex.recordings import LIVE_AND_IMPORTED, line_steps, played, values
from tests.support.recordings import Tables, from_ms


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


def call(id, name, arguments, output):
    request = {"type": "function_call", "name": name, "call_id": id, "arguments": arguments}
    return request, {"type": "function_call_output", "call_id": id, "output": output}


def test_a_long_command_gets_its_exit_code_from_a_later_poll():
    running = "Wall time: 10 seconds\nProcess running with session ID 7\nOutput:\n"
    exited = "Wall time: 3 seconds\nProcess exited with code 2\nOutput:\nNo rule"
    lines = old_transcript(
        *call("c1", "exec_command", '{"cmd": "make"}', running),
        *call("c2", "write_stdin", '{"session_id": 7}', running),
        *call("c3", "write_stdin", '{"session_id": 7}', exited),
    )
    assert values(imported(lines).tool_calls, "tool_use_id", "outcome", "error") == [
        ("c1", "failed", "Exit code 2\nNo rule")
    ]


def test_an_mcp_tools_own_words_are_not_taken_for_an_error():
    lines = old_transcript(*call("c1", "mcp__ci__log", "{}", '[{"text":"deploy failed today"}]'))
    assert [call.outcome for call in imported(lines).tool_calls] == ["ok"]


@LIVE_AND_IMPORTED
def test_patches_mcp_calls_and_subagents_of_0_140(hooks):
    tables = played("version-0.140", hooks=hooks)
    failed = [call.tool_name for call in tables.tool_calls if call.outcome != "ok"]
    assert failed == ["Bash", "apply_patch", "mcp__my_shop__bad"]
    assert values(tables.file_changes, "path", "added") == [("/home/user/project/a.txt", 1)]
    assert values(tables.agents, "parent_tool_use_id") == [("call_11",)]
