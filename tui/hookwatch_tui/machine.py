"""What the dashboard can do only where the daemon's files are. The command line supplies it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from hookwatch.client import Client
from hookwatch.events import Event
from hookwatch_doctor.findings import Explanation, Finding


class ConfiguredHook(NamedTuple):
    event: str
    command: str
    # A transcript may call it by another name.
    is_recorded_as: Callable[[str | None], bool]


class Machine(Protocol):
    """Each call blocks, and may raise `HookwatchError`."""

    def is_installed(self) -> bool: ...

    def settings_file(self) -> Path:
        """The file that `install` edits."""

    def install(self, *, control: bool) -> list[str]:
        """Returns what the user should be warned of."""

    def transcripts_folder(self) -> Path | None:
        """The client's history, if it has any."""

    def hooks(self) -> list[ConfiguredHook]:
        """The user's own, as they apply in this folder."""

    def diagnose(self, client: Client) -> list[Finding]: ...

    def explain(self, client: Client, event: Event) -> Explanation: ...
