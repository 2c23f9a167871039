"""Signals as 0.1.0 stored them, without the later fields, still give the right rows."""

import json

import pytest

from hookwatch.events import EPOCH
from hookwatch_daemon.adapters.stored import read_stored_signal
from hookwatch_daemon.model import encode_signal
from hookwatch_daemon.model.signals import CallStarted, Header
from tests.support.recordings import DATA, Tables, recording_signals

OLD_LINES = (DATA / "stored/0.1.0/signals.jsonl").read_bytes().splitlines()
OLD_LENGTHS = {fields[0]: len(fields) for fields in map(json.loads, OLD_LINES)}


def stored_by_old_version(signal):
    fields = json.loads(encode_signal(signal))
    return json.dumps(fields[: OLD_LENGTHS.get(fields[0])])


@pytest.mark.parametrize(
    "name", ["headless-defer-resume", "headless-subagents", "interactive-ask-question"]
)
def test_old_signals_give_the_same_rows(name):
    signals = recording_signals(name, kinds=("transcript",))
    old = [read_stored_signal(stored_by_old_version(signal)) for signal in signals]
    assert Tables(old).rows == Tables(signals).rows


def test_a_current_signal_comes_back_unchanged():
    header = Header("s", EPOCH, "t", None, False)
    call = CallStarted(*header, "shell", {}, auto_mode=True, result_if_unreported="failed")
    assert read_stored_signal(encode_signal(call)) == call
