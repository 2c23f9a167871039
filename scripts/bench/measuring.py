"""What the benchmarks share. Importing it lets them use the tests' support code."""

import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(rounds, *works):
    """Each work's median time. They take turns, so that a noisy moment falls on all alike."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def verdict(name, detail, value, *, at_most=None, at_least=None, unit="x"):
    met = value <= at_most if at_least is None else value >= at_least
    target = f"at most {at_most:g}" if at_least is None else f"at least {at_least:g}"
    outcome = "met" if met else "MISSED"
    print(f"{name}: {detail} = {value:.2f}{unit} ({target}{unit}: {outcome})", flush=True)
    return met
