"""Each report over 30 days of a year, beside a bare DuckDB group-by over the same rows.

Usage: python scripts/bench/bench_reports.py [--events 10000000 | --database FILE] [--repeats 9]

A report may take 3 times the group-by, plus the command's start. The start is the same command
over an empty range, taken in turns with it, so the machine's load weighs on both alike.
"""

import argparse
from functools import partial
from pathlib import Path

import duckdb
from history import build_history, use_history
from measuring import medians, verdict

from hookwatch.reports import REPORTS, parse_since
from tests.support.sandbox import Sandbox

TARGET = 3
# The plainest form of each report: its table, time column, group and one sum.
BARE = {
    "cost": ("usage", "ts", "ts::DATE", "sum(cost_usd)"),
    "tools": ("tool_calls", "started_at", "tool_name", "sum(duration_ms)"),
    "permissions": ("permissions", "asked_at", "input", "sum(wait_ms)"),
    "loops": ("stop_loops", "started_at", "session_id", "sum(blocks)"),
    "hooks": ("hook_runs", "ts", "command", "sum(duration_ms)"),
    "errors": ("tool_calls", "started_at", "error", "max(started_at)"),
}


def bare_group_bys(database, repeats):
    """The number of rows and the time for each report. The daemon must not be running."""
    since = parse_since("30d").isoformat()
    found = {}
    with duckdb.connect(database, read_only=True) as connection:
        [(events,)] = connection.execute("SELECT count(*) FROM events").fetchall()
        print(f"{events:,} events; medians of {repeats} runs")
        for name in REPORTS:
            table, when, group, total = BARE[name]
            query = (
                f"SELECT {group}, {total}, count(*) FROM {table} "
                f"WHERE {when} >= TIMESTAMPTZ '{since}' GROUP BY 1"
            )
            rows = sum(row[-1] for row in connection.execute(query).fetchall())
            [time] = medians(repeats, lambda query=query: connection.execute(query).fetchall())
            found[name] = rows, time
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--database", type=Path, help="one that scripts/bench/history.py made")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    with Sandbox() as user:
        if options.database:
            use_history(user, options.database)
        else:
            build_history(user, options.events, 365)
        bare = bare_group_bys(user.home.database, options.repeats)
        user.start_daemon()
        for name, (rows, group_by) in bare.items():
            empty, month = (
                partial(user.run, "report", name, "--since", since)
                for since in ("2999-01-01", "30d")
            )
            month()
            start, whole = medians(options.repeats, empty, month)
            detail = (
                f"{whole * 1000:.0f} ms / ({TARGET} x {group_by * 1000:.1f} ms bare "
                f"+ {start * 1000:.0f} ms start)"
            )
            ratio = whole / (TARGET * group_by + start)
            verdict(f"report {name}, {rows:,} rows", detail, ratio, at_most=1)


if __name__ == "__main__":
    main()
