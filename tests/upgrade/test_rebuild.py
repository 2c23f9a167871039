"""Stored history follows a new model, a new parser and new prices."""

import json
import shutil
import time

import duckdb
import pytest

from hookwatch_daemon.recording.jobs.reread import is_from_transcript
from tests.cli.test_import import write_sessions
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
from tests.support.kill_storm import derived_tables
from tests.support.recordings import RECORDINGS, recording_signals
from tests.support.sandbox import wait_for

slow = pytest.mark.slow
# What a faulty parser might have stored: a wrong text, and a signal that should not be there.
OLD_PARSER = """
    UPDATE internal.signals SET data = replace(data, 'reply ', 'old ');
    INSERT INTO internal.signals SELECT session_id, min(ts),
        json_array('Titled', session_id, strftime(min(ts), '%Y-%m-%dT%H:%M:%S.%fZ'), 2, 'wrong')
    FROM internal.signals GROUP BY session_id;
    UPDATE internal.facts SET value = '1' WHERE name = 'parser version';
"""
OLD_MODEL = """
    UPDATE sessions SET title = 'stale';
    UPDATE internal.facts SET value = '1' WHERE name = 'model version';
"""


def make_old(sandbox, statements):
    sandbox.run("daemon", "stop")
    with duckdb.connect(sandbox.home.database) as database:
        database.execute(f"SET TimeZone = 'UTC'; {statements}")


def rebuilt(sandbox):
    client = sandbox.start_daemon()
    # `status` waits for the recorder's first step, which plans the rebuild.
    client.status()
    wait_for(lambda: "rebuild" not in problems(client), "the rebuild", timeout=120)
    return client


def texts(client, session):
    return column(client, f"select text from messages where session_id = '{session}' order by ts")


def write_session(sandbox, session, cwd="/home/dev/shop"):
    """A main transcript with reply 1, and a subagent's with reply 2."""
    main = transcript_of(sandbox, session)
    agent = main.with_suffix("") / "subagents" / "agent-a.jsonl"
    agent.parent.mkdir(parents=True)
    for number, path in enumerate((main, agent), 1):
        reply(path, number, session, cwd)
    return main, agent


def reply(path, number, session, cwd="/home/dev/shop"):
    append(path, response_line(number, session).replace(b"/home/dev/shop", cwd.encode()))
    # Claude Code's times are in milliseconds.
    time.sleep(0.002)


def test_every_signal_from_a_transcript_is_replaced_when_it_is_read_again():
    """If this fails, add the new signal's class to the list in `reread.py`."""
    for name in RECORDINGS[::4]:
        signals = recording_signals(name, kinds=("transcript", "file"))
        assert {type(signal) for signal in signals if not is_from_transcript(signal)} == set()


@slow
def test_a_new_parser_reads_again_the_transcripts_that_still_exist(sandbox):
    names = ("whole", "no-agent", "no-main", "gone", "rewritten", "backup", "forgotten")
    files = {name: write_session(sandbox, name) for name in names}
    # It was resumed from another folder, which started a second file of the same name.
    append(transcript_of(sandbox, "whole", "-other"), response_line(3, "whole"))
    sandbox.run("import")
    sandbox.run("forget", "--yes", "forgotten")
    usage = rows(sandbox.client(), "from usage order by all")
    make_old(sandbox, OLD_PARSER)
    backup = shutil.copytree(sandbox.claude / "projects", sandbox.root / "backup")
    for path in (files["no-agent"][1], files["no-main"][0], *files["gone"], *files["backup"]):
        path.unlink()
    files["rewritten"][0].write_bytes(response_line(7, "rewritten") * 2)

    client = rebuilt(sandbox)
    assert {name: texts(client, name) for name in names} == {
        "whole": ["reply 1", "reply 2", "reply 3"],
        "no-agent": ["reply 1", "old 2"],
        "no-main": ["old 1", "reply 2"],
        "gone": ["old 1", "old 2"],
        "rewritten": ["old 1", "reply 2"],
        "backup": ["old 1", "old 2"],
        "forgotten": [],
    }
    wrong = "select session_id from sessions where title = 'wrong' order by 1"
    assert column(client, wrong) == ["backup", "gone", "no-main", "rewritten"]

    sandbox.run("import", next(backup.glob("*/backup.jsonl")))
    assert texts(client, "backup") == ["reply 1", "reply 2"]
    assert column(client, wrong) == ["gone", "no-main", "rewritten"]
    assert rows(client, "from usage order by all") == usage

    # The signals themselves were replaced, so a later rebuild gives the same rows.
    before = derived_tables(client)
    make_old(sandbox, OLD_MODEL)
    assert derived_tables(rebuilt(sandbox)) == before


@slow
def test_reading_again_records_neither_more_nor_less_than_before(sandbox):
    sandbox.write_config(
        '[privacy]\nmetadata_only = ["/quiet"]\nexclude = ["/secret", "/always-secret"]\n'
        'patterns = ["1234$"]'
    )
    write_session(sandbox, "was-quiet", "/quiet")
    no_message = {"type": "system", "subtype": "turn_duration", "cwd": "/quiet"}
    no_message["timestamp"] = "2026-01-01T00:00:00Z"
    title = {"type": "ai-title", "aiTitle": "secret plans"}
    for line in (no_message, title):
        append(transcript_of(sandbox, "was-quiet-and-short"), json.dumps(line).encode() + b"\n")
    write_session(sandbox, "now-quiet", "/later-quiet")
    write_session(sandbox, "now-excluded", "/later-secret")
    for name, thread, cwd in (
        ("visited-secret", 0, "/secret"),
        ("agent-visited-secret", 1, "/secret"),
        ("visited-quiet", 0, "/quiet"),
        ("still-excluded", 0, "/always-secret"),
    ):
        path = write_session(sandbox, name)[thread]
        reply(path, 3, name, cwd)
        reply(path, 4, name)
    reply(write_session(sandbox, "was-masked")[0], 1234, "was-masked")
    sandbox.run("import")
    make_old(sandbox, OLD_PARSER + "DELETE FROM internal.signals WHERE data LIKE '%short%wrong%'")
    sandbox.write_config(
        '[privacy]\nmetadata_only = ["/later-quiet"]\n'
        'exclude = ["/later-secret", "/always-secret"]\n'
    )

    client = rebuilt(sandbox)
    assert texts(client, "was-quiet") == [None, None]
    assert column(client, "select title from sessions where session_id = 'was-quiet'") == [None]
    assert column(client, "from sessions select title where title like 'secret%'") == []
    assert texts(client, "now-quiet") == texts(client, "now-excluded") == ["old 1", "old 2"]
    for name in ("visited-secret", "agent-visited-secret"):
        assert texts(client, name) == ["old 1", "old 2", "old 4"]
    assert texts(client, "still-excluded") == ["reply 1", "reply 2", "reply 4"]
    assert texts(client, "was-masked") == ["old 1", "old 2", "old [redacted:custom]"]
    assert texts(client, "visited-quiet") == ["old 1", "old 2", None, "old 4"]


@slow
def test_a_fix_to_responses_heals_and_lines_that_are_gone_stay(sandbox):
    for name in ("missed", "misnamed", "replaced", "resumed-elsewhere"):
        reply(write_session(sandbox, name)[0], 3, name)
    elsewhere = transcript_of(sandbox, "resumed-elsewhere", "-other")
    reply(elsewhere, 4, "resumed-elsewhere")
    sandbox.run("import")
    transcript_of(sandbox, "replaced").write_bytes(response_line(4, "replaced"))
    sandbox.run("import")
    elsewhere.unlink()
    usage = rows(sandbox.client(), "from usage order by all")
    make_old(
        sandbox,
        """
        UPDATE internal.signals SET data = regexp_replace(
            replace(data, 'msg_misnamed_3', 'wrong'),
            '(?m)^.*msg_missed_3.*$', '["Seen","missed","2020-01-01T00:00:00Z"]'
        );
        """
        + OLD_PARSER,
    )
    client = rebuilt(sandbox)
    assert rows(client, "from usage order by all") == usage
    assert texts(client, "replaced") == ["old 1", "reply 2", "old 3", "reply 4"]
    assert texts(client, "resumed-elsewhere") == ["reply 1", "reply 2", "reply 3", "old 4"]


@slow
def test_a_rebuild_brings_back_nothing_that_was_pruned(sandbox):
    for name in ("pruned", "resumed"):
        write_session(sandbox, name)
    sandbox.run("import")
    sandbox.run("prune", "--older-than", "0d", "--yes")
    reply(transcript_of(sandbox, "resumed"), 3, "resumed")
    sandbox.run("import")
    make_old(sandbox, OLD_PARSER)
    assert rows(rebuilt(sandbox), "select session_id, text from messages") == [
        ("resumed", "reply 3")
    ]


@slow
def test_a_rebuild_fires_no_alert(sandbox):
    pid = sandbox.fake_client().pid

    def fail_turn(session):
        sandbox.spool(payload("UserPromptSubmit", session, prompt="go"), pid=pid)
        sandbox.spool(payload("StopFailure", session, error="rate_limit"), pid=pid)

    fail_turn("rebuilt")
    sandbox.sql("select 1")
    make_old(sandbox, OLD_MODEL + "UPDATE turns SET outcome = 'stale'")
    sent = sandbox.root / "alerts"
    sandbox.write_config(f'[alerts]\ndesktop = false\ncommand = "cat >> {sent}"')
    client = rebuilt(sandbox)
    assert column(client, "select outcome from turns") == ["failed"]
    fail_turn("later")
    wait_for(lambda: sent.exists() and "later" in sent.read_text(), "the alert of a new event")
    assert "rebuilt" not in sent.read_text()


@slow
def test_a_fork_and_a_seen_mark_survive_a_rebuild(sandbox):
    origin, _ = write_session(sandbox, "origin")
    fork = transcript_of(sandbox, "fork")
    append(fork, origin.read_bytes().replace(b'"sessionId": "origin"', b'"sessionId": "fork"'))
    append(fork, response_line(5, "fork"))
    sandbox.run("import")
    client, pid = sandbox.client(), sandbox.fake_client().pid
    for event in ("UserPromptSubmit", "Stop"):
        sandbox.spool(payload(event, "live", prompt="go"), pid=pid)
    client.mark_seen("live")
    before = derived_tables(client)
    assert column(client, "select count(*) from usage") == [3]
    make_old(
        sandbox, OLD_PARSER + "DELETE FROM internal.signals WHERE data LIKE '%\"live\"%wrong%'"
    )
    assert derived_tables(rebuilt(sandbox)) == before


@slow
def test_a_rebuild_goes_newest_first_and_survives_a_kill(sandbox):
    write_sessions(sandbox, 40, 10)
    sandbox.run("import")
    before = derived_tables(sandbox.client())
    make_old(sandbox, OLD_MODEL + "UPDATE internal.facts SET value = '1' WHERE name LIKE 'parser%'")

    client = sandbox.start_daemon()
    assert "of 40 sessions done" in problems(client)["rebuild"].message
    stale = "select title = 'stale' from sessions order by last_activity_at"
    partly = wait_for(lambda: not all(found := column(client, stale)) and found)
    assert partly == sorted(partly, reverse=True)
    kill_daemon(sandbox)
    assert derived_tables(rebuilt(sandbox)) == before


@slow
def test_import_waits_for_the_rebuild_of_its_sessions(sandbox):
    main, _ = write_session(sandbox, "oldest")
    for number in range(30):
        write_session(sandbox, f"s{number}")
    sandbox.run("import")
    make_old(sandbox, OLD_PARSER)
    client = sandbox.start_daemon()
    list(client.import_history([main]))
    assert texts(client, "oldest") == ["reply 1", "reply 2"]


@slow
def test_a_price_change_touches_only_the_sessions_that_used_the_model(sandbox):
    for session, model in (("house", b"House-4.1"), ("listed", b"claude-sonnet-4-6")):
        line = response_line(1, session, output=1_000_000)
        append(transcript_of(sandbox, session), line.replace(b"claude-sonnet-4-6", model))
    sandbox.run("import")
    make_old(sandbox, "UPDATE sessions SET title = 'stale'")
    client = rebuilt(sandbox)
    query = "select title is not null, round(cost_usd) from sessions order by session_id"
    assert rows(client, query) == [(True, None), (True, 15)]

    sandbox.write_config('[prices."house-4-1"]\ninput = 0\noutput = 2\n')
    wait_for(lambda: rows(client, query) == [(False, 2), (True, 15)], "the new price")
    make_old(
        sandbox,
        "UPDATE sessions SET title = 'stale';"
        "UPDATE internal.facts SET value = '0' WHERE name = 'price library'",
    )
    assert rows(rebuilt(sandbox), query) == [(True, 2), (False, 15)]
