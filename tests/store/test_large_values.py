"""Large values are stored once, in files, and every reader gets them whole."""

import base64
import gzip
import json
import random

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookwatch.home.config import Sql
from hookwatch_daemon.store import maintenance, rewrite, whole_rows
from hookwatch_daemon.store.database import Database
from hookwatch_daemon.store.large_values import LARGE, LargeValues
from hookwatch_daemon.store.migrate import migrate
from hookwatch_daemon.store.query import Query, answer
from tests.daemon.support import column, payload
from tests.support.exporting import Machine, at, read


def image(seed, size=90_000):
    return base64.b64encode(random.Random(seed).randbytes(size)).decode()


def stored_text(home):
    return b"".join(gzip.decompress(file.read_bytes()) for file in home.large_values.iterdir())


texts = st.builds(
    lambda text, n: text * n, st.text('a"\\\né😀 ', max_size=4), st.sampled_from([1, LARGE])
)
documents = st.recursive(
    texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=4
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=25, deadline=None)
@given(documents, st.booleans())
def test_json_comes_back_character_for_character(tmp_path_factory, document, ascii_only):
    large = LargeValues(tmp_path_factory.mktemp("large"))
    text = json.dumps(document, ensure_ascii=ascii_only, indent=1)
    assert len(large.shrink(text)) <= 2 * LARGE
    assert large.expand(large.shrink(text)) == text


def test_a_value_that_is_large_from_many_small_parts_is_moved_too(tmp_path):
    large = LargeValues(tmp_path)
    value = {"file": image(1), "lines": [f"line {n}" for n in range(20_000)]}
    shrunk = large.shrink(json.dumps(large.shrink_value(value, save=True), ensure_ascii=False))
    assert len(shrunk) < 100
    assert json.loads(large.expand(shrunk)) == value


def test_text_that_ends_like_a_reference_stays_text(tmp_path):
    large = LargeValues(tmp_path)
    lookalike = "rm -rf build" + large.shrink_text(image(1))[500:]
    assert large.expand_text(lookalike) == lookalike


@pytest.mark.slow
def test_sliced_reads_and_exports_give_every_row_whole(sandbox, monkeypatch):
    monkeypatch.setattr(whole_rows, "SLICE_BYTES", 200_000)
    payloads = [json.dumps({"n": n, "image": image(n) * (n % 2)}) for n in range(9)]
    with Machine(sandbox.home.root) as machine:
        for n, text in enumerate(payloads):
            machine.add(
                "events", id=n, ts=at(n), payload=machine.database.large_values.shrink(text)
            )
        out = sandbox.root / "out"
        for file_format in ("parquet", "jsonl"):
            machine.export("--format", file_format, out)
            rows = read(out, "events", file_format, "id, payload::JSON")
            assert [json.loads(text) for _, text in rows] == list(map(json.loads, payloads))
        machine.export(out / "copy.duckdb")
        with machine.database.reader() as cursor:
            parts = whole_rows.slices(cursor, "events", "events")
            assert [len(cursor.execute(part).fetchall()) for part in parts] == [3, 2, 2, 2]
    with duckdb.connect(out / "copy.duckdb") as copy:
        assert copy.execute("SELECT payload FROM events").fetchall() == [(p,) for p in payloads]


@pytest.mark.slow
def test_a_query_of_more_large_values_than_fit_in_memory(sandbox):
    sandbox.home.create()
    database = Database(sandbox.home)
    database.open(192)
    text = database.large_values.shrink(json.dumps({"n": 2, "text": "word " * 80_000}))
    with database.cursor() as cursor:
        cursor.execute("INSERT INTO events (payload) SELECT ? FROM range(200)", [text])
    query = Query("SELECT sum((payload->>'n')::INT)::INT FROM events", [])
    with database.reader() as cursor:
        assert b'"rows":[[400]]' in b"".join(answer(database, cursor, query, Sql()))
    database.close()


def old_database(home):
    """With large values in its tables, as 0.1.0 left them."""
    home.create()
    with duckdb.connect() as old:
        rewrite.attach(old, home.database, "old", "READ_WRITE")
        migrate(old, up_to=3)
        for session in "ab":
            row = [session, json.dumps({"image": image(session, 300_000)})]
            old.execute("INSERT INTO events (session_id, payload) VALUES (?, ?)", row)


@pytest.mark.slow
def test_an_old_database_is_moved_even_after_a_kill(sandbox, monkeypatch):
    old_database(sandbox.home)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(rewrite, "sync_to_disk", lambda _: exit())
        maintenance.move_old_large_values(sandbox.home)
    client = sandbox.start_daemon()
    assert column(client, "SELECT payload->>'image' FROM events") == [
        image(s, 300_000) for s in "ab"
    ]
    assert column(client, "SELECT max(strlen(payload)) < 1000 FROM hookwatch.events") == [True]


@pytest.mark.slow
def test_files_of_erased_rows_go_even_after_a_kill(sandbox, monkeypatch):
    old_database(sandbox.home)
    maintenance.move_old_large_values(sandbox.home)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(LargeValues, "keep_only", lambda *_: exit())
        rewrite.rewrite(sandbox.home, rewrite.Removal(["a"], []))
    sandbox.start_daemon()
    assert [image(s).encode() in stored_text(sandbox.home) for s in "ab"] == [False, True]


@pytest.mark.slow
def test_a_large_write_is_stored_once_masked_whole_and_forgotten(sandbox):
    token = "gh" + "p_" + image(0, 60).replace("+", "").replace("/", "")[:36]
    shared, own = "both sessions\n" * 9000, "only here é\n" * 9000
    client, pid = sandbox.start_daemon(), sandbox.fake_client().pid
    for session, content in (("gone", own + token), ("gone2", shared), ("kept", shared)):
        call = {"tool_name": "Write", "tool_input": {"file_path": "/a", "content": content}}
        for event, fields in {
            "UserPromptSubmit": {"prompt": content},
            "PreToolUse": call | {"tool_use_id": "t"},
            "PermissionRequest": call,
        }.items():
            text = json.dumps(payload(event, session, **fields), ensure_ascii=False)
            last = sandbox.spool(text.encode(), pid=pid if session == "kept" else None)
    masked = own + "[redacted:github-token]"
    for query in (
        "SELECT input->>'content' FROM tool_calls",
        "SELECT input->>'content' FROM main.permissions",
        "SELECT prompt FROM turns",
        "SELECT payload->>'prompt' FROM Events WHERE event = 'UserPromptSubmit'",
    ):
        assert column(client, f"{query} ORDER BY session_id") == [masked, shared, shared]
    assert len(list(sandbox.home.large_values.iterdir())) == 2
    assert token.encode() not in stored_text(sandbox.home)
    sandbox.run("forget", "gone", "gone2", "--yes")
    assert b"only here" not in stored_text(sandbox.home)
    [pending] = client.status().pending
    assert (pending.tool_use_id, pending.input["content"]) == ("t", shared)
    assert client.event(last).payload["tool_input"]["content"] == shared
    tailed = json.loads(sandbox.run("tail", "--last", "1", "--json", "--no-follow").stdout)
    assert tailed["payload"]["tool_input"]["content"] == shared
