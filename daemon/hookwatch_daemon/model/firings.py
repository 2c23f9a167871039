"""Find the hook event that a hook run or a wait belongs to. Neither knows the event's id."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

from hookwatch_daemon.model.signals import HookFired, HooksAwaited, HookTraced
from hookwatch_daemon.model.timeline import Timeline

# All hooks of an event start together, the shim included, but a busy machine can delay one.
MAX_START_GAP = timedelta(seconds=5)


class FiringKey(NamedTuple):
    """Events with the same key never overlap, so their times tell them apart."""

    event: str | None
    # The signal's subject if it has one, or else its agent.
    scope: str | None


def firing_key(signal: HookFired | HookTraced | HooksAwaited) -> FiringKey:
    return FiringKey(signal.event, signal.subject or signal.agent_id)


def nearest_firing(firings: Timeline[HookFired], start: datetime) -> HookFired | None:
    index = firings.before(start)
    around = firings.items[max(0, index - 1) : index + 1]
    nearest = min(around, key=lambda fired: abs(fired.ts - start), default=None)
    return nearest if nearest and abs(nearest.ts - start) <= MAX_START_GAP else None
