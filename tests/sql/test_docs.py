"""Every column is described, and the examples in the docs run."""

import re
from pathlib import Path

import pytest

from hookwatch.reports.schema import tables

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    text = (DOCS / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.slow
def test_every_table_and_column_is_described(client):
    described = tables(client)
    assert {"events", "sessions", "usage"} <= {table.name for table in described}
    assert [
        f"{table.name}: {part.name}"
        for table in described
        for part in (table, *table.columns)
        if not part.description.strip()
    ] == []


@pytest.mark.parametrize("query", examples("sql.md", "sql"), ids=lambda query: query[:40])
def test_a_query_to_paste_finds_something(client, query):
    assert client.sql(query.replace("now()", "timestamptz '2026-03-04'")).fetchall()


def test_the_python_examples_run(history, monkeypatch, capsys):
    monkeypatch.setenv("HOME", history.env["HOME"])
    names = {}
    for example in examples("api.md", "python"):
        # That one waits for events for ever; the next test covers it.
        if ".events(" not in example:
            exec(example, names)
    assert "Bash 4" in capsys.readouterr().out
    assert names["table"].num_rows == len(names["frame"]) == 5


@pytest.mark.slow
def test_the_live_example_prints_an_event(sandbox):
    [example] = [text for text in examples("api.md", "python") if ".events(" in text]
    client = sandbox.start_daemon()
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    sandbox.spool({"hook_event_name": "PreToolUse", "session_id": "s", **call})
    assert client.sql("from events").fetchall()

    def leave(*printed):
        raise StopIteration(*printed)

    with pytest.raises(StopIteration, match="'ls'"):
        exec(example, {"client": client, "print": leave})
