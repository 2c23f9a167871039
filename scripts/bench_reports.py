"""Each report over 30 days of a year, beside a bare DuckDB group-by over the same rows.

Usage: python scripts/bench_reports.py [--events 10000000 | --database FILE] [--repeats 9]

A report may take 3 times the group-by, plus the command's start. The start is the same command
over an empty range, taken in turns with it, so the machine's load weighs on both alike.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import duckdb

from hookwatch.reports import REPORTS, parse_since
from scripts.history import build_history, use_history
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


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def bare_group_bys(database, repeats):
    """The number of rows and the time for each report. The daemon must not be running."""
    since = parse_since("30d").isoformat()
    found = {}
    with duckdb.connect(database, read_only=True) as connection:
        [(events,)] = connection.execute("SELECT count(*) FROM events").fetchall()
        print(f"{events:,} events; medians of {repeats} runs, in ms")
        for name in REPORTS:
            table, when, group, total = BARE[name]
            query = (
                f"SELECT {group}, {total}, count(*) FROM {table} "
                f"WHERE {when} >= TIMESTAMPTZ '{since}' GROUP BY 1"
            )
            rows = sum(row[-1] for row in connection.execute(query).fetchall())
            times = [
                milliseconds(lambda text: connection.execute(text).fetchall(), query)
                for _ in range(repeats)
            ]
            found[name] = rows, statistics.median(times)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--database", type=Path, help="one that scripts/history.py made")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    with Sandbox() as user:
        if options.database:
            use_history(user, options.database)
        else:
            build_history(user, options.events, 365)
        bare = bare_group_bys(user.home.database, options.repeats)
        user.start_daemon()
        print(f"{'report':12}{'rows':>9}{'bare':>8}{'start':>8}{'report':>8}{'of allowed':>12}")
        for name, (rows, group_by) in bare.items():
            user.run("report", name, "--since", "30d")
            pairs = [
                [
                    milliseconds(user.run, "report", name, "--since", since)
                    for since in ("2999-01-01", "30d")
                ]
                for _ in range(options.repeats)
            ]
            start, whole = map(statistics.median, zip(*pairs, strict=True))
            ratio = whole / (TARGET * group_by + start)
            print(
                f"{name:12}{rows:9,}{group_by:8.1f}{start:8.0f}{whole:8.0f}{ratio:12.2f}  "
                + ("met" if ratio <= 1 else "MISSED")
            )


if __name__ == "__main__":
    main()
