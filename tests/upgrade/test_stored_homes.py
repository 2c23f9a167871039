"""What a release stored must open whole in every later version."""

import json
import subprocess

import duckdb
import pytest

from hookwatch_daemon.model import UnreadableSignal, decode_signal, encode_signal
from tests.support.sandbox import wait_for
from tests.support.stored_home import RELEASES, STORED, TABLES, restore_home, table_rows


def count(client, table, session_id):
    (row,) = client.sql(f"select count(*) from {table} where session_id = '{session_id}'")
    return row[0]


def without_new_fields(new, old):
    """A later version may add fields at the end of a list, or to an object."""
    if isinstance(old, dict):
        return {key: without_new_fields(new[key], value) for key, value in old.items()}
    return list(map(without_new_fields, new, old)) if isinstance(old, list) else new


def test_the_first_release_is_kept():
    assert "0.1.0" in RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_stored_signals_keep_their_tags_and_field_order(release):
    lines = (STORED / release / "signals.jsonl").read_bytes().splitlines()
    assert len(lines) > 35
    for line in lines:
        stored = json.loads(line)
        again = json.loads(encode_signal(decode_signal(line)))
        assert without_new_fields(again, stored) == stored


@pytest.mark.parametrize(
    "data",
    [
        "",
        "{",
        "7",
        "[]",
        '["Unknown","s","2026-01-01T00:00:00Z"]',
        '["Seen","s"]',
        '["Seen","s","noon"]',
        '["Seen","s",null]',
        '["Seen","s","2026-01-01T00:00:00Z",1,2,3,4]',
    ],
)
def test_a_damaged_signal_has_one_kind_of_error(data):
    with pytest.raises(UnreadableSignal):
        decode_signal(data)


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.smoke
def test_a_stored_home_opens_whole(sandbox, release):
    expected = restore_home(sandbox, release)
    settings = (sandbox.claude / "settings.json").read_bytes()
    spooled = len(list(sandbox.home.spool.iterdir()))
    client = sandbox.start_daemon()
    sandbox.run("import")

    for table in TABLES:
        rows = [row for row in table_rows(client, table) if expected["spooled"] not in row]
        assert rows == expected["rows"][table] != []
    assert count(client, "events", expected["spooled"]) == spooled > 0
    assert count(client, "sessions", expected["forgotten"]) == 0
    config = json.loads(sandbox.run("config", "--json").stdout)
    assert config["loops.max_blocks"]["value"] == 20
    assert client.status().daemon.control
    assert client.status().daemon.problems == []
    assert (sandbox.claude / "settings.json").read_bytes() == settings


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_hook_command_still_records_and_uninstalls(sandbox, release):
    restore_home(sandbox, release)
    file = sandbox.claude / "settings.json"
    command = json.loads(file.read_bytes())["hooks"]["Stop"][0]["hooks"][0]["command"]
    # The saved home has no shim, as that is compiled for one platform.
    sandbox.run("install", "--client-version", "2.1.358")
    client = sandbox.start_daemon()

    payload = json.dumps({"session_id": "new", "hook_event_name": "Stop"}).encode()
    subprocess.run(["sh", "-c", command], input=payload, env=sandbox.env, check=True)
    wait_for(lambda: count(client, "events", "new"), "the event")
    assert len(json.loads(file.read_bytes())["hooks"]["Stop"]) == 1
    sandbox.run("uninstall")
    assert not file.exists() or b"hookwatch" not in file.read_bytes()


@pytest.mark.slow
def test_an_unreadable_signal_is_skipped_and_counted(sandbox):
    expected = restore_home(sandbox, "0.1.0")
    session_id = json.loads(expected["rows"]["sessions"][0])[0]
    with duckdb.connect(sandbox.home.database) as database:
        database.execute(
            "UPDATE internal.signals SET data = data || chr(10) || '[\"Renamed\"]' WHERE rowid = "
            "(SELECT min(rowid) FROM internal.signals WHERE session_id = ?)",
            [session_id],
        )
    client = sandbox.start_daemon()
    before = count(client, "events", session_id)

    for resumed in (session_id, "other"):
        sandbox.spool({"session_id": resumed, "hook_event_name": "SessionStart"})
    wait_for(lambda: count(client, "events", "other"), "the other session's event")
    assert count(client, "events", session_id) == before + 1
    (problem,) = (p for p in client.status().daemon.problems if p.key == "unreadable-signals")
    assert "can't be read: 1," in problem.message
    assert session_id in problem.message
