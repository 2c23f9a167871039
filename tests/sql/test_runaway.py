"""A query that takes too much is stopped, and harms nothing else."""

import signal
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest

from hookwatch import DaemonUnavailable, QueryError
from hookwatch.result import Result
from tests.daemon.test_faults import start_patched
from tests.support.sandbox import HOOKWATCH, wait_for

pytestmark = pytest.mark.slow

ENDLESS = "select max(hash(range)) from range(1000000000000)"
# One call of a function, within which DuckDB never looks for an interrupt.
STUBBORN = "select jaro_similarity(repeat('ab', 5000000), repeat('ba', 5000000))"


def other_queries(client):
    """Each holds a connection; so do the daemon's own root and this query."""
    return client.sql("from duckdb_connection_count()").fetchone()[0] - 2


def fire(sandbox, number):
    return [sandbox.spool({"hook_event_name": "Ping", "session_id": "s"}) for _ in range(number)]


def stored(sandbox):
    return [row["id"] for row in sandbox.sql("select id from events order by id")]


def wait_for_restart(client, before, reason):
    def told():
        with suppress(DaemonUnavailable):
            health = client.health()
            return health.started_at > before.started_at and health.problems

    assert any(reason in problem.message for problem in wait_for(told, "a restart", 60))


def test_a_timeout(client):
    with pytest.raises(QueryError, match=r"timeout of 0\.2 s"):
        client.sql(ENDLESS, timeout=0.2).fetchall()


@pytest.mark.parametrize("wait", [True, False])
def test_cancel_from_another_thread_before_the_first_row(client, wait):
    result = Result(client, ENDLESS, wait=wait)
    threading.Timer(0.1, result.cancel).start()
    with pytest.raises(QueryError, match=r"cancelled$"):
        result.fetchall()
    wait_for(lambda: other_queries(client) == 0, "the query to stop")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_and_a_disconnect_stop_the_query(history, client, how):
    child = history.spawn([*HOOKWATCH, "sql", ENDLESS], stderr=subprocess.PIPE)
    wait_for(lambda: other_queries(client) > 0, "the query to start")
    child.send_signal(how)
    assert child.wait(30) != 0
    assert b"Traceback" not in child.stderr.read()
    wait_for(lambda: other_queries(client) == 0, "the query to stop")


def test_runaways_starve_neither_commands_nor_the_writer(sandbox):
    client = sandbox.start_daemon()
    running = [client.sql(ENDLESS) for _ in range(3)]
    fired = fire(sandbox, 20)
    assert stored(sandbox) == fired
    assert other_queries(client) >= len(running)


def test_an_unread_result_takes_no_time_and_blocks_no_rewrite(sandbox):
    client = sandbox.start_daemon()
    before = client.health()
    unread = client.sql("from range(1000000000)")
    fire(sandbox, 1)
    sandbox.run("forget", "--yes", "s")
    with pytest.raises(QueryError, match="needed the database"):
        list(unread.batches())
    assert client.health().started_at == before.started_at


@pytest.mark.parametrize(
    ("setting", "limit"), [("max_rows = 1000", "1,000 rows"), ("max_result_mb = 1", "1 MB")]
)
def test_a_result_past_the_limit_is_refused_and_counted(sandbox, setting, limit):
    sandbox.write_config(f"[sql]\n{setting}\n")
    client = sandbox.start_daemon()
    assert len(client.sql("from range(1000)").fetchall()) == 1000
    with pytest.raises(QueryError, match=limit):
        client.sql("from range(1000000000000)").fetchall()
    assert wait_for(lambda: client.health().refused) == {"result size": 1}


def test_past_the_memory_ceiling_the_daemon_restarts_and_loses_nothing(sandbox):
    sandbox.write_config("[sql]\nmemory_mb = 256\n")
    client = sandbox.start_daemon()
    before, fired = client.health(), fire(sandbox, 5)
    with pytest.raises(QueryError, match="memory ceiling of 384 MB"):
        client.sql("select len(range(100000000))").fetchall()
    fired += fire(sandbox, 5)
    assert stored(sandbox) == fired
    wait_for_restart(client, before, "memory ceiling")
    assert psutil.Process(client.health().pid).memory_info().rss < 384 << 20


def test_after_an_ignored_cancel_the_daemon_restarts_and_loses_nothing(sandbox):
    client = sandbox.start_daemon()
    before = client.health()
    result = client.sql(STUBBORN, timeout=2)
    fired = fire(sandbox, 5)
    with pytest.raises(QueryError, match="ignored its cancel"):
        result.fetchall()
    fired += fire(sandbox, 5)
    wait_for_restart(client, before, "ignored its cancel")
    assert stored(sandbox) == fired


def test_an_invalidated_database_is_reopened_and_not_taken_for_damaged(sandbox):
    patch = """
import contextlib, duckdb
from hookwatch_daemon.api import queries
from hookwatch_daemon.store import database
migrate, answer = database.migrate, queries.answer
def migrate_and_arm(root):
    migrate(root)
    root.execute("SET debug_checkpoint_abort = 'before_header'")
def fail_a_checkpoint_first(opened, cursor, query, limits):
    with contextlib.suppress(duckdb.Error):
        cursor.execute("CHECKPOINT")
    return answer(opened, cursor, query, limits)
database.migrate, queries.answer = migrate_and_arm, fail_a_checkpoint_first
"""
    client = start_patched(sandbox, patch)
    before, fired = client.health(), fire(sandbox, 5)
    with pytest.raises(QueryError, match="restarting"):
        client.sql("from events").fetchall()
    wait_for_restart(client, before, "invalidated")
    assert stored(sandbox) == fired
    assert list(sandbox.home.root.glob("damaged-*")) == []
