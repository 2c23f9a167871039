"""The state that all screens share. The app makes one, and passes it to each screen."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hookwatch.live import ImportProgress
from hookwatch_tui.state.connection import DaemonConnection
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.state.local_machine import LocalMachine
from hookwatch_tui.state.preferences import Preferences


class KeyPress(NamedTuple):
    time: float = 0.0
    # The same key came just before, so it may be held down.
    repeated: bool = False
    # Another letter came just before, so the user may think that a text box has the focus.
    mid_word: bool = False


class StatusMessage(NamedTuple):
    text: str
    style: str
    expires: float


@dataclass(slots=True)
class AppState:
    connection: DaemonConnection
    preferences: Preferences
    # None with `--socket`, where the daemon may be on another machine.
    machine: LocalMachine | None
    live: LiveState = field(default_factory=LiveState)
    # The key press or click that is being handled.
    key: KeyPress = field(default_factory=KeyPress)
    notice: StatusMessage | None = None
    # The session that the Session screen shows, and the time that it should scroll to.
    session_id: str | None = None
    session_moment: datetime | None = None
    # Replies that were written but not delivered, by session id.
    drafts: dict[str, str] = field(default_factory=dict)
    # Whether hookwatch is in Claude Code's settings; None until that has been checked.
    installed: bool | None = None
    # Whether the banner offers to import past transcripts.
    unimported: bool = False
    importing: ImportProgress | None = None
