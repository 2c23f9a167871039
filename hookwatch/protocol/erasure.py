"""What `forget` or `prune` removed, or would remove."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(slots=True)
class Erasure:
    sessions: int = 0
    events: int = 0
    projects: list[str] = field(default_factory=list)
    # Matching sessions that are still running. `forget` removes them; `prune` keeps them.
    live: int = 0
    bytes_before: int = 0
    bytes_after: int = 0
    # Damaged databases that were set aside. They are never changed, so they may still hold text.
    set_aside: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.sessions or self.events)
