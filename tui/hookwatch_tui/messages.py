"""What screens ask the app to do. They post these, so that none of them imports the app."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from textual.message import Message

from hookwatch_tui.theme import GOOD


@dataclass
class Flash(Message):
    """Show a notice in the status line for a few seconds."""

    text: str
    style: str = GOOD


@dataclass
class Copy(Message):
    """Put text on the clipboard. `label` names it in the notice, such as "3 rows as CSV"."""

    text: str
    label: str | None = None


@dataclass
class OpenSession(Message):
    """Show a session's timeline, at the step nearest to `moment` or else at its end."""

    session_id: str
    moment: datetime | None = None


@dataclass
class OpenEvents(Message):
    """Show the Events screen, filtered to one session."""

    session_id: str


class GoBack(Message):
    """Return to the tab that was open before this one."""


class Reload(Message):
    """Run the current tab's queries again, for example after an import."""
