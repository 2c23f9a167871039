"""Signals from the database."""

from __future__ import annotations

from hookwatch_daemon.adapters.claude.old_signals import upgraded
from hookwatch_daemon.model import Signal, decode_signal


def read_stored_signal(data: bytes | str) -> Signal:
    """Decode a signal, and add what an older hookwatch left out. Raises UnreadableSignal."""
    return upgraded(decode_signal(data))
