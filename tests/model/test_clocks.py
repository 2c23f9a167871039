"""A transcript whose clock is far from the hooks' tells of the same turns and loops."""

import random

import pytest

from hookwatch_daemon.model.clocks import Clocks
from tests.support.recordings import (
    RECORDINGS,
    Tables,
    case_timeline,
    recording_signals,
    timeline,
    timeline_steps,
)

DAY_MS = 86_400_000
RUNS = {
    **{case: case_timeline(case) for case in ("stop-loops", "state-permission-refused")},
    **{
        name: timeline(name)
        for name in (
            "headless-stop-cap-json",
            "headless-stop-tools-between",
            "headless-subagent-stop-cap",
            "headless-resume-continue-fork",
            "interactive-deny-no",
            "interactive-parallel-bash",
            "interactive-two-bg-subagents",
        )
    },
}


def followed(steps):
    return Tables(*(signals for _, signals in timeline_steps(steps)))


def story(tables):
    return (
        [row.state for row in tables.sessions],
        [(row.prompt, row.outcome, row.cost_usd) for row in tables.turns],
        [(row.blocks, row.hooks, row.stuck, row.outcome) for row in tables.stop_loops],
        {row.tool_use_id: row.outcome for row in tables.tool_calls},
        [(row.tool_use_id, row.outcome) for row in tables.permissions],
        tables.usage,
        tables.messages,
        tables.hook_runs,
    )


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize(("days", "speed"), [(90, 1), (-90, 1), (90, 10)])
@pytest.mark.slow
def test_hooks_on_another_clock(name, days, speed):
    steps = RUNS[name]
    start = steps[0]["t_ms"]
    moved = [
        step | {"t_ms": start + days * DAY_MS + (step["t_ms"] - start) / speed} for step in steps
    ]
    tables = followed(moved)
    assert story(tables) == story(followed(steps))

    if "fork" not in name:
        signals = list(tables.stored)
        random.Random(name).shuffle(signals)
        assert Tables(signals[::2], signals[1::2]).rows == tables.rows


@pytest.mark.parametrize("name", RECORDINGS)
def test_one_clock_is_never_taken_for_two(name):
    sessions = {}
    for signal in recording_signals(name):
        clocks = sessions.setdefault(signal.session_id, Clocks())
        clocks.add(signal)
        assert clocks.alignment() is None
