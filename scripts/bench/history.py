"""A large history for benchmarks: one day recorded by the real daemon, then repeated.

    python scripts/bench/history.py EVENTS DAYS FILE

saves the database as FILE, which benchmarks take as `--database` to skip the building.
"""

import shutil
import sys
import time

import duckdb
import measuring  # noqa: F401

from hookwatch.rows import ROW_TYPES
from hookwatch_daemon.store.database import ROW_GROUP_SIZE
from tests.support.sandbox import Sandbox, wait_for
from tests.support.workload import leave_sessions

DAY_S = 86400
TABLES = (
    "events",
    *(kind.TABLE for kind in ROW_TYPES),
    "internal.signals",
    "internal.session_days",
)
# Each repeat gets ids of its own.
IDS = ("session_id", "tool_use_id", "message_id", "id")


def build_history(sandbox, events, days):
    """Fill the sandbox's database with about `events` events over the last `days` days."""
    now = time.time()
    leave_sessions(sandbox, events / days, now - DAY_S, now - 3600)
    sandbox.start_daemon()
    wait_for(lambda: not any(sandbox.home.spool.iterdir()), "the spool to empty", timeout=3600)
    sandbox.run("status")
    sandbox.run("daemon", "stop")
    template = sandbox.root / "day.duckdb"
    sandbox.home.database.rename(template)
    sandbox.start_daemon()
    sandbox.run("daemon", "stop")
    with duckdb.connect() as database:
        database.execute(f"ATTACH '{template}' AS day (READ_ONLY)")
        database.execute(
            f"ATTACH '{sandbox.home.database}' AS year (ROW_GROUP_SIZE {ROW_GROUP_SIZE})"
        )
        for table in TABLES:
            columns = database.execute(f"DESCRIBE day.{table}").fetchall()
            database.execute(f"CREATE OR REPLACE TEMP TABLE one_day AS FROM day.{table}")
            per_day = database.execute("SELECT count(*) FROM one_day").fetchone()[0]
            at_once = max(1, 20 * ROW_GROUP_SIZE // max(per_day, 1))
            for oldest in range(days - 1, -1, -at_once):
                repeats = (
                    f"SELECT {', '.join(_shifted(table, *column[:2], ago) for column in columns)} "
                    "FROM one_day"
                    for ago in range(oldest, max(-1, oldest - at_once), -1)
                )
                database.execute(f"INSERT INTO year.{table} {' UNION ALL '.join(repeats)}")
    template.unlink()
    sandbox.home.stopped.unlink()


def use_history(sandbox, file):
    sandbox.home.create()
    shutil.copyfile(file, sandbox.home.database)


def _shifted(table, name, kind, ago):
    column = f'"{name}"'
    if not ago:
        return column
    if kind.startswith("TIMESTAMP"):
        return f"{column} - to_hours({24 * ago})"
    if kind == "DATE":
        return f"{column} - {ago}"
    if (table, name) == ("events", "id"):
        return f"printf('%016x', ('0x' || id[:16])::BIGINT - {ago * DAY_S * 10**9}) || id[17:]"
    if name == "session_id":
        return f"session_id[:-5] || '{ago:04x}'"
    return f"{column} || '{ago:x}'" if name in IDS else column


if __name__ == "__main__":
    with Sandbox() as user:
        build_history(user, int(sys.argv[1]), int(sys.argv[2]))
        shutil.move(user.home.database, sys.argv[3])
