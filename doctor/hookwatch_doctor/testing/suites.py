"""Find the case files, and the project or plugin whose hooks each one tests."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch_doctor.settings.discovery import discover, nearest_project
from hookwatch_doctor.settings.plugins import MANIFEST
from hookwatch_doctor.settings.setup import Setup
from hookwatch_doctor.testing.cases import Case, read_cases
from hookwatch_doctor.testing.yaml_values import CaseFileError

FOLDER = "hook-tests"


@dataclass(frozen=True, slots=True)
class HooksUnderTest:
    """The hooks under test: a project's, and those of some plugins."""

    project: Path
    plugins: tuple[Path, ...]

    @property
    def case_folders(self) -> list[Path]:
        return [*(plugin / FOLDER for plugin in self.plugins), self.project / ".claude" / FOLDER]


@dataclass(frozen=True, slots=True)
class Suite:
    target: HooksUnderTest
    setup: Setup
    cases: list[Case]
    # Case files that hold no case, such as one that is all commented out.
    empty_files: list[Path]


def target_for(folder: Path, project: Path | None, plugins: Sequence[Path]) -> HooksUnderTest:
    """What to test from this folder. `project` and `plugins` are the command's options."""
    folder = Path(os.path.abspath(folder))
    # The nearest plugin or project wins, so a plugin can live inside a project and the reverse.
    nearest, own = nearest_project(folder), []
    for parent in (folder, *folder.parents):
        if _is_plugin(parent):
            nearest, own = parent, [parent]
        if own or (parent / ".claude").is_dir() or (parent / ".git").exists():
            break
    roots = dict.fromkeys(Path(os.path.abspath(root)) for root in plugins or own)
    return HooksUnderTest(Path(os.path.abspath(project or nearest)), tuple(roots))


def load_suites(
    paths: Sequence[Path], project: Path | None, plugins: Sequence[Path], *, personal: bool
) -> list[Suite]:
    """A path is a case file, a folder of them, a project or a plugin."""
    files: dict[HooksUnderTest, list[Path]] = {}
    for path in paths or [project or Path()]:
        if not path.exists():
            raise HookwatchError(f"there is no file or folder {path}")
        target = target_for(path if path.is_dir() else path.parent, project, plugins)
        if paths and not (target.plugins or (target.project / ".claude").is_dir()):
            # Cases kept outside any project test the current one.
            target = target_for(Path(), project, plugins)
        roots = (target.project, target.project / ".claude", *target.plugins)
        if not path.is_dir():
            found = [path]
        elif paths and Path(os.path.abspath(path)) not in roots:
            found = _case_files(path)
        else:
            found = [file for folder in target.case_folders for file in _case_files(folder)]
        files.setdefault(target, []).extend(map(shortest_name, found))
    suites, mistakes = [], []
    for target, found in files.items():
        setup = discover(target.project, None, target.plugins, personal=personal)
        suite = Suite(target, setup, [], [])
        suites.append(suite)
        for file in dict.fromkeys(found):
            try:
                cases = read_cases(file)
            except CaseFileError as error:
                mistakes.append(str(error))
            else:
                suite.cases.extend(cases)
                suite.empty_files.extend([] if cases else [file])
    if mistakes:
        raise CaseFileError("\n".join(mistakes))
    return suites


def shortest_name(path: Path) -> Path:
    """The path relative to the current folder, if it lies below it."""
    path = Path(os.path.abspath(path))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _is_plugin(folder: Path) -> bool:
    # `.claude/hooks/hooks.json` is a misplaced file, and doesn't make `.claude` a plugin.
    has_hooks = (folder / "hooks/hooks.json").is_file() and folder.name != ".claude"
    return has_hooks or (folder / MANIFEST).is_file()


def _case_files(folder: Path) -> list[Path]:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return [
        file
        for file in files
        if file.suffix.lower() in (".yaml", ".yml") and not file.name.startswith(".")
    ]
