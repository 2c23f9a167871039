"""What a session changed, and what it last said."""

import pytest

from hookwatch_daemon.adapters.claude.patches import patch_signals
from hookwatch_daemon.model.signals import Header
from hookwatch_daemon.privacy.metadata import MetadataScrub
from tests.model.steps import at, hook, line
from tests.support.recordings import Tables, recording_signals

TOKEN = "ghp_" + "aB3" * 12
HUNK = {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 2}
EDIT = {"filePath": "a.py", "structuredPatch": [HUNK | {"lines": ["-x", "+y", f"+{TOKEN}"]}]}


def result(response):
    content = [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]
    return line(2, "user", cwd="/srv", message={"content": content}, toolUseResult=response)


def test_hooks_and_the_transcript_each_give_the_same_changes():
    signals = recording_signals("interactive-rewritten-input")
    expected = [
        ("toolu_b", "/home/dev/project/n.txt", 1, 0, "@@ -0,0 +1,1 @@\n+one"),
        ("toolu_c", "/home/dev/project/n.txt", 1, 1, "@@ -1,1 +1,1 @@\n-one\n+two"),
    ]
    hooks = [signal for signal in signals if getattr(signal, "from_hook", True)]
    lines = [signal for signal in signals if not getattr(signal, "from_hook", False)]
    for source in (signals, hooks, lines):
        rows = Tables(source).file_changes
        assert [(r.tool_use_id, r.path, r.added, r.removed, r.patch) for r in rows] == expected
    assert Tables(signals).file_changes == Tables(lines).file_changes


@pytest.mark.parametrize(
    ("response", "counts"),
    [
        ({"type": "create", "content": "a\n\n+b", "structuredPatch": []}, (3, 0)),
        ({"type": "create", "content": "", "structuredPatch": []}, (0, 0)),
        ({"type": "update", "content": "a", "originalFile": "a", "structuredPatch": []}, (0, 0)),
        ({"type": "update", "content": "a", "structuredPatch": []}, (None, None)),
        ({"structuredPatch": [{"lines": ["---", "+++", " -", "\\ No newline", 7]}, 1]}, (1, 1)),
    ],
)
def test_lines_are_counted_or_unknown(response, counts):
    (row,) = Tables(result({"filePath": "/srv/a", **response})).file_changes
    assert (row.added, row.removed) == counts


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ({"old_source": "a\nb", "new_source": "a\n++c"}, (1, 1, "@@ -1,2 +1,2 @@\n a\n-b\n+++c")),
        ({"edit_mode": "insert", "new_source": "a\n"}, (1, 0, "@@ -0,0 +1,1 @@\n+a")),
        (
            {"edit_mode": "delete", "old_source": "a", "new_source": "a"},
            (0, 1, "@@ -1,1 +0,0 @@\n-a"),
        ),
        ({"edit_mode": "replace", "new_source": "a"}, (None, None, None)),
    ],
)
def test_a_notebook_edit_has_the_patch_of_its_cell(cell, expected):
    (row,) = Tables(result({"notebook_path": "a.ipynb", **cell})).file_changes
    assert (row.path, row.added, row.removed, row.patch) == ("/srv/a.ipynb", *expected)
    assert not Tables(result({"notebook_path": "a.ipynb", "error": "No cell", **cell})).file_changes


def test_a_patch_is_masked_and_metadata_only_keeps_just_its_counts():
    (row,) = Tables(result(EDIT)).file_changes
    assert (row.path, row.added) == ("/srv/a.py", 2)
    assert TOKEN not in row.patch and "+[redacted:" in row.patch
    (bare,) = patch_signals(Header("s", at(0), "t", None, False), EDIT, "/srv", MetadataScrub())
    assert (bare.path, bare.added, bare.removed, bare.patch) == (None, 2, 1, None)


def test_the_last_reply_belongs_to_the_latest_prompt():
    def said():
        return tables.sessions[0].last_prompt, tables.sessions[0].last_reply

    tables = Tables(hook(0, "UserPromptSubmit", prompt="One"))
    tables.feed(hook(1, "Stop", last_assistant_message="Start " + "x" * 9000 + " Shall I?"))
    tables.feed(hook(2, "SubagentStop", agent_id="a", last_assistant_message="A subagent's"))
    prompt, reply = said()
    assert (prompt, reply[:5], reply[-8:], len(reply) < 6100) == ("One", "Start", "Shall I?", True)
    tables.feed(hook(3, "UserPromptSubmit", prompt="Two"))
    assert said() == ("Two", None)
    tables.feed(hook(4, "UserPromptSubmit"))
    assert said() == (None, None)
