"""Telling clients apart, and what is kept of those that have no adapter."""

import json
import shutil

import duckdb
import pytest

from hookwatch.home.config import Privacy
from hookwatch_daemon import adapters
from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.sources.transcripts import Position
from tests.codex.recordings import FOLDER, event_of
from tests.support.recordings import RECORDINGS, timeline
from tests.support.stored_home import restore_home

STOP = {"session_id": "s", "hook_event_name": "Stop", "cwd": "/home/dev/shop"}
IN_CLAUDE_CODE = {"CLAUDE_CODE_ENTRYPOINT": "cli"}
CURSOR = {
    "conversation_id": "c",
    "hook_event_name": "sessionStart",
    "cursor_version": "2.0",
    "workspace_roots": ["/home/dev/shop"],
    "user_email": "dev@example.com",
}
MARKED = [
    (STOP | {"turn_id": "t"}, "codex"),
    (STOP | {"transcript_path": "/c/sessions/2026/01/02/rollout-x.jsonl"}, "codex"),
    (STOP | {"transcript_path": None}, "codex"),
    (STOP | {"timestamp": "2026-01-02T03:04:05Z"}, "copilot"),
    (STOP | {"timestamp": "2026", "transcript_path": "/home/dev/.gemini/tmp/s.json"}, "gemini"),
    ({"sessionId": "s", "hookEventName": "Stop", "timestamp": "2026"}, "vscode"),
    (CURSOR, "cursor"),
]


@pytest.mark.parametrize("header", [{}, {"client": "codex"}, {"env": IN_CLAUDE_CODE}])
@pytest.mark.parametrize(("payload", "client"), MARKED)
def test_a_payloads_mark_beats_the_command_and_the_environment(payload, client, header):
    event = event_of(payload, **header)
    assert event.client == client
    assert bool(adapters.hook_signals(event)) == (client == "codex")
    assert event.session_id


@pytest.mark.parametrize(
    ("header", "client"),
    [
        ({}, "claude-code"),
        ({"client": "codex"}, "codex"),
        ({"env": {"GROK_HOOK_EVENT": "Stop"}}, "grok"),
        ({"env": {"DEVIN_PROJECT_DIR": "/x", **IN_CLAUDE_CODE}, "pid": 1, "ppid": 2}, "devin"),
        ({"env": {"DEVIN_PROJECT_DIR": "/x", **IN_CLAUDE_CODE}, "pid": 1}, "claude-code"),
    ],
)
def test_a_payload_without_a_mark(header, client):
    assert event_of(STOP, **header).client == client


@pytest.mark.parametrize("field", ["timestamp", "turn_id"])
def test_claude_code_may_gain_a_field_that_marks_another_client_today(field):
    payload = STOP | {"transcript_path": "/home/dev/.claude/projects/-shop/s.jsonl", field: "1"}
    assert event_of(payload).client == "claude-code"


def test_codex_is_not_taken_for_the_client_whose_variables_it_inherited():
    payload = STOP | {"transcript_path": "/c/sessions/rollout-x.jsonl"}
    assert event_of(payload, env={"DEVIN_PROJECT_DIR": "/x"}).client == "codex"


@pytest.mark.slow
def test_no_recorded_event_of_claude_code_has_a_mark():
    payloads = [s["payload"] for name in RECORDINGS for s in timeline(name) if s["kind"] == "hook"]
    payloads.append(STOP | {"hook_event_name": "MessageDisplay", "turn_id": "t"})
    assert {event_of(payload).client for payload in payloads} == {"claude-code"}


@pytest.mark.parametrize(
    ("header", "pid"),
    [
        ({"pid": 1}, 1),
        ({"pid": 1, "ppid": 2}, 2),
        # An older shim gave only CLAUDE_PID.
        ({"pid": 1, "env": IN_CLAUDE_CODE}, None),
    ],
)
def test_another_client_never_gets_claude_codes_pid(header, pid):
    assert event_of(STOP | {"turn_id": "t"}, **header).client_pid == pid
    assert event_of(STOP, **header).client_pid == 1


def test_personal_fields_are_masked_and_excluded_folders_hold():
    assert event_of(CURSOR).payload == CURSOR | {"user_email": "[redacted:personal]"}
    assert event_of(CURSOR, policy=Policy(Privacy(exclude=("/home/dev/shop",)))) is None


def test_personal_fields_are_masked_at_any_depth():
    payload = CURSOR | {"team": {"members": [{"email": "dev@example.com", "role": "admin"}]}}
    masked = {"members": [{"email": "[redacted:personal]", "role": "admin"}]}
    assert event_of(payload).payload["team"] == masked


@pytest.mark.parametrize("cwd", [{}, {"cwd": "/home/dev/shop"}])
def test_the_strictest_folder_of_a_workspace_decides(cwd):
    payload = CURSOR | cwd | {"workspace_roots": ["/home/dev/shop", "/secret"], "prompt": "Hi"}
    assert event_of(payload, policy=Policy(Privacy(exclude=("/secret",)))) is None
    quiet = Policy(Privacy(metadata_only=("/secret",)))
    assert "prompt" not in event_of(payload, policy=quiet).payload


@pytest.mark.slow
def test_a_rollout_that_the_first_release_followed_is_read_from_its_start(sandbox):
    """0.1.0 read it as a transcript of Claude Code, found nothing, and saved its position."""
    restore_home(sandbox, "0.1.0")
    shutil.copytree(FOLDER / "tools" / "sessions", sandbox.user_home / ".codex" / "sessions")
    [rollout] = (sandbox.user_home / ".codex").rglob("rollout-*")
    file = rollout.stat()
    at_end = Position(file.st_size, 33, file.st_ino, 0, file.st_size, file.st_mtime_ns)
    with duckdb.connect(sandbox.home.database) as database:
        database.execute(
            "INSERT INTO internal.offsets VALUES (?, NULL, ?)", [bytes(rollout), at_end.save()]
        )
    sandbox.run("import", rollout)
    priced = "select cost_usd > 0 as priced from sessions where client = 'codex'"
    assert [row["priced"] for row in sandbox.sql(priced)] == [True]


@pytest.mark.slow
def test_events_stored_before_there_was_a_client_column_get_theirs(sandbox):
    restore_home(sandbox, "0.1.0")
    with duckdb.connect(sandbox.home.database) as database:
        for number, (payload, _) in enumerate(MARKED):
            database.execute(
                "INSERT INTO events (id, ts, event, payload) VALUES (?, now(), 'Old', ?)",
                [f"{number:024x}", json.dumps(payload)],
            )
    clients = "select client from events where event {} 'Old' order by id"
    assert [row["client"] for row in sandbox.sql(clients.format("="))] == [c for _, c in MARKED]
    assert {row["client"] for row in sandbox.sql(clients.format("!="))} == {"claude-code"}
    # Without its session and folder, `forget` would not find the event.
    [cursor] = sandbox.sql("select session_id, cwd, payload from events where client = 'cursor'")
    assert (cursor["session_id"], cursor["cwd"]) == ("c", "/home/dev/shop")
    assert cursor["payload"] == event_of(CURSOR).payload
