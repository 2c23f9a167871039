"""The result of sending a test alert."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class ChannelTest:
    # The config key, such as `alerts.desktop`.
    channel: str
    # "sent" means that the program reported no error. Only the user knows whether it arrived.
    outcome: Literal["sent", "failed", "skipped"]
    reason: str | None
    # What to check if the alert doesn't appear.
    advice: str
