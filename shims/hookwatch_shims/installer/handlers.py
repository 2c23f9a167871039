"""hookwatch's entries in a settings file: how they look, how to find them, how to edit them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hookwatch.clients import CLAUDE_CODE, CODEX
from hookwatch.home.http_hooks import ROUTE, TOKEN_VARIABLE
from hookwatch.home.paths import Home
from hookwatch_shims.installer.document import Document, KeyPath

Json = dict[str, Any]

TIMEOUT_S = 10
# Claude Code gives all SessionEnd hooks 1.5 s. A longer timeout here would extend that for all.
SESSION_END_TIMEOUT_S = 1.5
CONTROL_TIMEOUT_S = 3600

# Matches a command that runs only the shim. One such as `shim | tee log` belongs to the user.
_COMMAND = re.compile(
    r"""((?:'[^']*'|"[^"]*"|[^\s'";|&<>()`])+)"""
    r"""(?: "\$PPID"(?: codex)?)?(?: 2>/dev/null)?(?: \|\| true)?"""
)


@dataclass(frozen=True, slots=True)
class Entry:
    """One of hookwatch's handlers, and its position in the settings."""

    event: str
    group_index: int
    handler_index: int
    group: Json

    @property
    def handler(self) -> Json:
        handler: Json = self.group["hooks"][self.handler_index]
        return handler

    @property
    def group_path(self) -> KeyPath:
        return ("hooks", self.event, self.group_index)


def hook_command(home: Home, client: str = CLAUDE_CODE) -> str:
    """Identical in every scope, so Claude Code runs it once. Silent if the shim is missing."""
    quoted = str(home.shim).replace("'", "'\"'\"'")
    named = "" if client == CLAUDE_CODE else f" {client}"
    return f"""'{quoted}' "$PPID"{named} 2>/dev/null || true"""


def client_of_file(path: Path) -> str:
    return CODEX if path.name == "hooks.json" else CLAUDE_CODE


def shim_of(command: str) -> Path | None:
    """The shim that a command runs, if hookwatch wrote that command, from whichever home."""
    match = _COMMAND.fullmatch(command)
    if match is None or "hookwatch-shim" not in command:
        return None
    try:
        path = Path(shlex.split(match[1])[0])
    except ValueError:
        return None
    return path if path.parts[-2:] == ("bin", "hookwatch-shim") else None


def is_ours(handler: object) -> bool:
    """Judged by command or URL: Claude Code would drop a marker key when it rewrites the file."""
    match handler:
        case {"type": "http", "url": str(url)}:
            return url.endswith(ROUTE)
        case {"command": str(command)}:
            return shim_of(command) is not None
    return False


def make_handler(event: str, home: Home, *, control: bool, url: str | None) -> Json:
    timeout = SESSION_END_TIMEOUT_S if event == "SessionEnd" else TIMEOUT_S
    if url is not None:
        return {
            "type": "http",
            "url": url,
            "headers": {"Authorization": f"Bearer ${TOKEN_VARIABLE}"},
            "allowedEnvVars": [TOKEN_VARIABLE],
            "timeout": timeout,
        }
    if control and event == "PermissionRequest":
        timeout = CONTROL_TIMEOUT_S
    return {"type": "command", "command": hook_command(home), "timeout": timeout}


def find_entries(document: Document) -> list[Entry]:
    hooks = document.get(("hooks",))
    return [
        Entry(event, group_index, handler_index, group)
        for event, groups in (hooks.items() if isinstance(hooks, dict) else ())
        if isinstance(groups, list)
        for group_index, group in enumerate(groups)
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for handler_index, handler in enumerate(group["hooks"])
        if is_ours(handler)
    ]


def set_groups(
    document: Document, wanted: Mapping[str, Json], original: Document, *, keep_places: bool = False
) -> None:
    """Replace hookwatch's entries with `wanted`, which has one group per event.

    A list or object that becomes empty is removed, unless it was empty in `original` too.

    Codex trusts a hook by its place in the file. With `keep_places`, a group of ours that others
    follow is emptied rather than removed, and a handler that shares a group is replaced there.
    """
    missing = dict(wanted)
    entries = find_entries(document)
    # In reverse, so that removing an entry doesn't shift the indexes of the others.
    for entry in reversed(entries):
        group = document.get(entry.group_path)
        own_path: KeyPath = (*entry.group_path, "hooks", entry.handler_index)
        is_last = entry.group_index == len(document.get(("hooks", entry.event))) - 1
        if len(group["hooks"]) > 1:
            if not (keep_places and entry.event in missing and not group.get("matcher")):
                document.remove(own_path)
            elif (handler := missing.pop(entry.event)["hooks"][0]) != entry.handler:
                document.replace(own_path, handler)
        elif entry.event not in missing and keep_places and not is_last:
            document.replace(entry.group_path, {"hooks": []})
        elif entry.event not in missing:
            document.remove(entry.group_path)
        elif (replacement := missing.pop(entry.event)) != group:
            document.replace(entry.group_path, replacement)
    if missing and document.get(("hooks",)) is None:
        document.append((), {}, key="hooks")
    for event, group in missing.items():
        if document.get(("hooks", event)) is None:
            document.append(("hooks",), [group], key=event)
        else:
            document.append(("hooks", event), group)
    touched: list[KeyPath] = [("hooks", entry.event) for entry in entries]
    for path in [*touched, ("hooks",)] if touched else ():
        now = document.get(path)
        if now in ([], {}) and original.get(path) != now and not document.is_repeated(path):
            document.remove(path)
