import json
import os
import time

import pytest

from tests.daemon.support import (
    append,
    column,
    kill_daemon,
    payload,
    problems,
    response_line,
    rows,
    transcript_of,
)
from tests.support.sandbox import HOOKWATCH, wait_for

pytestmark = pytest.mark.slow

OUTPUT = "select coalesce(sum(output_tokens), 0) from usage"


def start_session(sandbox, pid=None):
    transcript = transcript_of(sandbox)
    sandbox.spool(
        payload("SessionStart", transcript_path=str(transcript), source="startup"), pid=pid
    )
    return sandbox.start_daemon(), transcript


def pushed(client, check):
    """Wait for a status that nobody asked for."""
    with client.watch() as updates:
        deadline = time.monotonic() + 30
        for update in updates:
            if not isinstance(update, list) and check(update):
                return update
            assert time.monotonic() < deadline
    return None


def test_new_lines_are_pushed_without_a_hook_event(sandbox):
    client, transcript = start_session(sandbox)
    client.status()
    append(transcript, response_line(1, output=1000))
    assert pushed(client, lambda status: status.sessions and status.sessions[0].cost_usd)


def test_reading_goes_on_from_its_offset_after_a_kill(sandbox):
    client, transcript = start_session(sandbox)
    second = response_line(2)
    append(transcript, b"broken\n" + response_line(1) + second[:50])
    assert column(client, OUTPUT) == [10]
    (met_at,) = column(client, "select ts from damaged_lines")
    kill_daemon(sandbox)
    append(transcript, second[50:])
    sandbox.start_daemon()
    assert column(client, OUTPUT) == [20]
    assert rows(client, "select ts, line from damaged_lines") == [(met_at, 1)]


def test_the_last_line_lands_after_session_end_and_a_restart(sandbox):
    client, transcript = start_session(sandbox)
    sandbox.spool(payload("SessionEnd", transcript_path=str(transcript), reason="other"))
    assert client.status().sessions == []
    sandbox.run("daemon", "stop")
    append(transcript, response_line(1))
    assert column(sandbox.start_daemon(), OUTPUT) == [10]


def test_subagent_files_in_new_folders_are_found(sandbox):
    client, transcript = start_session(sandbox)
    client.status()
    folder = transcript.with_suffix("") / "subagents/workflows/one"
    folder.mkdir(parents=True)
    line = json.loads(response_line(1)) | {"agentId": "a1", "isSidechain": True}
    append(folder / "agent-a1.jsonl", json.dumps(line).encode() + b"\n")
    assert rows(client, "select agent_id, output_tokens from usage") == [("a1", 10)]


def test_a_truncated_or_replaced_transcript_is_read_again_and_counts_once(sandbox):
    client, transcript = start_session(sandbox)
    lines = [response_line(n) for n in range(6)]
    transcript.write_bytes(lines[0] + lines[1])
    assert column(client, OUTPUT) == [20]
    transcript.write_bytes(lines[2])
    assert column(client, OUTPUT) == [30]
    transcript.write_bytes(lines[3] + lines[0] + lines[4])
    assert column(client, OUTPUT) == [50]
    transcript.with_suffix(".new").write_bytes(lines[5] + lines[0] + lines[4])
    transcript.with_suffix(".new").rename(transcript)
    assert column(client, OUTPUT) == [60]
    assert "truncated or replaced" in problems(client)["transcript"].message


def test_a_moved_transcript_is_followed_before_any_hook_names_it(sandbox):
    client, transcript = start_session(sandbox)
    append(transcript, response_line(1))
    assert column(client, OUTPUT) == [10]
    moved = transcript.rename(transcript_of(sandbox, project="-home-dev-shop--worktree"))
    append(moved, response_line(2))
    assert column(client, OUTPUT) == [20]


def test_a_pipe_under_a_transcripts_name_hangs_nothing(sandbox):
    os.mkfifo(transcript_of(sandbox))
    client, _ = start_session(sandbox)
    assert "not a regular file" in problems(client)["transcript"].message


def test_a_killed_client_ends_its_session_unasked(sandbox):
    process = sandbox.fake_client()
    client, _ = start_session(sandbox, process.pid)
    assert [session.state for session in client.status().sessions] == ["idle"]
    process.kill()  # Not waited for: a zombie is dead too.
    assert pushed(client, lambda status: not status.sessions)
    assert column(client, "select state from sessions") == ["ended"]


def test_a_session_ends_with_its_process_after_the_clock_was_set_back(sandbox):
    process = sandbox.fake_client()
    in_an_hour = time.time_ns() + 3600 * 10**9
    sandbox.spool(payload("SessionStart", source="startup"), pid=process.pid, time_ns=in_an_hour)
    client = sandbox.start_daemon()
    sandbox.spool(payload("UserPromptSubmit"), pid=process.pid)
    assert len(client.status().sessions) == 1
    process.kill()
    assert pushed(client, lambda status: not status.sessions)
    assert column(client, "select ended_at > started_at from sessions") == [True]


def test_a_later_process_with_the_clients_pid_is_not_the_client(sandbox):
    hour_ago = time.time_ns() - 3600 * 10**9
    sandbox.spool(payload("UserPromptSubmit"), pid=sandbox.fake_client().pid, time_ns=hour_ago)
    client = sandbox.start_daemon()
    assert client.status().sessions == []
    assert column(client, "select ended_at < now() - interval 59 minute from sessions") == [True]


def test_catching_up_never_shows_a_state_that_is_over(sandbox):
    start = time.time_ns() - 3600 * 10**9
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    sandbox.spool(payload("PermissionRequest", **call), time_ns=start)
    for n in range(1, 3000):
        sandbox.spool(payload("Notification", "other"), time_ns=start + n * 1000, notify=False)
    for session in ("s1", "other"):
        sandbox.spool(payload("SessionEnd", session, reason="other"), time_ns=start + 10**9)
    sandbox.spawn([*HOOKWATCH, "daemon", "run"])
    wait_for(sandbox.home.socket.exists, "the socket")
    first = pushed(sandbox.client(), lambda status: True)
    assert (first.sessions, first.pending) == ([], [])
