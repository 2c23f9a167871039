"""Hints and empty states. In their text, `backticks` highlight a key or a command."""

from __future__ import annotations

from hookwatch_tui.draw.lines import BLANK, Line, Page, Paragraph
from hookwatch_tui.theme import BOLD, KEY, MUTED

CONTROL_IS_OFF = "Control is off. Run `hookwatch install --control` to answer and break from here."


def hint(text: str, style: str = MUTED) -> Line:
    return [(part, KEY if index % 2 else style) for index, part in enumerate(text.split("`"))]


def empty_state(fact: str, *next_steps: str) -> Page:
    """What an empty screen shows: why it is empty, and what to do next."""
    steps = [Paragraph(hint(step)) for step in next_steps]
    return [Paragraph([(fact, BOLD)]), *([BLANK, *steps] if steps else [])]


NO_MATCH = empty_state("Nothing matches the filter.", "`esc` clears it.")
LOADING = [Paragraph([("Loading…", MUTED)])]
UNREACHABLE = empty_state("The daemon can't be reached.", "`r` tries again now.")
