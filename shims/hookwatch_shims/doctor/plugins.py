"""Where the enabled plugins lie on disk."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hookwatch_shims.doctor.documents import files_under, read_optional
from hookwatch_shims.doctor.setup import Setup

MANIFEST = ".claude-plugin/plugin.json"
_CATALOGUE = ".claude-plugin/marketplace.json"


@dataclass(frozen=True, slots=True)
class Plugin:
    id: str
    # None if it is enabled but not installed.
    root: Path | None


def enabled_plugins(setup: Setup) -> Iterator[Plugin]:
    enabled = setup.merged("enabledPlugins")
    for plugin_id in (name for name, on in enabled.items() if on):
        if not plugin_id.endswith(("@skills-dir", "@builtin", "@inline")):
            yield Plugin(plugin_id, _in_place(setup, plugin_id) or _installed(setup, plugin_id))
    for folder in dict.fromkeys((setup.client_folder, setup.project / ".claude")):
        for manifest in files_under(folder / "skills", MANIFEST, depth=2):
            root = manifest.parent.parent
            plugin_id = f"{read_optional(manifest).get('name', root.name)}@skills-dir"
            if enabled.get(plugin_id, True):
                yield Plugin(plugin_id, root)


def _in_place(setup: Setup, plugin_id: str) -> Path | None:
    """A plugin of a marketplace in a local folder runs from there, not from its cached copy."""
    name, _, marketplace = plugin_id.rpartition("@")
    known = read_optional(setup.client_folder / "plugins/known_marketplaces.json")
    match known.get(marketplace) or setup.merged("extraKnownMarketplaces").get(marketplace):
        case {"source": {"source": "directory", "path": str(path)}}:
            folder = setup.project / path
        case _:
            return None
    for entry in _objects(read_optional(folder / _CATALOGUE).get("plugins")):
        if entry.get("name") == name and isinstance(entry.get("source"), str):
            return _folder(folder / entry["source"])
    return None


def _installed(setup: Setup, plugin_id: str) -> Path | None:
    plugins = read_optional(setup.client_folder / "plugins/installed_plugins.json").get("plugins")
    installs = _objects(plugins.get(plugin_id) if isinstance(plugins, dict) else None)
    # This project's own copy first, then the user's.
    installs.sort(key=lambda i: (i.get("projectPath") != str(setup.project), "projectPath" in i))
    paths = (install.get("installPath") for install in installs)
    return next(filter(None, (_folder(Path(p)) for p in paths if isinstance(p, str))), None)


def _folder(path: Path) -> Path | None:
    return Path(os.path.abspath(path)) if os.path.isdir(path) else None


def _objects(value: Any) -> list[dict[str, Any]]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)
    ]
