"""The dashboard's own words, where `backticks` mark a key or a command."""

from __future__ import annotations

from hookwatch_tui.draw.lines import BLANK, Line, Page, Paragraph
from hookwatch_tui.theme import BOLD, KEY, MUTED

CONTROL_IS_OFF = "Control is off. Run `hookwatch install --control` to answer and break from here."


def hint(text: str, style: str = MUTED) -> Line:
    return [(part, KEY if index % 2 else style) for index, part in enumerate(text.split("`"))]


def advice(fact: str, *next_steps: str) -> Page:
    """For an empty screen."""
    steps = [Paragraph(hint(step)) for step in next_steps]
    return [Paragraph([(fact, BOLD)]), *([BLANK, *steps] if steps else [])]


NO_MATCH = advice("Nothing matches the filter.", "`esc` clears it.")
LOADING = [Paragraph([("Loading…", MUTED)])]
UNREACHABLE = advice("The daemon can't be reached.", "`r` tries again now.")
