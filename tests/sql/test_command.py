"""`hookwatch sql`, and the route behind it."""

import csv
import io
import json
import socket
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookwatch.output.formats import FORMATS, render
from hookwatch.output.text import printable
from hookwatch.protocol.columns import Column
from tests.support.sandbox import HOOKWATCH

TEXT = [Column("text", "VARCHAR", "varchar"), Column("n", "INTEGER", "integer")]


def show(client, name, query, **options):
    result = client.sql(query)
    return "".join(render(name, result.schema, result.batches(), **options))


@pytest.mark.slow
def test_json_nests_and_numbers_stay_numbers(history):
    query = """select '{"a":\n [1, 12345678901234567890123]}'::json j, ['{}'::json] l, sum(1) n,
        2::hugeint << 100 big, 0.0000001::decimal(9, 8) d, 'nan'::double nan, '[1,]'::json loose,
        timestamptz '2026-03-01 10:00Z' ts, 1 n, 2 n_1"""
    expected = {"j": {"a": [1, 12345678901234567890123]}, "l": [{}], "n": 1, "big": 2**101}
    expected |= {"d": 1e-7, "nan": None, "loose": "[1,]", "ts": "2026-03-01T10:00:00+00:00"}
    expected |= {"n_2": 1, "n_1": 2}
    assert history.sql(query) == [expected]
    [line] = history.run("sql", "--format", "jsonl", query).stdout.splitlines()
    assert json.loads(line) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "some", "none"),
    [
        ("table", "a      n\n────  ──\n日本  -1\nNULL  20\n", "a  n\n─  ─\n"),
        ("json", '[\n{"a":"日本","n":-1},\n{"a":null,"n":20}\n]\n', "[]\n"),
        ("jsonl", '{"a":"日本","n":-1}\n{"a":null,"n":20}\n', ""),
        ("csv", "a,n\n日本,-1\n,20\n", "a,n\n"),
        (
            "markdown",
            "| a | n |\n| --- | ---: |\n| 日本 | -1 |\n| NULL | 20 |\n",
            "| a | n |\n| --- | ---: |\n",
        ),
    ],
)
def test_formats(client, name, some, none):
    query = "from (values ('日本', -1), (null, 20)) t(a, n)"
    assert (show(client, name, query), show(client, name, f"{query} limit 0")) == (some, none)


@pytest.mark.parametrize("name", FORMATS)
def test_every_type_can_be_written(client, name):
    assert "170141183460469231731687303715884105727" in show(client, name, "from test_all_types()")


def test_csv_holds_no_formula(client):
    query = """select '=1+1' as "@a", ' +x', '-x', chr(9) || 'x', '-1'::json, -1.5, 'a=b'"""
    head, row = csv.reader(io.StringIO(show(client, "csv", query)))
    assert head[0] == "'@a"
    assert row == ["'=1+1", "' +x", "'-x", "'\tx", "'-1", "-1.5", "a=b"]


def test_markdown_holds_no_markup(client):
    shown = show(client, "markdown", "select '![a](b) <i> a|b _c_ d_e' || chr(10) || 'f' as t")
    assert shown.splitlines()[2] == r"| !\[a\](b) \<i\> a\|b \_c\_ d_e<br>f |"


def test_a_terminal_table_cuts_text_but_no_number(client):
    query = "select repeat('語', 100) as text, 12345678901234567 as n"
    row = show(client, "table", query, width=40).splitlines()[2]
    assert row == "語" * 10 + "…  12345678901234567"
    assert "語" * 100 in show(client, "table", query)


def test_columns_that_do_not_fit_get_a_line_each(client):
    lines = show(client, "table", "from sessions where title = 'Drafts'", width=80).splitlines()
    assert ["title", "Drafts"] in [line.split() for line in lines]
    assert max(map(len, lines)) <= 80


AWKWARD = 'a ,"\r\n\t\0\x1b\x07\x9b\u202e\u2028\u200b\u200c\u3164\U000e0041|\\語'


@pytest.mark.slow
@settings(max_examples=200)
@given(st.text(st.sampled_from(AWKWARD), max_size=8))
def test_any_text_is_safe_to_show_and_whole_to_read(text):
    def written(name, **options):
        return "".join(render(name, TEXT, [[[text, 1]]], **options))

    for name in FORMATS:
        shown = written(name, terminal=True)
        assert printable(shown) == shown
    assert written("table").count("\n") == written("markdown").count("\n") == 3
    assert json.loads(written("json"))[0]["text"] == text
    _, (cell, _) = csv.reader(io.StringIO(written("csv"), newline=""))
    assert cell in (text, f"'{text}")


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_a_query_from_stdin_however_it_was_saved(history, arguments):
    saved = "\ufeff-- note\r\nselect 'é\r\nb' as a;\r\n".encode()
    done = history.run("sql", "-f", "json", *arguments, input=saved, text=False)
    assert json.loads(done.stdout) == [{"a": "é\nb"}]


@pytest.mark.slow
def test_wrong_usage_and_wrong_encoding(history):
    assert history.run("sql", check=False).returncode == 2
    done = history.run("sql", input="select 1".encode("utf-16"), text=False, check=False)
    assert (done.returncode, b"not UTF-8" in done.stderr) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize("mistake", ["nope", "frm"])
def test_duckdbs_error_points_into_the_users_text(history, mistake):
    query = "select 1,\n  nope from events" if mistake == "nope" else "select 1 as a\n  frm events"
    done = history.run("sql", "-f", "json", query, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    line, caret = done.stderr.splitlines()[-2:]
    assert line.startswith("LINE 2:")
    assert line[caret.index("^") :].startswith(mistake)


@pytest.mark.slow
def test_schema(history):
    listed = history.run("sql", "--schema").stdout
    assert "events: A hook call.\n" in listed
    assert "offsets" not in listed
    rows = json.loads(history.run("sql", "--schema", "-f", "json").stdout)
    assert ("events", "payload", "JSON") in [(r["table"], r["column"], r["type"]) for r in rows]


@pytest.mark.slow
def test_a_plan_is_drawn_on_its_own_lines(history):
    plan = history.run("sql", "explain select count(*) from events group by event").stdout
    assert plan.count("\n") > 3
    assert "\\n" not in plan


@pytest.mark.slow
def test_an_endless_result_streams_and_a_closed_pipe_is_no_error(history):
    argv = [*HOOKWATCH, "sql", "-f", "csv", "from range(1000000000000)"]
    child = history.spawn(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert child.stdout.read(10) == b"range\n0\n1\n"
    child.stdout.close()
    assert (child.wait(60), child.stderr.read()) == (0, b"")


def post(history, body):
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(history.home.socket))
        peer.sendall(b"POST /v1/sql HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        head, _, answer = peer.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), [json.loads(line) for line in answer.splitlines() if line]


@pytest.mark.parametrize("body", [b"select 1 a", b'{"query": "select ? a", "parameters": [1]}'])
def test_the_route_takes_bare_sql_or_json(history, body):
    columns = [{"name": "a", "type": "INTEGER", "kind": "integer"}]
    assert post(history, body) == (200, [{"columns": columns}, {"rows": [[1]]}, {"row_count": 1}])


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"\xff", b"{", b"{}", b'{"query": "select 1", "timeout": "x"}'),
        b'{"query": "select ?", "parameters": 1}',
        b'{"query": "select ?", "parameters": [{"$kind": "decimal", "value": "x"}]}',
    ],
)
def test_the_route_names_a_bad_request(history, body):
    status, [answer] = post(history, body)
    assert (status, list(answer)) == (422, ["error"])


@pytest.mark.slow
def test_an_answer_that_lacks_recent_events_says_so(sandbox):
    sandbox.start_daemon()
    sandbox.write_config("[privacy\n")
    sandbox.spool({"hook_event_name": "Stop", "session_id": "s"})
    done = sandbox.run("sql", "-f", "csv", "select count(*) as n from events")
    assert done.stdout == "n\n0\n"
    assert "recent events are missing" in done.stderr
    assert "config.toml" in done.stderr
