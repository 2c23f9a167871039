"""Find the known name that is closest to a misspelt one."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable


def closest(name: str, known: Iterable[str], cutoff: float = 0.8) -> str | None:
    by_letters = {letters(candidate): candidate for candidate in known}
    close = difflib.get_close_matches(letters(name)[:100], by_letters, n=1, cutoff=cutoff)
    return by_letters[close[0]] if close else None


def letters(name: str) -> str:
    """Drop case and separators, so that `tool_name`, `toolName` and `Tool Name` are equal."""
    return re.sub(r"[\s_-]", "", name).lower()
