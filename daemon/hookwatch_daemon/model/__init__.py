"""Signals in, rows out. No I/O and no clock: order comes from the signals' own times."""

from hookwatch_daemon.model.codec import UnreadableSignal, decode_signal, encode_signal
from hookwatch_daemon.model.core import LiveRows, Model, Watch
from hookwatch_daemon.model.rowset import Changes
from hookwatch_daemon.model.signals import (
    Decided,
    Dismissed,
    LoopBroken,
    ProcessExited,
    Seen,
    Signal,
)

# Raise this when the same events and signals give other rows. Stored history is then rebuilt.
MODEL_VERSION = 2

__all__ = [
    "MODEL_VERSION",
    "Changes",
    "Decided",
    "Dismissed",
    "LiveRows",
    "LoopBroken",
    "Model",
    "ProcessExited",
    "Seen",
    "Signal",
    "UnreadableSignal",
    "Watch",
    "decode_signal",
    "encode_signal",
]
