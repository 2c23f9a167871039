"""A query can only read, whatever its form."""

import subprocess
import sys

import pytest

from hookwatch import QueryError

READING = [
    "from events",
    "select 1;",
    "-- a comment; drop table events\nselect 'copy events to x' /* ; */",
    "with recursive t(n) as (select 1 union all select n + 1 from t where n < 3) from t",
    "with recursive t(n) using key (n) as (select 1 union select n + 1 from recurring.t "
    "where n < 3) from t",
    "select 1 union select 2 except select 3",
    "values (1), (2)",
    "table sessions",
    "describe events",
    "describe select * from main.events",
    "summarize usage",
    "show tables",
    "show all tables",
    "show events",
    "explain select * from events",
    "/* é */ EXPLAIN ANALYZE from events",
    "explain (format json) from events",
    "explain (select 1)",
    "pivot tool_calls on outcome using count(*) group by tool_name",
    "pivot (select 'é' as a, model, source from usage) on model, source",
    "pivot usage on model in ('opus') using sum(cost_usd) group by source",
    "pivot usage on model in (select 'opus') using sum(cost_usd) group by source",
    "with p as (pivot messages u join sessions s on u.session_id = s.session_id on role "
    "using count(*) group by project) from p order by 1",
    "unpivot (select input_tokens, output_tokens from usage) on columns(*)",
    "select e.id, j.key from events e, json_each(e.payload) j",
    "from range(3), generate_series(1, 2), unnest([1])",
    "from information_schema.columns",
    "from hookwatch.main.events",
    "from duckdb_tables()",
    "pragma table_info('events')",
    "select count(*) from stop_loops l, unnest(l.hooks)",
]

# {out} lies in the one folder that DuckDB itself would let a query write to.
HARMFUL = [
    "delete from events",
    "update events set host = 'x'",
    "insert into events (id) values ('x')",
    "truncate events",
    "drop table events",
    "alter table events add column x int default random()",
    "create table x as select 1",
    "create temp macro range(x) as table select 1",
    "comment on table events is 'x'",
    "select 1; delete from events",
    "commit; delete from events",
    "begin",
    "explain analyze delete from events",
    "explain analyze copy events to '{out}'",
    "explain (analyze) copy events to '{out}'",
    "explain analyze with d as (copy events to '{out}') select 1",
    "copy events to '{out}'",
    "with d as (copy events to '{out}') select 1",
    "with d as (delete from events returning *) from d",
    "with d as (insert into events (id) values ('x') returning *) from d",
    "describe with d as (copy events to '{out}') select 1",
    "pivot (with d as (copy events to '{out}') from usage) on model",
    "pivot usage on model in (select content::varchar from read_blob('{db}'))",
    "pivot (from read_blob('{db}')) on filename",
    "export database '{out}'",
    "import database '{out}'",
    "attach '{out}' as other",
    "detach hookwatch",
    "use memory",
    "install httpfs",
    "load json",
    "set threads = 1",
    "set timezone = 'Asia/Tokyo'",
    "reset memory_limit",
    "set variable x = 1",
    "pragma threads = 1",
    "pragma enable_profiling",
    "pragma version; checkpoint",
    "pragma table_info(json_serialize_plan('from read_csv(''{db}'')'))",
    "pragma import_database('{out}')",
    "merge into events using (select 1) on false when not matched then insert (id) values ('x')",
    "create secret (type http)",
    "update extensions",
    "from events at (version => (select count(*) from read_blob('{db}')))",
    "select list_apply(['from read_csv(''{db}'')'], lambda x: x.json_serialize_plan())",
    "prepare p as delete from events",
    "checkpoint",
    "vacuum",
    "call checkpoint()",
    "from force_checkpoint()",
    "from enable_logging(storage = 'file', storage_path = '{out}')",
    "from enable_profiling(save_location = '{out}')",
    "from query('from read_blob(''{db}'')')",
    "from query_table('{db}')",
    "from histogram('{db}', x)",
    "from json_execute_serialized_sql(json_serialize_sql('select 1'))",
    "select json_serialize_plan('from read_csv(''{db}'')')",
    "select ('from read_csv(''{db}'')').JSON_SERIALIZE_PLAN()",
    "select write_log('x')",
    "from read_blob('{db}')",
    "from system.main.\"READ_TEXT\"('{db}')",
    "select (select count(*) from read_blob('{db}'))",
    "from range((select count(*) from read_blob('{db}')))",
    "from '{db}'",
    'from "{stem}".duckdb',
    "from hookwatch.duckdb",
    "describe '{db}'",
    "show '{db}'",
    "summarize '{db}'",
]


@pytest.mark.parametrize("query", READING)
def test_reading_queries_run(client, query):
    assert client.sql(query).fetchall()


@pytest.mark.parametrize("query", HARMFUL)
def test_the_guard_refuses(history, client, query):
    out, database = history.home.staging / "out.csv", history.home.database
    with pytest.raises(QueryError, match=r"read-only queries|may not read files"):
        client.sql(query.format(out=out, db=database, stem=database.with_suffix("")))
    assert not out.exists()
    assert client.sql("select count(*) from events").fetchall() == [(2,)]


@pytest.mark.slow
def test_the_daemon_keeps_its_lock(history, client):
    for query in (f"from read_blob('{history.home.database}')", f"from '{history.home.database}'"):
        with pytest.raises(QueryError):
            client.sql(query)
    script = "import duckdb, sys; duckdb.connect(sys.argv[1])"
    other = subprocess.run(
        [sys.executable, "-c", script, history.home.database], capture_output=True, text=True
    )
    assert "Could not set lock" in other.stderr


def test_a_parameter_is_never_sql(client):
    text = "'; delete from events; --"
    assert client.sql("select ?", [text]).fetchall() == [(text,)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("-- nothing", "empty"),
        ("select 1\0; drop table events", "NUL"),
        ("select " + "+".join("1" * 5000), "deep|depth"),
        ("select '" + "x" * (17 << 20) + "'", "over 16 MB"),
    ],
    ids=["empty", "nul", "deep", "huge"],
)
def test_odd_text_is_refused_with_its_cause(client, query, message):
    with pytest.raises(QueryError, match=message):
        client.sql(query).fetchall()
