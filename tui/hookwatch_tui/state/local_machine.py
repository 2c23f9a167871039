"""The installer and the doctor, which work only on the machine that has the daemon's files."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch.events import Event
from hookwatch.home.paths import Home, claude_folder, codex_folder, history_folders
from hookwatch.reports.hooks import HookQueries
from hookwatch_doctor.findings import Explanation, Finding

if TYPE_CHECKING:
    from hookwatch_doctor.testing.saving import SavedCase


class ConfiguredHook(NamedTuple):
    event: str
    command: str
    # Whether a command in a transcript is this hook, which may appear under its `statusMessage`.
    is_recorded_as: Callable[[str | None], bool]


class PlannedReplay(NamedTuple):
    commands: list[str]
    notes: list[str]
    # Runs the commands, and returns the lines of a report.
    run: Callable[[], list[str]]


class LocalMachine:
    """Every method blocks. Imports are lazy, so that they don't delay the first paint."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def is_installed(self) -> bool:
        from hookwatch_shims.installer import installations

        found = installations(self._home, Path.cwd(), everywhere=True)
        return any(installation.current for installation in found)

    def has_mod(self) -> bool:
        from hookwatch_shims.installer import mod_state

        return mod_state(self._home).installed

    def settings_file(self) -> Path:
        from hookwatch.claude.scopes import settings_path

        return settings_path("user", claude_folder())

    def install(self, *, control: bool | None = None, mod: bool | None = None) -> list[str]:
        """Returns the warnings. An option that is None stays as it is."""
        from hookwatch_shims.installer import Options, install

        return install(self._home, Path.cwd(), Options(control=control, mod=mod)).warnings

    def has_codex(self) -> bool:
        return codex_folder().is_dir()

    def install_for_codex(self) -> list[str]:
        """Returns the warnings, and what the user must still do."""
        from hookwatch_shims.installer import install_for_codex

        report = install_for_codex(self._home)
        return [*report.warnings, *report.next_steps]

    def transcript_folders(self) -> list[Path]:
        return [folder for folder in history_folders() if any(folder.rglob("*.jsonl*"))]

    def hooks(self) -> list[ConfiguredHook]:
        from hookwatch_doctor.settings.discovery import discover, nearest_project

        found = discover(nearest_project(Path.cwd())).hooks
        own = (hook for hook in found if not hook.is_hookwatch)
        return [ConfiguredHook(hook.event, hook.text, hook.is_recorded_as) for hook in own]

    def name_hooks(self, client: Client, queries: HookQueries) -> HookQueries:
        from hookwatch_doctor.hook_names import with_names

        return with_names(client, queries)

    def plan_replay(self, client: Client, event: Event, command: str | None) -> PlannedReplay:
        """Only the hook named `command` or, with None, every command hook that matches."""
        from hookwatch_doctor.recorded import RecordedEvent
        from hookwatch_doctor.replay import plan_replay
        from hookwatch_doctor.run_history import RunHistory
        from hookwatch_doctor.running.report import run_lines
        from hookwatch_doctor.running.runner import run_hooks
        from hookwatch_doctor.settings.discovery import discover

        recorded = RecordedEvent(RunHistory(client), event)
        replay = plan_replay(recorded, discover(recorded.project or Path.cwd()))
        plan = replay.plan
        plan.hooks[:] = [hook for hook in plan.hooks if not command or hook.is_recorded_as(command)]
        if not plan.hooks:
            raise HookwatchError("Today's settings have no such command hook for this event.")
        return PlannedReplay(
            [hook.text for hook in plan.hooks],
            replay.notes,
            lambda: [line for run in run_hooks(plan).runs for line in run_lines(run)],
        )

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
