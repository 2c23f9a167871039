"""The same signals end in the same rows, however and whenever they come."""

import random
from collections import defaultdict

import pytest

from hookwatch_daemon.model import decode_signal, encode_signal
from tests.support.recordings import RECORDINGS, Tables, recording_signals, recording_steps

each_recording = pytest.mark.parametrize("name", RECORDINGS)


def in_batches(signals, chance):
    batches = [[]]
    for signal in signals:
        batches[-1].append(signal)
        if chance.random() < 0.4:
            batches.append([])
    return batches


def with_files_in_order(mixed, signals):
    """Either file may be ahead of the other, but each is read from its start."""
    lines = defaultdict(list)
    for signal in reversed(signals):
        if not getattr(signal, "from_hook", False):
            lines[signal.session_id].append(signal)
    return [
        queue.pop()
        if not getattr(one, "from_hook", False) and (queue := lines[one.session_id])
        else one
        for one in mixed
    ]


def restarted(tables):
    """A new model, from nothing but the stored form of the signals that the old one kept."""
    stored = defaultdict(list)
    for signal in tables.stored:
        stored[signal.session_id].append(decode_signal(encode_signal(signal)))
    fresh = Tables()
    for session_id, signals in stored.items():
        fresh.model.restore(session_id, signals)
    fresh.stored = list(tables.stored)
    fresh.apply()
    return fresh


@pytest.mark.slow
@each_recording
def test_rows_are_the_same_live_late_and_twice(name):
    steps = [signals for _, signals in recording_steps(name)]
    signals = [signal for step in steps for signal in step]
    live = Tables(*steps)
    assert Tables(signals).rows == live.rows

    for seed in range(3):
        chance = random.Random(seed)
        # The whole run, then runs that are still going on.
        part = signals[: chance.randrange(len(signals)) + 1] if seed else signals
        mixed = part + chance.sample(part, len(part) // 3)
        chance.shuffle(mixed)
        if "fork" in name:
            mixed = with_files_in_order(mixed, part)
        late, at_once = Tables(*in_batches(mixed, chance)), Tables(part)
        assert late.rows == at_once.rows
        assert late.live == at_once.live


@each_recording
def test_a_restart_changes_nothing(name):
    steps = [signals for _, signals in recording_steps(name)]
    cut = random.Random(name).randrange(len(steps) + 1)
    before = Tables(*steps[:cut])
    after = restarted(before)
    assert (after.rows, after.live) == (before.rows, before.live)
    assert after.feed(*steps[cut:]).rows == before.feed(*steps[cut:]).rows


@each_recording
def test_an_import_gives_the_usage_and_messages_of_following_live(name):
    live = Tables(recording_signals(name))
    imported = Tables(recording_signals(name, kinds=("transcript", "file")))
    assert imported.usage == live.usage
    assert imported.live.sessions == imported.live.loops == []
    assert all(row.imported and row.state == "ended" for row in imported.sessions)
    if imported.sessions:
        assert imported.messages == live.messages
        assert imported.hook_runs == live.hook_runs
        assert [(row.blocks, row.outcome) for row in imported.stop_loops] == [
            (row.blocks, row.outcome) for row in live.stop_loops
        ]
        assert [(row.tool_use_id, row.tool_name) for row in _by_id(imported.tool_calls)] == [
            (row.tool_use_id, row.tool_name) for row in _by_id(live.tool_calls)
        ]
        assert len(imported.turns) == len(live.turns)


def _by_id(calls):
    return sorted(calls, key=lambda row: row.tool_use_id)


def test_a_duplicate_signal_changes_nothing():
    signals = recording_signals("headless-tools")
    model = Tables(signals).model
    assert [added for signal in signals for added in model.absorb(signal)] == []
    changes = model.changes()
    assert changes.added == changes.removed == []
