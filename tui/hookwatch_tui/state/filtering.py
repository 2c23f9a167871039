"""The `/` filter. `make !test` keeps rows that contain "make" and don't contain "test"."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Filter:
    wanted: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Filter:
        words = text.lower().split()
        return cls(
            tuple(word for word in words if not word.startswith("!")),
            tuple(word[1:] for word in words if word.startswith("!") and word != "!"),
        )

    def __bool__(self) -> bool:
        return bool(self.wanted or self.unwanted)

    def matches(self, *texts: str | None) -> bool:
        if not self:
            return True
        text = " ".join(filter(None, texts)).lower()
        return all(word in text for word in self.wanted) and not any(
            word in text for word in self.unwanted
        )
