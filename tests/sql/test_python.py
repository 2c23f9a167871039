"""`client.sql()` and its result."""

import math
import pickle
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from hookwatch import QueryError

VALUES = [
    None,
    True,
    -5,
    2**100,
    0.1,
    math.inf,
    Decimal("12345678901234567890.123"),
    "naïve \0 🦆",
    b"\x00\xff",
    date(2026, 3, 1),
    time(1, 2, 3, 4),
    datetime(2026, 3, 1, 1, 2, 3, 4),
    datetime(2026, 3, 1, 1, 2, 3, 4, UTC),
    timedelta(days=-2, microseconds=7),
    UUID(int=7),
    [date(2026, 3, 1), None],
    {"when": date(2026, 3, 1), "sizes": [Decimal("1.5")]},
]


@pytest.mark.slow
@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_a_value_comes_back_as_it_went(client, value):
    [(echoed,)] = client.sql("select ?", [value])
    assert (echoed, type(echoed)) == (value, type(value))


@pytest.mark.slow
def test_rows_by_position_name_and_attribute(client):
    result = client.sql(
        "select tool_name, count(*) as count from tool_calls where tool_name = $tool group by 1",
        {"tool": "Bash"},
    )
    assert (result.columns, result.types) == (["tool_name", "count"], ["VARCHAR", "BIGINT"])
    [row] = result
    assert (row, row.count, row["tool_name"], row[-1]) == (("Bash", 4), 4, "Bash", 4)
    assert dict(pickle.loads(pickle.dumps(row))) == {"tool_name": "Bash", "count": 4}
    with pytest.raises(AttributeError, match="there are tool_name, count"):
        _ = row.tool


def test_json_is_parsed_and_maps_keep_their_keys(client):
    row = client.sql(
        "select payload, map {1: 'a'}, map {[1]: 2} from events order by id"
    ).fetchone()
    assert row.payload["tool_input"] == {"command": "npm test"}
    assert row[1:] == ({1: "a"}, [([1], 2)])


def test_every_type_of_duckdb_arrives(client):
    low, high, null = client.sql("from test_all_types()")
    assert (low.hugeint, high.ubigint) == (-(2**127), 2**64 - 1)
    assert set(null) == {None}


def test_many_batches_arrive_in_order(client):
    assert [n for (n,) in client.sql("from range(30000)")] == list(range(30000))


def test_a_mistake_is_raised_by_the_call(client):
    with pytest.raises(QueryError, match="syntax error"):
        client.sql("selec 1")
    with pytest.raises(TypeError, match="list or a dict"):
        client.sql("select ?", "abc")


@pytest.mark.slow
def test_a_late_failure_never_passes_for_the_end(client):
    result = client.sql(
        "select if(range < 150000, repeat('x', 200) || range, error('late')) from range(200000)"
    )
    assert result.fetchone()
    with pytest.raises(QueryError, match="late"):
        list(result.batches())
    with pytest.raises(QueryError, match="late"):
        result.fetchall()


TYPED = """
select 1::int as i, 2::hugeint as h, 1.5::decimal(9, 2) as d, 0.5::double as f, true as b,
       'x' as s, timestamptz '2026-03-01 10:00:00.000001Z' as ts, interval 90 seconds as span,
       '{"a": 1}'::json as j, ['a'] as l, {n: date '2026-03-01'} as st, map {1: 'a'} as m
union all by name select null::int as i
"""


@pytest.mark.parametrize("ending", ["", "limit 0"])
def test_arrow_types(client, ending):
    table = client.sql(TYPED + ending).arrow()
    assert [str(kind) for kind in table.schema.types] == [
        *("int32", "decimal128(38, 0)", "decimal128(9, 2)", "double", "bool", "string"),
        *("timestamp[us, tz=UTC]", "duration[us]", "string", "list<item: string>"),
        *("struct<n: date32[day]>", "map<int32, string>"),
    ]
    assert table["ts"].to_pylist() == (
        [] if ending else [datetime(2026, 3, 1, 10, 0, 0, 1, UTC), None]
    )


def test_arrow_takes_the_rarer_types(client):
    query = "select (1, 'a') t, union_value(n := 2) u, [1, 2]::int[2] a, uuid() id, '01'::bit b"
    [row] = client.sql(query).arrow().to_pylist()
    assert (row["t"], row["u"], row["a"]) == ({"element1": 1, "element2": "a"}, "2", [1, 2])


def test_a_null_makes_no_float_of_an_integer(client):
    frame = client.sql(TYPED).df()
    assert frame.dtypes.astype(str).to_dict() | {"s": "string"} == {
        "i": "Int32",
        "h": "Int64",
        "f": "float64",
        "b": "boolean",
        "s": "string",
        "ts": "datetime64[us, UTC]",
        "span": "timedelta64[us]",
        **dict.fromkeys(["d", "j", "l", "st", "m"], "object"),
    }
    assert (frame.j[0], frame.i.isna().tolist()) == ({"a": 1}, [False, True])


def test_a_missing_library_is_named(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"needs pyarrow: .* install .*pyarrow"):
        client.sql("select 1").arrow()


def test_a_table_is_never_made_of_leftover_rows(client):
    result = client.sql("from range(100)")
    result.fetchone()
    with pytest.raises(QueryError, match="already read"):
        result.arrow()
