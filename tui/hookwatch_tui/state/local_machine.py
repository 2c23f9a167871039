"""The installer and the doctor, which work only on the machine that has the daemon's files."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hookwatch.client import Client
from hookwatch.events import Event
from hookwatch.home.paths import Home, claude_folder
from hookwatch_doctor.findings import Explanation, Finding

if TYPE_CHECKING:
    from hookwatch_doctor.testing.saving import SavedCase


class ConfiguredHook(NamedTuple):
    event: str
    command: str
    # Whether a command in a transcript is this hook, which may appear under its `statusMessage`.
    is_recorded_as: Callable[[str | None], bool]


class LocalMachine:
    """Every method blocks. Imports are lazy, so that they don't delay the first paint."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def is_installed(self) -> bool:
        from hookwatch_shims.installer import installations

        found = installations(self._home, Path.cwd(), everywhere=True)
        return any(installation.current for installation in found)

    def settings_file(self) -> Path:
        from hookwatch.claude.scopes import settings_path

        return settings_path("user", claude_folder())

    def install(self, *, control: bool) -> list[str]:
        from hookwatch_shims.installer import Options, install

        return install(self._home, Path.cwd(), Options(control=control)).warnings

    def transcripts_folder(self) -> Path | None:
        projects = claude_folder() / "projects"
        return projects if any(projects.glob("*/*.jsonl")) else None

    def hooks(self) -> list[ConfiguredHook]:
        from hookwatch_doctor.settings.discovery import discover, nearest_project

        found = discover(nearest_project(Path.cwd())).hooks
        own = (hook for hook in found if not hook.is_hookwatch)
        return [ConfiguredHook(hook.event, hook.text, hook.is_recorded_as) for hook in own]

    def diagnose(self, client: Client) -> list[Finding]:
        from hookwatch_doctor.diagnose import diagnose

        return diagnose(client, Path.cwd())

    def explain(self, client: Client, event: Event) -> Explanation:
        from hookwatch_doctor.explain import explain

        return explain(client, event)

    def save_case(self, client: Client, event_id: str) -> SavedCase:
        from hookwatch_doctor.recorded import RecordedEvent
        from hookwatch_doctor.run_history import RunHistory
        from hookwatch_doctor.testing.saving import save_case

        return save_case(RecordedEvent(RunHistory(client), client.event(event_id)))
