import json
import random
import shutil
import socket
from datetime import date
from pathlib import Path

import duckdb
import pandas
import pyarrow.parquet
import pytest

from hookwatch.protocol.exports import TABLES
from hookwatch_cli.export import folder
from hookwatch_cli.export.download import Download
from tests.support.exporting import Machine, at, read
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

both_formats = pytest.mark.parametrize("kind", ["parquet", "jsonl"])


def add_event(machine, event_id, day=0, host="laptop", **row):
    machine.add("events", id=event_id, ts=at(days=day), host=host, **{"payload": "{}", **row})


def add_call(machine, call_id, day=0, **row):
    row = {"outcome": "running", **row}
    machine.add("tool_calls", tool_use_id=call_id, started_at=at(days=day), **row)


def prune(machine, session_id):
    for table in TABLES:
        machine.execute(f"DELETE FROM {table} WHERE session_id = ?", session_id)


def stamps(out):
    return {file: file.stat().st_ino for file in out.glob("*/host=*/*/*")}


def test_every_public_table_can_be_exported(machine):
    listing = "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'"
    assert {name for (name,) in machine.execute(listing)} == set(TABLES)


def test_parquet_keeps_every_type(machine, out):
    machine.add_session()
    for table in TABLES.values():
        if table.name != "sessions":
            machine.add(table.name, **{table.time: at()})
    machine.export("--format", "parquet", out)
    for table in TABLES:
        stored = {name: kind for name, kind, *_ in machine.execute(f"DESCRIBE {table}")}
        exported = duckdb.connect().sql(f"DESCRIBE FROM '{out}/{table}/**/*.parquet'").fetchall()
        assert {name: kind for name, kind, *_ in exported} == {
            **stored,
            "host": "VARCHAR",
            "day": "DATE",
        }


@both_formats
def test_rows_are_filed_by_their_sessions_host_and_the_utc_day(machine, out, kind):
    machine.add_session()
    machine.add_session("imported", host=None)
    machine.add("turns", id="late", started_at=at(12 * 3600 - 0.000001))
    machine.add("turns", id="early", started_at=at(12 * 3600))
    machine.add("turns", id="old", session_id="imported", started_at=at())
    machine.export("-f", kind, out, env={"TZ": "Asia/Tokyo"})
    assert read(out, "turns", kind, "id, host, day") == [
        ("early", "laptop", date(2026, 3, 2)),
        ("late", "laptop", date(2026, 3, 1)),
        ("old", socket.gethostname(), date(2026, 3, 1)),
    ]


def test_pandas_reads_a_table_whose_first_file_has_no_nulls(machine, out):
    add_event(machine, "a", agent_id="helper")
    add_event(machine, "b", day=1, host=None)
    machine.export(out)
    assert sorted(pandas.read_parquet(out / "events").id) == ["a", "b"]
    assert all(field.nullable for field in pyarrow.parquet.read_table(out / "events").schema)


def test_a_table_with_no_rows_reads_as_an_empty_one(machine, out):
    for _ in range(2):
        machine.export(out)
        assert read(out, "stop_loops", columns="host, day, blocks") == []
        assert "blocks" in pandas.read_parquet(out / "stop_loops")
    machine.add("stop_loops", id="l", started_at=at())
    machine.export(out)
    assert [file.parent.name for file in out.glob("stop_loops/*/*/*")] == ["day=2026-03-01"]


def test_json_lines_stay_as_written_through_a_merge(machine, out):
    payload = {"text": 'a,"b"\n\u2028\\ é\t|', "big": 2**63 + 1, "none": None, "long": "x" * 2**24}
    add_event(machine, "a", payload=json.dumps(payload, indent=1))
    machine.export("-f", "jsonl", out)
    [file] = out.glob("events/*/*/*")
    first = file.read_bytes()
    row = json.loads(first)
    assert (row["payload"], row["host"]) == (payload, "laptop")
    assert row["ts"] == "2026-03-01T12:00:00.000000Z"
    prune(machine, "s")
    add_event(machine, "b")
    machine.export("-f", "jsonl", out)
    lines = file.read_bytes().splitlines(keepends=True)
    assert len(lines) == 2 and first in lines


@both_formats
def test_a_repeat_writes_only_what_changed(machine, out, kind):
    add_event(machine, "a")
    add_event(machine, "b", day=1)
    machine.export("-f", kind, out)
    before = stamps(out)
    assert "up to date" in machine.export("-f", kind, out).stdout
    assert stamps(out) == before
    add_event(machine, "c", day=1)
    machine.export("-f", kind, out)
    changed = [file.parent.name for file, stamp in stamps(out).items() if stamp != before[file]]
    assert changed == ["day=2026-03-02"]
    assert read(out, "events", kind, "id") == [("a",), ("b",), ("c",)]


@both_formats
def test_rows_that_change_move_or_are_taken_back_leave_no_trace(machine, out, kind):
    machine.add_session(host=None)
    for name in ("changes", "moves", "goes"):
        add_call(machine, name)
    machine.export("-f", kind, out)
    machine.execute("UPDATE tool_calls SET outcome = 'ok' WHERE tool_use_id = 'changes'")
    machine.execute("UPDATE tool_calls SET started_at = ? WHERE tool_use_id = 'moves'", at(days=1))
    machine.execute("DELETE FROM tool_calls WHERE tool_use_id = 'goes'")
    machine.execute("UPDATE sessions SET host = 'known now'")
    machine.export("-f", kind, out)
    assert read(out, "tool_calls", kind, "tool_use_id, outcome, day") == [
        ("changes", "ok", date(2026, 3, 1)),
        ("moves", "running", date(2026, 3, 2)),
    ]
    assert [found.name for found in (out / "tool_calls").iterdir()] == ["host=known%20now"]


@both_formats
def test_pruned_history_stays_even_when_its_session_is_resumed(machine, out, kind):
    for session in ("old", "kept"):
        machine.add_session(session)
        add_call(machine, session, session_id=session)
        add_event(machine, session, session_id=session)
    machine.export("-f", kind, out)
    prune(machine, "old")
    machine.export("-f", kind, out)
    machine.add_session("old", started_at=at(days=40))
    add_call(machine, "resumed", day=40, session_id="old")
    add_call(machine, "same day", session_id="kept")
    machine.export("-f", kind, out)
    calls = [name for (name,) in read(out, "tool_calls", kind, "tool_use_id")]
    assert calls == ["kept", "old", "resumed", "same day"]
    assert read(out, "sessions", kind, "session_id") == [("kept",), ("old",)]
    assert read(out, "events", kind, "id") == [("kept",), ("old",)]


@both_formats
def test_any_run_of_changes_leaves_each_row_once(machine, out, kind):
    chance = random.Random(7)
    live, archive = {}, {}
    for step in range(12):
        session = f"s{step}"
        machine.add_session(session)
        for number in range(3):
            add_call(machine, str(number), day := chance.randrange(4), session_id=session)
            live[session, str(number)] = day
        where = "WHERE session_id = ? AND tool_use_id = ?"
        moved, gone = chance.sample(sorted(live), 2)
        live[moved] = day = chance.randrange(4)
        machine.execute(f"UPDATE tool_calls SET started_at = ? {where}", at(days=day), *moved)
        machine.execute(f"DELETE FROM tool_calls {where}", *gone)
        del live[gone]
        if step % 5 == 4:
            shutil.rmtree(out / ".hookwatch")
        machine.export("-f", kind, "-t", "tool_calls", out)
        expected = sorted((*key, at(days=day).date()) for key, day in (live | archive).items())
        assert read(out, "tool_calls", kind, "session_id, tool_use_id, day") == expected
        if step % 2:
            prune(machine, pruned := chance.choice(sorted(live))[0])
            archive |= {key: live.pop(key) for key in list(live) if key[0] == pruned}


@both_formats
def test_machines_with_one_name_read_as_one_table(machine, sandbox, out, kind):
    with Machine(sandbox.root / "two") as other:
        for one, own in ((machine, "a"), (other, "b")):
            add_event(one, own)
            add_event(one, "imported by both")
        for one in (machine, other, machine, other):
            one.export("-f", kind, out)
        assert read(out, "events", kind, "id") == [("a",), ("b",), ("imported by both",)]

        source = (machine.home.root / "export.id").read_text()
        next(out.glob(f"events/*/*/*{source}*")).unlink()
        other.export("-f", kind, out)
        assert read(out, "events", kind, "id") == [("b",), ("imported by both",)]


def test_other_files_are_left_alone(machine, out):
    machine.add_session()
    add_call(machine, "a")
    machine.export(out)
    [own] = out.glob("tool_calls/*/*/*")
    others = [own.with_name("data_0.parquet"), own.with_suffix(".bak"), out / "notes.txt"]
    for file in others:
        file.write_text("mine")
    machine.execute("DELETE FROM tool_calls")
    machine.export(out)
    assert not own.exists()
    assert [file.read_text() for file in others] == ["mine"] * 3


def test_a_deleted_file_comes_back_and_a_damaged_one_is_named(machine, out):
    add_event(machine, "a")
    machine.export(out)
    [file] = out.glob("events/*/*/*")
    file.unlink()
    machine.export(out)
    file.write_bytes(cut := file.read_bytes()[:-9])
    assert file.name in machine.export(out, code=1).stderr
    assert file.read_bytes() == cut


@both_formats
def test_no_host_name_escapes_the_target(machine, sandbox, kind):
    out = sandbox.root / "it's [a] *" / "out"
    hosts = ["../../../x", "/tmp/x", "..", "a'b\"\n\x1b", "a=b%2F*", "A", "a", "NULL", "é" * 400]
    for number, host in enumerate(hosts):
        add_event(machine, str(number), host=host)
    for _ in range(2):
        machine.export("-f", kind, out)
        add_event(machine, "later", host="..")
    assert [found.name for found in out.parent.iterdir()] == ["out"]
    assert len(list(out.glob("events/host=*/day=*/*"))) == len(hosts)
    plain = out.rename(sandbox.root / "plain")
    assert [host for _, host in read(plain, "events", kind, "id, host")[:8]] == hosts[:8]


def test_all_that_it_makes_is_private(machine, out):
    add_event(machine, "a")
    machine.export(out)
    prune(machine, "s")
    add_event(machine, "b")
    machine.export(out)
    made = [out.parent, *out.parent.rglob("*"), machine.home.root / "export.id"]
    assert [path for path in made if path.stat().st_mode & 0o077] == []


def test_only_the_chosen_tables(machine, out):
    machine.add_session()
    add_event(machine, "a")
    add_call(machine, "a")
    machine.export("-t", "Events, sessions", out)
    assert sorted(found.name for found in out.iterdir()) == [".hookwatch", "events", "sessions"]


@pytest.mark.parametrize("step", [(Download, "save"), (folder, "_install"), (folder, "_remove")])
def test_an_interrupted_export_leaves_whole_files_and_the_next_mends_it(
    machine, out, monkeypatch, step
):
    machine.add_session()
    add_call(machine, "moves")
    machine.export(out)
    machine.execute("UPDATE tool_calls SET started_at = ?", at(days=1))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(*step, interrupt)
        machine.export(out, code=1)
    for file in out.glob("tool_calls/**/*.parquet"):
        assert pyarrow.parquet.read_metadata(file).num_rows == 1
    machine.export(out)
    assert read(out, "tool_calls", columns="day") == [(date(2026, 3, 2),)]
    wait_for(lambda: not list(machine.home.staging.iterdir()), "staging to empty")


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["-t", "nope", "out"], 2, "no table 'nope'"),
        ([], 2, "TARGET"),
        (["-"], 2, "hookwatch sql"),
        (["-f", "parquet", "s3://bucket"], 2, "not to a URL"),
        (["--content", "out"], 2, "only for --format otlp"),
        (["file"], 1, "not a folder"),
        (["file/below"], 1, "file"),
    ],
)
def test_a_mistake_is_named(machine, sandbox, monkeypatch, args, code, words):
    monkeypatch.chdir(sandbox.project)
    Path("file").write_text("mine")
    assert words in machine.export(*args, code=code).stderr
    assert [found.name for found in sandbox.project.iterdir()] == ["file"]
