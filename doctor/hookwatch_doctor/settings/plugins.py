"""Find the folders of the enabled plugins."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hookwatch_doctor.settings.documents import files_under, read_optional
from hookwatch_doctor.settings.setup import Setup, plugins_folder

MANIFEST = ".claude-plugin/plugin.json"
CATALOGUE = ".claude-plugin/marketplace.json"
# Claude Code's lists of installed plugins and of marketplaces, in its plugins folder.
INSTALLED = "installed_plugins.json"
MARKETPLACES = "known_marketplaces.json"


@dataclass(frozen=True, slots=True)
class Plugin:
    id: str
    # None if it is enabled but not installed.
    root: Path | None
    # Its marketplace.json, and its entry in that file, which may define hooks too.
    catalogue: Path | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)


def enabled_plugins(setup: Setup) -> Iterator[Plugin]:
    enabled = setup.merged("enabledPlugins")
    for plugin_id in (name for name, on in enabled.items() if on):
        if not plugin_id.endswith(("@skills-dir", "@builtin", "@inline")):
            yield _from_marketplace(setup, plugin_id)
    for folder in setup.claude_folders:
        for manifest in files_under(folder / "skills", MANIFEST, depth=2):
            plugin = plugin_at(manifest.parent.parent, "skills-dir")
            if enabled.get(plugin.id, True):
                yield plugin


def plugin_at(root: Path, origin: str) -> Plugin:
    return Plugin(f"{read_optional(root / MANIFEST).get('name', root.name)}@{origin}", root)


def _from_marketplace(setup: Setup, plugin_id: str) -> Plugin:
    name, _, marketplace = plugin_id.rpartition("@")
    known = read_optional(plugins_folder() / MARKETPLACES)
    match known.get(marketplace) or setup.merged("extraKnownMarketplaces").get(marketplace):
        case {"source": {"source": "directory", "path": str(path)}}:
            folder, is_local = setup.project / path, True
        case {"installLocation": str(path)}:
            folder, is_local = Path(path), False
        case _:
            return Plugin(plugin_id, _installed(setup, plugin_id))
    entries = _objects(read_optional(folder / CATALOGUE).get("plugins"))
    entry = next((entry for entry in entries if entry.get("name") == name), {})
    # A plugin of a marketplace in a local folder runs from there, not from its cached copy.
    in_place = is_local and isinstance(entry.get("source"), str) and folder / entry["source"]
    root = (_folder(in_place) if in_place else None) or _installed(setup, plugin_id)
    return Plugin(plugin_id, root, folder / CATALOGUE, entry)


def _installed(setup: Setup, plugin_id: str) -> Path | None:
    plugins = read_optional(plugins_folder() / INSTALLED).get("plugins")
    installs = _objects(plugins.get(plugin_id) if isinstance(plugins, dict) else None)
    # This project's own copy first, then the user's.
    installs.sort(key=lambda i: (i.get("projectPath") != str(setup.project), "projectPath" in i))
    paths = (install.get("installPath") for install in installs)
    return next(filter(None, (_folder(Path(p)) for p in paths if isinstance(p, str))), None)


def _folder(path: Path) -> Path | None:
    return Path(os.path.abspath(path)) if os.path.isdir(path) else None


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_list(value: Any) -> list[Any]:
    """Many keys of a manifest take one value or a list."""
    return value if isinstance(value, list) else [value]
