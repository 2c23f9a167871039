"""`hookwatch uninstall`: take our entries out of the settings and, if asked, delete the home."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

from hookwatch.claude.scopes import Scope, settings_path
from hookwatch.clients import CLAUDE_CODE, CODEX
from hookwatch.codex.hooks_file import hooks_path
from hookwatch.codex.trust import HOW_TO_TRUST
from hookwatch.home.atomic import temporary_files_of
from hookwatch.home.launch import stop_daemon
from hookwatch.home.paths import Home
from hookwatch.output.text import count
from hookwatch_shims.installer import backups, listener
from hookwatch_shims.installer.handlers import client_of_file, find_entries
from hookwatch_shims.installer.mod import mod_folders, remove_mod
from hookwatch_shims.installer.report import Report
from hookwatch_shims.installer.settings_file import SettingsFile
from hookwatch_shims.installer.survey import known_files, other_installations

# HOOKWATCH_HOME or a link may name a folder that holds other things too, so only these are deleted.
OWN_FILES = (
    "alerts.sent",
    "alerts.tmp",
    "bin/hookwatch-shim",
    "bin/hookwatch-wrapper",
    f"backups/{backups.FOLDERS}",
    "config.toml",
    "control",
    "damaged-*-hookwatch.duckdb*",
    "dashboard.json",
    "events.lost",
    "export.id",
    "exports",
    "forgotten.jsonl",
    "hookwatch.duckdb*",
    "http.address",
    "http.token",
    "installed.build",
    "large-values",
    "retention.clock",
    "rewrite",
    "spool",
    "spool.refused",
    "spool.waiting",
    "staging",
    "daemon.attempt",
    "daemon.launch",
    "daemon.lock",
    "daemon.log",
    "daemon.log.1",
    # Deleted last: while it exists, a daemon that a shim has just started exits at once.
    "daemon.stopped",
)


def uninstall(
    home: Home, project: Path, scope: Scope, *, client: str = CLAUDE_CODE, dry_run: bool = False
) -> Report:
    report = Report()
    file = SettingsFile.read(hooks_path() if client == CODEX else settings_path(scope, project))
    mods = mod_folders(home)
    if not _remove_from(home, file, report, dry_run=dry_run, back_up=True):
        report.lines.append(f"Not installed in {file.path}.")
    remaining = other_installations(home, project, file)
    if not any(other.current and other.client == CLAUDE_CODE for other in remaining):
        _remove_mods(mods, report, dry_run=dry_run)
    if dry_run:
        return report
    listener.close_if_unused(home, project)
    for other in remaining:
        how = other.how_to("uninstall")
        report.next_steps.append(f"{other.path} still has hookwatch. To remove it, run {how}.")
    if not remaining and home.root.exists():
        with suppress(OSError):
            home.control_switch.unlink()
        report.next_steps.append(
            f"Your history stays in {home.root}. `hookwatch uninstall --purge` deletes it."
        )
    return report


def purge(home: Home, project: Path, *, dry_run: bool = False) -> Report:
    """Uninstall from every file that this home knows of, stop the daemon, and delete the home."""
    report = Report()
    files = [SettingsFile.read(path) for _, path in known_files(home, project)]
    # A dry run first, so that an invalid file stops the purge before anything has changed.
    files = [file for file in files if b"hookwatch" in (file.content or b"")]
    for file in files:
        _remove_from(home, file, Report(), dry_run=True, back_up=False)
    _remove_mods(mod_folders(home), report, dry_run=dry_run)
    for file in files:
        _remove_from(home, file, report, dry_run=dry_run, back_up=False)
    if not home.root.exists():
        report.lines.append(f"Nothing to delete: there is no {home.root}.")
    elif dry_run:
        report.lines.append(f"Would stop the daemon and delete {home.root}, with all history.")
    else:
        _delete_home(home, report)
    return report


def _remove_from(
    home: Home, file: SettingsFile, report: Report, *, dry_run: bool, back_up: bool
) -> bool:
    entries = find_entries(file.document())
    saved = backups.Backups(home, file)
    if entries:
        content = saved.without_hookwatch()
        file.check_writable()
        verb = "Would remove" if dry_run else "Removed"
        report.lines.append(f"{verb} {count(len(entries), 'handler')} from {file.path}.")
        report.diff += file.diff(content)
        moves_others = any(entry.handler_index < len(entry.group["hooks"]) - 1 for entry in entries)
        if moves_others and client_of_file(file.path) == CODEX:
            report.warnings.append(
                "Hooks of yours shared a group with hookwatch's and have moved up, so Codex skips "
                f"them until you trust them again. {HOW_TO_TRUST}"
            )
        if not dry_run:
            if back_up:
                _back_up(home, saved, report)
            file.replace(content)
            if saved.record and saved.record.made_folder:
                _remove_if_empty(file.target.parent)
    if not dry_run:
        with suppress(OSError):
            saved.delete_record()
    return bool(entries)


def _remove_mods(folders: list[Path], report: Report, *, dry_run: bool) -> None:
    for folder in folders:
        report.lines.append(f"{'Would remove' if dry_run else 'Removed'} the mod from {folder}.")
        if not dry_run:
            remove_mod(folder)


def _back_up(home: Home, saved: backups.Backups, report: Report) -> None:
    """A failed backup is only a warning, so that uninstall works on a full disk."""
    try:
        report.lines.append(f"Backup: {saved.back_up()}")
    except OSError as error:
        report.warnings.append(f"There is no new backup: {home.unwritable(error)}.")


def _delete_home(home: Home, report: Report) -> None:
    # First, so that no session that is still running spools an event or starts a daemon.
    home.shim.unlink(missing_ok=True)
    stop_daemon(home)
    home.socket.unlink(missing_ok=True)
    for pattern in OWN_FILES:
        for path in [*home.root.glob(pattern), *home.root.glob(temporary_files_of(pattern))]:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
    _remove_if_empty(home.shim.parent, home.backups, home.socket.parent, home.root)
    if home.root.exists():
        report.lines.append(f"Deleted hookwatch's files in {home.root}.")
        if names := sorted(path.name for path in home.root.iterdir()):
            report.warnings.append(f"Kept what hookwatch did not make there: {', '.join(names)}")
    else:
        report.lines.append(f"Deleted {home.root}.")
    report.next_steps.append("Remove the package with the tool that installed it, such as pip.")


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
