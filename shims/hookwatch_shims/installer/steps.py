"""The steps that an install takes for any client."""

from __future__ import annotations

from collections.abc import Iterable

from hookwatch.home.launch import record_launch
from hookwatch.home.paths import Home
from hookwatch.home.upgrade import record_build
from hookwatch.output.text import count
from hookwatch_shims.installer.backups import Backups
from hookwatch_shims.installer.document import Document, KeyPath
from hookwatch_shims.installer.program import place_shim
from hookwatch_shims.installer.report import Report
from hookwatch_shims.installer.settings_file import SettingsFile

OPEN_DASHBOARD = "Run `hookwatch` to open the dashboard, or `hookwatch doctor` to check the set-up."
IMPORT_HISTORY = "Run `hookwatch import` to load your earlier sessions."


def headline(file: SettingsFile, content: bytes, event_count: int, *, dry_run: bool) -> str:
    verb = "Would install" if dry_run else "Installed"
    if content == file.content:
        verb = "Already installed"
    return f"{verb} in {file.path}: {count(event_count, 'event')}"


def check_shape(file: SettingsFile, document: Document, events: Iterable[str]) -> None:
    hooks = document.get().get("hooks", {})
    if not isinstance(hooks, dict):
        raise file.fault('"hooks" must be an object of events', document.line_of(("hooks",)))
    for event in events:
        if not isinstance(hooks.get(event, []), list):
            path: KeyPath = ("hooks", event)
            raise file.fault(f'"{event}" must be a list of groups', document.line_of(path))


def prepare_home(home: Home, report: Report, *, with_shim: bool) -> None:
    home.create()
    record_launch(home)
    if home.stopped.exists():
        report.warnings.append(
            "The daemon was stopped. Events wait until `hookwatch daemon start`."
        )
    if with_shim and place_shim(home).kind == "python":
        report.warnings.append(
            "This build had no C compiler, so it uses the slower Python shim. "
            "To change that, install a compiler, reinstall hookwatch and run this again."
        )


def write_settings(
    home: Home, file: SettingsFile, content: bytes, report: Report, *, control: bool
) -> None:
    """The last step, so that the file never names a program that isn't in place."""
    record_build(home)
    backups = Backups(home, file)
    backups.save_record(content)
    if content != file.content:
        if backup := backups.back_up():
            report.lines.append(f"Backup: {backup}")
        file.replace(content)
    if control:
        home.control_switch.touch(mode=0o600)
    else:
        home.control_switch.unlink(missing_ok=True)
