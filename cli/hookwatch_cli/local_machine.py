"""The installer and the doctor, for the dashboard, which may not import them itself."""

from __future__ import annotations

from pathlib import Path

from hookwatch.client import Client
from hookwatch.diagnosis import Explanation, Finding
from hookwatch.events import Event
from hookwatch.paths import Home, claude_folder


class LocalMachine:
    """Imports wait until they are needed, so that they don't delay the first paint."""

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

    def diagnose(self, client: Client) -> list[Finding]:
        from hookwatch_shims.doctor.diagnose import diagnose

        return diagnose(client, Path.cwd())

    def explain(self, client: Client, event: Event) -> Explanation:
        from hookwatch_shims.doctor.explain import explain

        return explain(client, event)
