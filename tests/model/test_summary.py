import pytest

from hookwatch.claude.summary import describe_call, describe_event


@pytest.mark.parametrize(
    ("tool", "input", "line"),
    [
        ("Bash", {"description": "Test", "command": "npm\n  test\x1b"}, "Bash: npm test\\x1b"),
        ("AskUserQuestion", {"questions": [{"question": "Which?"}]}, "AskUserQuestion: Which?"),
        ("TodoWrite", {"todos": [{}, {}]}, "TodoWrite: 2 tasks"),
        ("mcp__lab__run", {"n": 1, "target": "eu"}, "mcp__lab__run: eu"),
        (None, ["odd"], "tool"),
    ],
)
def test_a_call_is_described_by_its_main_argument(tool, input, line):
    assert describe_call(tool, input) == line


@pytest.mark.parametrize(
    ("payload", "line"),
    [
        ({"hook_event_name": "PreToolUse", "tool_input": {"file_path": "/a"}}, "/a"),
        ({"hook_event_name": "SessionStart", "source": "clear", "model": "m"}, "clear · m"),
        ({"hook_event_name": "UserPromptSubmit", "prompt": "x" * 9999}, "x" * 159 + "…"),
        ({"hook_event_name": "Stop", "last_assistant_message": 7}, None),
        ("text", None),
    ],
)
def test_an_event_is_described_on_one_short_line(payload, line):
    assert describe_event(payload) == line
