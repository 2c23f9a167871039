"""Signals in, rows out. No I/O and no clock: order comes from the signals' own times."""

from hookwatch_daemon.model.codec import UnreadableSignal, decode_signal, encode_signal
from hookwatch_daemon.model.core import LiveRows, Model, Watch
from hookwatch_daemon.model.parse.cursor import TranscriptCursor
from hookwatch_daemon.model.parse.files import meta_signals, status_signals
from hookwatch_daemon.model.parse.hooks import hook_signals
from hookwatch_daemon.model.parse.lines import line_signals
from hookwatch_daemon.model.rowset import Changes
from hookwatch_daemon.model.signals import (
    Decided,
    Dismissed,
    LoopBroken,
    ProcessExited,
    Seen,
    Signal,
)

__all__ = [
    "Changes",
    "Decided",
    "Dismissed",
    "LiveRows",
    "LoopBroken",
    "Model",
    "ProcessExited",
    "Seen",
    "Signal",
    "TranscriptCursor",
    "UnreadableSignal",
    "Watch",
    "decode_signal",
    "encode_signal",
    "hook_signals",
    "line_signals",
    "meta_signals",
    "status_signals",
]
