import shutil
from types import SimpleNamespace

import duckdb
import pytest

from hookwatch.errors import HookwatchError
from hookwatch_daemon.store import rewrite
from hookwatch_daemon.store.database import Database
from hookwatch_daemon.store.rewrite import Removal

pytestmark = pytest.mark.slow


def fill(home, rows, payload):
    home.create()
    database = Database(home)
    database.open(1024)
    with database.cursor() as cursor:
        cursor.execute(
            "INSERT INTO events (id, ts, session_id, payload) SELECT n, to_timestamp(n), "
            f"nullif('s' || n % 4, 's3'), to_json({payload}) FROM range({rows}) t(n)"
        )
    database.close()


def read(home, query):
    with duckdb.connect(home.database, read_only=True) as database:
        return database.execute(query).fetchall()


def test_order_and_compression_survive(sandbox):
    fill(sandbox.home, 50_000, "md5(n::VARCHAR)")
    rewrite.rewrite(sandbox.home, Removal(["s1", "it's"], []))
    assert read(sandbox.home, "SELECT id::INT FROM events") == [
        (n,) for n in range(50_000) if n % 4 != 1
    ]
    assert read(
        sandbox.home,
        "SELECT DISTINCT compression FROM pragma_storage_info('events') "
        "WHERE column_name = 'payload' AND segment_type <> 'VALIDITY'",
    ) == [("ZSTD",)]


def test_large_payloads_get_the_memory_that_they_need(sandbox, monkeypatch):
    fill(sandbox.home, 40, "repeat(md5(n::VARCHAR), 40000)")
    size = sandbox.home.database.stat().st_size
    monkeypatch.setattr(rewrite, "MEMORY_LIMITS_MB", (32,))
    with pytest.raises(HookwatchError, match="nothing was removed"):
        rewrite.rewrite(sandbox.home, Removal(["s1"], []))
    assert sandbox.home.database.stat().st_size == size
    monkeypatch.setattr(rewrite, "MEMORY_LIMITS_MB", (32, 512))
    rewrite.rewrite(sandbox.home, Removal(["s1"], []))
    assert read(sandbox.home, "SELECT count(*) FROM events") == [(30,)]


def test_it_does_not_fill_the_disk(sandbox, monkeypatch):
    fill(sandbox.home, 4, "n")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 20))
    with pytest.raises(HookwatchError, match="of free disk, and there are 1 MB"):
        rewrite.rewrite(sandbox.home, Removal(["s1"], []))
    assert read(sandbox.home, "SELECT count(*) FROM events") == [(4,)]
