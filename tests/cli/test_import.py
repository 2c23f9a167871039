import shutil
import time

import orjson
import pytest

from hookwatch.events import new_event_id
from hookwatch_daemon.recording.jobs.import_ import BULK_FROM_BYTES
from hookwatch_daemon.recording.jobs.row_transport import decode_rows, encode_rows
from hookwatch_daemon.sources.import_files import find_import_files
from tests.daemon.support import append, column, payload, response_line, rows, transcript_of
from tests.support.kill_storm import derived_tables
from tests.support.recordings import RECORDINGS, Tables, recording_signals
from tests.support.sandbox import HOOKWATCH, Sandbox, wait_for
from tests.support.terminal import Terminal
from tests.support.workload import Workload

TOTALS = "select count(*), sum(output_tokens) from usage"


def write_sessions(sandbox, count, turns):
    responses = {}
    for seed in range(count):
        session = Workload(seed, time.time() - 86400, sandbox.claude)
        session.transcript.parent.mkdir(parents=True, exist_ok=True)
        lines = [step.value for step in session.session(turns) if step.kind == "line"]
        session.transcript.write_bytes(b"".join(orjson.dumps(line) + b"\n" for line in lines))
        replies = (line["message"] for line in lines if line["type"] == "assistant")
        responses |= {reply["id"]: reply["usage"]["output_tokens"] for reply in replies}
    return [(len(responses), sum(responses.values()))]


@pytest.mark.slow
def test_an_import_can_be_repeated_and_outlives_the_transcripts(sandbox):
    totals = write_sessions(sandbox, 3, 2)
    assert "Imported 3 sessions from 3 transcript files" in sandbox.run("import").stdout
    assert "Already imported: 3 files" in sandbox.run("import").stdout
    client = sandbox.client()
    assert client.status().sessions == []
    shutil.rmtree(sandbox.claude / "projects")
    assert "Nothing to import" in sandbox.run("import").stderr
    assert rows(client, TOTALS) == totals


@pytest.mark.slow
def test_an_interrupted_import_goes_on_and_lets_live_events_through(sandbox):
    totals = write_sessions(sandbox, 6, 150)
    client = sandbox.start_daemon()
    updates = client.import_history()
    assert not next(update for update in updates if update.done_bytes).finished
    sandbox.spool(payload("UserPromptSubmit", prompt="live"))
    assert [session.session_id for session in client.status().sessions] == ["s1"]
    updates.close()
    sandbox.run("daemon", "restart")
    sandbox.run("import")
    assert rows(client, TOTALS) == totals


@pytest.mark.slow
def test_damaged_lines_are_counted_with_file_and_line(sandbox):
    path = transcript_of(sandbox)
    odd = response_line(3).replace(b"reply 3", b"\\ud83d \xe2\x80\xa8 " + b"long " * (4 << 20))
    append(path, b"\xef\xbb\xbf" + response_line(1).replace(b"\n", b"\r\n") + b"\n")
    append(path, response_line(2)[:60] + b"\n" + bytes(30) + b"\n" + b'{"type":"new"}\n' + odd)
    append(path, b"[" * 5000 + b"\n" + response_line(4)[:60])
    done = sandbox.run("import")
    assert "Skipped 4 damaged lines" in done.stdout
    assert f"{path}:4: holds NUL bytes" in done.stderr
    client = sandbox.client()
    assert column(client, "select line from damaged_lines order by 1") == [3, 4, 7, 8]
    assert rows(client, TOTALS) == [(2, 20)]


@pytest.mark.slow
def test_a_last_line_without_a_newline_counts(sandbox):
    append(transcript_of(sandbox), response_line(1) + response_line(2).rstrip())
    assert "damaged" not in sandbox.run("import").stdout
    assert rows(sandbox.client(), TOTALS) == [(2, 20)]


@pytest.mark.slow
def test_a_path_that_is_no_history_is_named(sandbox):
    (sandbox.project / "notes.txt").touch()
    for name, fault in (("absent", "does not exist"), ("notes.txt", "neither a transcript")):
        done = sandbox.run("import", name, check=False)
        assert (done.returncode, name in done.stderr, fault in done.stderr) == (1, True, True)


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(sandbox):
    write_sessions(sandbox, 6, 150)
    with Terminal(sandbox, [*HOOKWATCH, "import"]) as terminal:
        terminal.wait_for("Importing")
        terminal.wait_for("Imported 6 sessions")


@pytest.mark.slow
def test_a_spool_from_a_job_with_only_the_shim(sandbox):
    with Sandbox() as job:
        alive_here = sandbox.fake_client().pid
        job.spool(payload("UserPromptSubmit", prompt="go"), pid=alive_here)
        job.spool(payload("PermissionRequest", tool_name="Bash", tool_input={}), pid=alive_here)
        job.spool(payload("UserPromptSubmit", "s2", prompt="go"))
        (job.home.spool / f"{new_event_id(time.time_ns())}.tmp").touch()
        assert "3 saved events" in sandbox.run("import", job.home.spool).stdout
        sandbox.run("import", job.home.spool)
        assert len(list(job.home.spool.iterdir())) == 4
    client = sandbox.client()
    assert column(client, "select count(*) from events") == [3]
    assert column(client, "select state from sessions") == ["ended", "ended"]
    assert client.status().pending == []


@pytest.mark.slow
def test_prices_in_the_config_reach_stored_history(sandbox):
    line = response_line(1, output=1_000_000).replace(b"claude-sonnet-4-6", b"house-model")
    append(transcript_of(sandbox), line)
    sandbox.run("import")
    client = sandbox.client()
    assert column(client, "select cost_usd from usage") == [None]
    sandbox.write_config("[prices.house-model]\ninput = 0\noutput = 2\n")
    assert wait_for(lambda: column(client, "select cost_usd from usage")[0]) == 2
    assert column(client, "select cost_usd from sessions") == [2]


@pytest.mark.slow
def test_worker_processes_give_the_same_rows_as_the_daemon_alone(sandbox):
    write_sessions(sandbox, 30, 20)
    origin, second, *_ = sorted((sandbox.claude / "projects").rglob("*.jsonl"))
    append(second, b"cut\n")
    for project in ("-a", "-z"):
        fork = transcript_of(sandbox, f"fork{project}", project)
        fork.write_bytes(origin.read_bytes().replace(origin.stem.encode(), fork.stem.encode()))
    files = list((sandbox.claude / "projects").rglob("*.jsonl"))
    assert sum(file.stat().st_size for file in files) > BULK_FROM_BYTES
    assert f"{second}:" in sandbox.run("import").stderr
    assert sandbox.daemons()[0].children() == []
    # Where a worker fails, the daemon reads the files itself, and would give the same rows.
    log = sandbox.home.log.read_text()
    assert "import workers started" in log
    assert "an import worker" not in log
    with Sandbox() as alone:
        client = alone.start_daemon()
        for file in files:
            list(client.import_history([file]))
        assert derived_tables(client) == derived_tables(sandbox.client())
    assert "Already imported: 32 files" in sandbox.run("import").stdout


@pytest.mark.slow
def test_an_imported_call_that_was_deferred_is_listed_until_dismissed(sandbox):
    line = orjson.loads(response_line(1))
    line["message"]["content"] = [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {}}]
    deferral = {"type": "hook_deferred_tool", "toolUseID": "t1", "toolName": "Bash"}
    later = orjson.loads(response_line(2)) | {"type": "attachment", "attachment": deferral}
    append(transcript_of(sandbox), orjson.dumps(line) + b"\n" + orjson.dumps(later) + b"\n")
    sandbox.run("import")
    sandbox.run("daemon", "restart")
    status = sandbox.client().status()
    assert (status.sessions, [row.kind for row in status.pending]) == ([], ["deferred"])
    sandbox.run("dismiss", status.pending[0].id)
    assert sandbox.client().status().pending == []


def test_the_newest_session_comes_first_whatever_the_times_of_the_files(sandbox):
    for name, month in (("b", "03"), ("c", "01"), ("a", "02")):
        line = orjson.loads(response_line(1, name)) | {"timestamp": f"2026-{month}-01T00:00:00Z"}
        append(transcript_of(sandbox, name), orjson.dumps(line) + b'\n{"type":"summary"}\n')
    found = find_import_files([str(sandbox.claude / "projects")], sandbox.home.spool)
    assert found.sessions == [[str(transcript_of(sandbox, name))] for name in "bac"]


def test_rows_come_back_whole_from_a_worker():
    for name in RECORDINGS[::8]:
        rows = Tables(recording_signals(name)).rows.values()
        assert sorted(map(repr, decode_rows(encode_rows(rows)))) == sorted(map(repr, rows))


def test_linked_folders_are_followed_and_each_is_entered_once(sandbox):
    own, projects = transcript_of(sandbox), sandbox.claude / "projects"
    elsewhere = sandbox.root / "elsewhere" / "s2.jsonl"
    elsewhere.parent.mkdir()
    own.touch()
    elsewhere.touch()
    for name, target in (("-a", own.parent), ("-linked", elsewhere.parent), ("-loop", projects)):
        (projects / name).symlink_to(target)
    found = find_import_files([str(projects)], sandbox.home.spool)
    assert sorted(found.sizes) == [str(own), str(projects / "-linked/s2.jsonl")]
