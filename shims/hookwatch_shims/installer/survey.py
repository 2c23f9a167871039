"""Where hookwatch is installed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hookwatch.claude.scopes import SCOPES, Scope, settings_path
from hookwatch.clients import CODEX
from hookwatch.codex.hooks_file import hooks_path
from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch_shims.installer.backups import recorded_files
from hookwatch_shims.installer.handlers import Entry, client_of_file, find_entries, shim_of
from hookwatch_shims.installer.settings_file import SettingsFile


@dataclass(frozen=True, slots=True)
class Installation:
    # None for a file of another project, of another CLAUDE_CONFIG_DIR or of Codex.
    scope: Scope | None
    path: Path
    # Handlers that record into this home, and those that run the shim of another.
    current: list[Entry]
    foreign: list[Entry]

    @property
    def client(self) -> str:
        return client_of_file(self.path)

    def how_to(self, verb: str) -> str:
        """What to run to `install` or `uninstall` here."""
        if self.client == CODEX:
            return f"`hookwatch {verb} --client codex`"
        return f"`hookwatch {verb} --scope {self.scope}`" if self.scope else f"{verb} there"

    @property
    def uses_http(self) -> bool:
        return any(entry.handler.get("type") == "http" for entry in self.current)


def installations(home: Home, project: Path, *, everywhere: bool = False) -> list[Installation]:
    """The files with hookwatch's handlers that apply in `project`, or `everywhere`.

    A file that doesn't parse is left out, since Claude Code ignores it too.
    """
    found = []
    for scope, path in known_files(home, project):
        if scope is None and not everywhere:
            continue
        try:
            entries = find_entries(SettingsFile.read(path).document())
        except HookwatchError:
            continue
        current = [entry for entry in entries if _records_into(home, entry)]
        foreign = [entry for entry in entries if entry not in current]
        if entries:
            found.append(Installation(scope, path, current, foreign))
    return found


def other_installations(home: Home, project: Path, file: SettingsFile) -> list[Installation]:
    found = installations(home, project, everywhere=True)
    return [other for other in found if SettingsFile(other.path, None).target != file.target]


def known_files(home: Home, project: Path) -> Iterable[tuple[Scope | None, Path]]:
    """Without duplicates: if the project is `~`, its settings file is also the user's."""
    files: dict[Path, tuple[Scope | None, Path]] = {}
    scoped = [(scope, settings_path(scope, project)) for scope in SCOPES]
    others = [(None, path) for path in (*recorded_files(home), hooks_path())]
    for scope, path in [*scoped, *others]:
        files.setdefault(SettingsFile(path, None).target, (scope, path))
    return files.values()


def _records_into(home: Home, entry: Entry) -> bool:
    return entry.handler.get("type") == "http" or shim_of(entry.handler["command"]) == home.shim
