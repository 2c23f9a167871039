"""Make recorded text safe and short enough to show."""

from __future__ import annotations

import json
import re
from unicodedata import category, east_asian_width

_NEVER_SHOWN = (
    # Control characters, line separators and the bidi marks that reorder text on screen.
    "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
    # Invisible characters, which can hide text. Terminals also disagree on their width.
    "\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200d-\u200f\u2060-\u206f\u3164\ufe00-\ufe0d"
    "\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff"
)
# Persian needs a non-joiner, and emoji a selector: allow one after a visible non-ASCII character.
_MODIFIERS = "\u200c\ufe0e\ufe0f"
_UNSAFE = re.compile(f"[{_NEVER_SHOWN}]|[{_MODIFIERS}](?<![^\x00-\x7f{_NEVER_SHOWN}{_MODIFIERS}].)")


def printable(text: str) -> str:
    """Spell out control and invisible characters, as in `\\x1b`. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_json(text: str) -> str:
    """Escape the same characters in JSON text. The values that it holds don't change."""
    return _UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1], text)


def one_line(text: str | None, width: int = 200) -> str:
    """Printable, on one line, and at most `width` characters."""
    if not text:
        return ""
    line = printable(" ".join(text[: width * 8].split()))
    cut = len(line) > width or len(text) > width * 8
    return line[: width - 1] + "…" if cut else line


def cell_width(text: str) -> int:
    """How many of a terminal's cells the text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if category(char) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(char) in "WF")
        for char in text
    )


def first_cells(text: str, width: int) -> str:
    """The longest start of the text that fits in `width` cells."""
    text = text[: max(0, width)]
    while text and cell_width(text) > width:
        text = text[:-1]
    return text


def keep_start(text: str, width: int) -> str:
    """Cut the text to `width` cells, with `…` in place of its end."""
    return text if cell_width(text) <= width else f"{first_cells(text, width - 1)}…"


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


def milliseconds(value: float | None) -> str:
    """Like `duration`, but with tenths of a second under a minute."""
    if value is None:
        return "–"
    if value < 1000:
        return f"{value:.0f}ms"
    return f"{value / 1000:.1f}s" if value < 59_950 else duration(round(value / 1000))


def money(usd: float | None) -> str:
    if usd is None:
        return "–"
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_id(identifier: str | None) -> str:
    """The start of a session's id.

    Codex's ids are version 7 UUIDs, which begin with the time: their first 8 characters are the
    same for a minute, and their first 13 for a millisecond.
    """
    text = one_line(identifier, 99)
    return text[:13] if text[13:15] == "-7" else text[:8]
