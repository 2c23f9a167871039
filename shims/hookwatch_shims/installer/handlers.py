"""hookwatch's entries in a settings file: how they look, how to find them, how to edit them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hookwatch.home.http_hooks import ROUTE, TOKEN_VARIABLE
from hookwatch.home.paths import Home
from hookwatch_shims.installer.document import Document, Route

Json = dict[str, Any]

TIMEOUT_S = 10
# SessionEnd hooks share 1.5 s, and a longer timeout of ours would raise that for all of them.
SESSION_END_TIMEOUT_S = 1.5
CONTROL_TIMEOUT_S = 3600

# Only a command that runs nothing but the shim is ours. One that wraps it is the user's.
_COMMAND = re.compile(
    r"""((?:'[^']*'|"[^"]*"|[^\s'";|&<>()`])+)(?: "\$PPID")?(?: 2>/dev/null)?(?: \|\| true)?"""
)


@dataclass(frozen=True, slots=True)
class Entry:
    """One of our handlers, and where it stands."""

    event: str
    group_index: int
    handler_index: int
    group: Json

    @property
    def handler(self) -> Json:
        handler: Json = self.group["hooks"][self.handler_index]
        return handler

    @property
    def group_route(self) -> Route:
        return ("hooks", self.event, self.group_index)


def hook_command(home: Home) -> str:
    """The same in every scope, so the client runs it once; silent even if the shim is gone."""
    quoted = str(home.shim).replace("'", "'\"'\"'")
    return f"""'{quoted}' "$PPID" 2>/dev/null || true"""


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
    """By content, because the client drops unknown keys when it rewrites a file."""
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


def set_groups(document: Document, wanted: Mapping[str, Json], original: Document) -> None:
    """Leave `wanted`, a group for each event, as our only entries.

    A list or object that this empties goes too, unless the `original` settings had it empty.
    """
    missing = dict(wanted)
    entries = find_entries(document)
    # From the end, so that an edit moves nothing that is still to come.
    for entry in reversed(entries):
        group = document.get(entry.group_route)
        if len(group["hooks"]) > 1:
            document.remove((*entry.group_route, "hooks", entry.handler_index))
        elif entry.event not in missing:
            document.remove(entry.group_route)
        elif (replacement := missing.pop(entry.event)) != group:
            document.replace(entry.group_route, replacement)
    if missing and document.get(("hooks",)) is None:
        document.append((), {}, key="hooks")
    for event, group in missing.items():
        if document.get(("hooks", event)) is None:
            document.append(("hooks",), [group], key=event)
        else:
            document.append(("hooks", event), group)
    touched: list[Route] = [("hooks", entry.event) for entry in entries]
    for route in [*touched, ("hooks",)] if touched else ():
        now = document.get(route)
        if now in ([], {}) and original.get(route) != now and not document.is_repeated(route):
            document.remove(route)
