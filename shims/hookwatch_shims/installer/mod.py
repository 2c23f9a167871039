"""The mod, a plugin that Claude Code loads from its `skills` folder, and the mod's wrapper."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hookwatch.claude.version import Version, find_claude
from hookwatch.errors import HookwatchError
from hookwatch.home.atomic import write_atomically
from hookwatch.home.paths import Home, claude_folder
from hookwatch.output.text import one_line
from hookwatch_shims.installer.backups import recorded_files
from hookwatch_shims.installer.handlers import hook_command
from hookwatch_shims.installer.program import PACKAGE

# Mods came earlier, behind a flag, but their API has changed. This is the first version tested.
MOD_SINCE = Version(2, 1, 358)
VALIDATE_TIMEOUT_S = 60
_PLACE = "skills/hookwatch"
_PATHS = "hooks/paths.ts"
_PATHS_HEADER = b"// Written by `hookwatch install --mod`.\n"
# The manifest is last, so that Claude Code never loads a mod that is half written.
_COPIED = ("hooks/register.ts", "hooks/hooks.json", ".claude-plugin/plugin.json")


@dataclass(frozen=True, slots=True)
class ModState:
    folder: Path
    installed: bool
    # Whether its files, or the wrapper, differ from this package's.
    stale: bool
    # False without the wrapper: the mod then times whole events, but no single hook.
    traces: bool


def mod_state(home: Home) -> ModState:
    folder = claude_folder() / _PLACE
    installed = _belongs_to(home, folder)
    wanted = {folder / name: content for name, content in _files(home).items()}
    stale = any(_read(path) != content for path, content in wanted.items())
    stale = stale or _read(home.wrapper) != packaged_wrapper()
    return ModState(folder, installed, installed and stale, os.access(home.wrapper, os.X_OK))


def packaged_wrapper() -> bytes | None:
    """None if the build had no C compiler."""
    return _read(PACKAGE / "hookwatch-wrapper")


def check_mod_folder() -> None:
    folder = claude_folder() / _PLACE
    is_a_mod_of_ours = (_read(folder / _PATHS) or b"").startswith(_PATHS_HEADER)
    if not is_a_mod_of_ours and any(path.is_file() for path in (folder, *folder.rglob("*"))):
        raise HookwatchError(f"{folder} exists and is not hookwatch's mod. Move it away first.")


def mod_refusal(home: Home) -> str | None:
    """Claude Code's reason for rejecting the mod. None if it accepts it, or can't be asked."""
    if (claude := find_claude()) is None:
        return None
    no_answer = (OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError)
    with tempfile.TemporaryDirectory() as folder, suppress(*no_answer):
        _write_files(home, Path(folder))
        done = subprocess.run(
            [claude, "plugin", "validate", "--json", folder],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=VALIDATE_TIMEOUT_S,
        )
        report = json.loads(done.stdout)
        parts = (report["manifest"], *report["contents"])
        errors = (error["message"] for part in parts for error in part["errors"])
        return one_line("; ".join(errors).replace(f"{folder}/", ""), 300) or None
    return None


def place_mod(home: Home) -> None:
    _write_files(home, claude_folder() / _PLACE)
    update_mod(home)


def update_mod(home: Home) -> None:
    """Bring every installed copy up to date. A running session reloads it by itself."""
    folders = mod_folders(home)
    for folder in folders:
        _write_files(home, folder)
    if (wrapper := packaged_wrapper()) is None:
        home.wrapper.unlink(missing_ok=True)
    elif folders and (_read(home.wrapper) != wrapper or not os.access(home.wrapper, os.X_OK)):
        home.wrapper.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(home.wrapper, wrapper, mode=0o700)


def remove_mod(folder: Path) -> None:
    """The wrapper stays in the home, since a running session may be about to start it."""
    shutil.rmtree(folder)
    with suppress(OSError):
        folder.parent.rmdir()


def mod_folders(home: Home) -> list[Path]:
    """The copies of this home's mod. There can be one for each CLAUDE_CONFIG_DIR."""
    parents = {claude_folder(), *(path.parent for path in recorded_files(home))}
    return sorted(parent / _PLACE for parent in parents if _belongs_to(home, parent / _PLACE))


def _belongs_to(home: Home, folder: Path) -> bool:
    return json.dumps(str(home.shim)).encode() in (_read(folder / _PATHS) or b"")


def _files(home: Home) -> dict[str, bytes]:
    paths = {"shim": home.shim, "wrapper": home.wrapper, "socket": home.socket}
    values = json.dumps({**paths, "command": hook_command(home)}, indent=2, default=str)
    return {
        _PATHS: _PATHS_HEADER + f"export const PATHS = {values}\n".encode(),
        **{name: (PACKAGE / "mod" / name).read_bytes() for name in _COPIED},
    }


def _write_files(home: Home, folder: Path) -> None:
    for name, content in _files(home).items():
        if _read(folder / name) != content:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, content)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
