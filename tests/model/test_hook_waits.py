import random

import pytest

from hookwatch_daemon.model.signals import HooksAwaited, HookTraced
from tests.model.steps import at, call, hook, line
from tests.support.recordings import RECORDINGS, Tables, recording_signals

# The recordings in which a hook of the scenario's own is slow.
SLOW_HOOKS = {"headless-hook-zoo"}


def batch(second, *ids):
    return hook(second, "PostToolBatch", tool_calls=[{"tool_use_id": id} for id in ids or "t"])


def result(second, id="t", text="", **decision):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": bool(text)}
    return line(second, "user", message={"content": [block]}, permissionDecision=decision or None)


def request(second):
    return hook(second, "PermissionRequest", tool_name="Bash", tool_input={"command": "make"})


def summary(second, command):
    return line(second, "system", subtype="stop_hook_summary", hookInfos=[{"command": command}])


def measured(second, event, milliseconds, hooks, subject=None):
    return [HooksAwaited("s", at(second), "m", None, True, event, subject, milliseconds, hooks)]


def traced(second, event):
    run = (None, None, "true", "success", 0, 9, "", "", "")
    return [HookTraced("s", at(second), "r", None, True, event, *run)]


def ran(start, end, milliseconds, id="t", **fields):
    return call(start, "PreToolUse", id, **fields) + call(
        end, "PostToolUse", id, duration_ms=milliseconds, **fields
    )


CASES = {
    "before and after a tool": (
        [ran(0, 4, 3000), batch(6)],
        [("PreToolUse", 990), ("PostToolUse", 1990)],
    ),
    "a slow tool": ([ran(0, 30.02, 30_000), batch(30.03)], []),
    "a person": ([ran(0, 20, 5), request(0.01), batch(20.01)], []),
    "a hook and then a person": ([ran(0, 20, 5), request(2), batch(20.01)], [("PreToolUse", 1990)]),
    "a person with no event": (
        [ran(0, 20, 5), result(20, decision="accept", source="user_temporary"), batch(20.01)],
        [],
    ),
    "auto mode's classifier": ([ran(0, 3, 5, permission_mode="auto"), batch(3.01)], []),
    "an old version": ([call(0, "PreToolUse"), request(2), call(3, "PostToolUse")], []),
    "a parallel call": ([ran(0, 0.02, 10), ran(0, 9, 8990, "u"), batch(9.01, "t", "u")], []),
    "a hook beside a parallel call": (
        [ran(0, 0.02, 10), result(1.02), ran(0, 9, 8990, "u"), batch(9.01, "t", "u")],
        [("PostToolUse", 990)],
    ),
    "the model still writing": ([ran(0, 0.02, 10), result(0.03), batch(5)], []),
    "a sleeping laptop": ([ran(0, 0.02, 10), batch(7200)], []),
    "a denial by a hook": (
        [call(0, "PreToolUse"), result(2, text="PreToolUse:Bash hook error: No"), batch(2.01)],
        [("PreToolUse", 1990)],
    ),
    "a Stop hook": ([hook(0, "Stop"), hook(9, "Stop"), summary(12, "gate")], [("Stop", 2990)]),
    "only our own Stop hook": ([hook(0, "Stop"), summary(2, "/x/hookwatch-shim")], []),
}


def waits(steps, source):
    """The rows, checked to be the same in whatever order the signals arrive."""
    rows = Tables(*steps).hook_waits
    signals = [[signal] for step in steps for signal in step]
    for seed in range(5):
        assert Tables(*random.Random(seed).sample(signals, len(signals))).hook_waits == rows
    assert {row.source for row in rows} <= {source}
    return [(row.event, row.duration_ms) for row in rows]


@pytest.mark.parametrize("name", CASES)
def test_an_estimate_is_made_only_where_hooks_fill_the_gap(name):
    steps, expected = CASES[name]
    assert waits(steps, "estimated") == expected


def test_a_measured_wait_replaces_the_estimate_and_leaves_out_our_own_hook():
    steps = [
        ran(0, 4, 3000),
        measured(-0.01, "PreToolUse", 950, 2, "t"),
        measured(3.99, "PostToolUse", 2000, 1, "t"),
        batch(6),
        measured(5.99, "PostToolBatch", 40, 3),
        batch(7, "u"),
        measured(6.99, "PostToolBatch", 6, None),
        hook(7.5, "SessionEnd"),
        measured(7.49, "SessionEnd", 30, None),
        traced(7.5, "SessionEnd"),
        hook(8, "Notification"),
        measured(8, "Notification", 3000, 2),
    ]
    assert waits(steps, "measured") == [
        ("PreToolUse", 950),
        ("PostToolBatch", 40),
        ("SessionEnd", 30),
    ]


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recorded_run_without_slow_hooks_blames_none(name):
    assert bool(Tables(recording_signals(name)).hook_waits) == (name in SLOW_HOOKS)
