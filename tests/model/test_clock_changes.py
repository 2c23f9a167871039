"""When the wall clock is set back, the shim's uptime keeps a session in order."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from hookwatch_daemon.model.signals import HookFired
from tests.support.recordings import Tables, recording_signals

HOUR = timedelta(hours=1)
NAMES = ["interactive-approve-slow", "interactive-interrupts", "headless-stop-3-then-pass"]


def with_clock(signals, offsets):
    """The run as a wrong clock stamps it: `offsets` are its errors in equal parts of the run."""
    hooks = sorted(signal.ts for signal in signals if type(signal) is HookFired)
    starts = [hooks[len(hooks) * part // len(offsets)] for part in range(1, len(offsets))]
    stamped = []
    for signal in signals:
        if type(signal) is HookFired:
            uptime = signal.ts - hooks[0] + HOUR
            signal = replace(signal, boot_id="b", uptime_us=uptime // timedelta(microseconds=1))
        offset = offsets[sum(signal.ts >= start for start in starts)]
        stamped.append(replace(signal, ts=signal.ts + offset))
    return stamped


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("hours", [(1, 0), (0, 8760, 0), (0, -8760, 0), (3, 2, 0)], ids=str)
def test_rows_are_those_of_a_clock_that_was_right_all_along(name, hours):
    signals = recording_signals(name)
    stamped = with_clock(signals, [HOUR * count for count in hours])
    expected = Tables(signals).rows
    assert Tables(stamped).rows == expected
    assert Tables(*([signal] for signal in stamped)).rows == expected
    Random(0).shuffle(stamped)
    assert Tables(*([signal] for signal in stamped)).rows == expected


def test_a_lasting_jump_forward_moves_nothing():
    """A virtual machine's uptime stops while it is paused, and both times were right."""
    stamped = with_clock(recording_signals(NAMES[0]), [timedelta(), HOUR])
    unstamped = [replace(one, boot_id=None) if type(one) is HookFired else one for one in stamped]
    assert Tables(stamped).rows == Tables(unstamped).rows
