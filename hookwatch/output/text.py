"""Make recorded text safe and short enough to show."""

from __future__ import annotations

import re

# Control characters, line separators and the marks that reorder text on screen.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
# These take no cell, so they can carry text that nobody sees. Terminals also disagree on what a
# joiner does to a line's width. Emoji keep their one selector, and Persian its non-joiner.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200d-\u200f\u2060-\u206f\u3164\ufe00-\ufe0d"
    "\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
    "|(?<![^\x00-\x7f\u200c\ufe0e\ufe0f])[\u200c\ufe0e\ufe0f]"
)


def printable(text: str) -> str:
    """Spell out what a terminal would obey. Newlines and tabs stay."""
    return _UNSAFE.sub(_escaped, text)


def spelt_out(text: str) -> str:
    """Show the characters that a person would not see."""
    return text if text.isascii() else re.sub(_INVISIBLE, _escaped, text)


def _escaped(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def one_line(text: str | None, width: int = 200) -> str:
    """Printable, on one line, and at most `width` characters."""
    if not text:
        return ""
    line = printable(" ".join(text[: width * 8].split()))
    cut = len(line) > width or len(text) > width * 8
    return line[: width - 1] + "…" if cut else line


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    minutes, whole_seconds = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{whole_seconds:02}s" if minutes else f"{whole_seconds}s"


def money(usd: float | None) -> str:
    if usd is None:
        return "–"
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
