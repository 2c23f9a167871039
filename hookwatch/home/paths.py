"""Where hookwatch and Claude Code keep their files. The shims repeat some of these names."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path

from hookwatch.errors import HookwatchError

# macOS has the shortest sun_path: 104 bytes with the final NUL.
MAX_SOCKET_PATH_BYTES = 103


class Home:
    """hookwatch's own folder."""

    def __init__(self, root: Path) -> None:
        # Resolved, so that a symlink to the home gives the same socket and hook command.
        self.root = root = Path(os.path.realpath(root))
        self.config = root / "config.toml"
        self.database = root / "hookwatch.duckdb"
        self.large_values = root / "large-values"
        self.tombstones = root / "forgotten.jsonl"
        self.retention_clock = root / "retention.clock"
        self.spool = root / "spool"
        # The shim adds a byte for each event that the spool had no room for.
        self.refusals = root / "spool.refused"
        self.lost_events = root / "events.lost"
        self.staging = root / "staging"
        self.backups = root / "backups"
        self.shim = root / "bin" / "hookwatch-shim"
        self.wrapper = root / "bin" / "hookwatch-wrapper"
        self.installed_build = root / "installed.build"
        self.control_switch = root / "control"
        self.log = root / "daemon.log"
        self.lock = root / "daemon.lock"
        self.launch = root / "daemon.launch"
        self.stopped = root / "daemon.stopped"
        self.socket = _socket_path(root)

    @classmethod
    def locate(cls) -> Home:
        if explicit := os.environ.get("HOOKWATCH_HOME"):
            return cls(_absolute(explicit))
        data = Path(os.environ.get("XDG_DATA_HOME", ""))
        # The XDG rules say to ignore a relative path.
        base = data if data.is_absolute() else Path.home() / ".local" / "share"
        return cls(base / "hookwatch")

    def check_name(self) -> None:
        """Settings hold only UTF-8, and DuckDB takes a backslash for a slash."""
        if re.search(r"[\\\ud800-\udfff]", str(self.root)):
            raise HookwatchError(
                f"{self.root} can't be hookwatch's home, because its path has a backslash or "
                "is not UTF-8. Set HOOKWATCH_HOME to another folder."
            )

    def create(self) -> None:
        self.check_name()
        for folder in (self.root, self.spool):
            make_private_folder(folder)

    def unwritable(self, error: OSError) -> str:
        return f"can't write in {self.root} ({error.strerror})"


def claude_folder() -> Path:
    """Claude Code's folder, with its user settings, transcripts and status files."""
    return _absolute(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def codex_folder() -> Path:
    """Codex's folder, with its hooks, its config and its transcripts."""
    return _absolute(os.environ.get("CODEX_HOME") or "~/.codex")


def history_folders() -> list[Path]:
    """The folders with transcripts that exist on this machine, which an import reads by default."""
    codex = codex_folder()
    folders = (claude_folder() / "projects", codex / "sessions", codex / "archived_sessions")
    return [folder for folder in folders if folder.is_dir()]


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)


def check_socket_folder(home: Home) -> None:
    """A long home has its socket in /tmp. Refuse a folder there that others could control."""
    folder = home.socket.parent
    if folder == home.root:
        return
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise HookwatchError(f"{folder} must be a folder of yours with mode 0700; remove it")


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _socket_path(root: Path) -> Path:
    beside = root / "daemon.sock"
    if len(os.fsencode(beside)) <= MAX_SOCKET_PATH_BYTES:
        return beside
    return Path(f"/tmp/hookwatch-{os.getuid()}/{_fnv1a(os.fsencode(root)):016x}.sock")


def _fnv1a(data: bytes) -> int:
    """FNV-1a, chosen because the C shim can compute it in two lines."""
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
