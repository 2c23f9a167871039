"""Find every hook that applies in a project."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hookwatch.claude.events import EVENTS
from hookwatch.claude.schema import Fault, load_hooks, manifest_faults, settings_faults, stray_hooks
from hookwatch.claude.scopes import SCOPES, settings_path
from hookwatch.claude.version import Version
from hookwatch.home.paths import claude_folder
from hookwatch_doctor.matching.matchers import read_matcher
from hookwatch_doctor.settings.documents import (
    MANIFEST_ENCODINGS,
    PLUGIN_HOOKS_ENCODINGS,
    SETTINGS_ENCODINGS,
    Unusable,
    files_under,
    may_exist,
    read_front_matter,
    read_object,
)
from hookwatch_doctor.settings.plugins import MANIFEST, Plugin, as_list, enabled_plugins, plugin_at
from hookwatch_doctor.settings.setup import Hook, Kind, Setup, Source, Switch, repository_root

MANAGED_FOLDER = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
_PLUGIN_HOOKS = "hooks/hooks.json"
_SWITCHES = {
    "disableAllHooks": "`disableAllHooks` is true",
    "allowManagedHooksOnly": "`allowManagedHooksOnly` allows only managed hooks",
    "strictPluginOnlyCustomization": "`strictPluginOnlyCustomization` allows only plugins' hooks",
}


def discover(
    project: Path,
    version: Version | None = None,
    plugin_folders: Sequence[Path] = (),
    *,
    personal: bool = True,
) -> Setup:
    """`plugin_folders` are loaded as Claude Code's --plugin-dir does."""
    setup = Setup(project, claude_folder(), version, personal)
    for kind, path in _settings_files(project):
        if (personal or kind == "project") and _is_new(setup, path):
            _add_json(setup, Source(path, kind))
    for plugin in [*(plugin_at(f, "inline") for f in plugin_folders), *enabled_plugins(setup)]:
        if plugin.root is None:
            setup.missing_plugins.append(plugin.id)
        else:
            _add_plugin(setup, plugin, plugin.root)
    for folder in setup.claude_folders:
        _add_components(setup, folder)
    _apply_switches(setup)
    return setup


def nearest_project(folder: Path) -> Path:
    """The nearest folder, from `folder` up to the repository's root, that has a `.claude`."""
    top = repository_root(folder)
    for candidate in (folder, *folder.parents):
        if candidate == Path.home() and candidate != folder:
            break
        if os.path.isdir(candidate / ".claude"):
            return candidate
        if candidate == top:
            break
    return folder


def _settings_files(project: Path) -> Iterator[tuple[Kind, Path]]:
    yield "managed", MANAGED_FOLDER / "managed-settings.json"
    for path in files_under(MANAGED_FOLDER / "managed-settings.d", "[!.]*.json", depth=0):
        yield "managed", path
    for scope in SCOPES:
        yield scope, settings_path(scope, project)
    # A session in a subfolder reads the repository's settings.local.json, but not its
    # settings.json.
    if (top := repository_root(project)) and top != Path.home():
        yield "local", settings_path("local", top)


def _is_new(setup: Setup, path: Path) -> bool:
    known = (os.path.realpath(source.path) for source in setup.sources)
    return may_exist(path) and os.path.realpath(path) not in known


def _add_json(setup: Setup, source: Source) -> None:
    setup.sources.append(source)
    encodings = PLUGIN_HOOKS_ENCODINGS if source.kind == "plugin" else SETTINGS_ENCODINGS
    try:
        source.content = read_object(source.path, encodings)
    except Unusable as error:
        source.faults.append(_file_fault(error))
        source.intended = error.recovered
    else:
        check = stray_hooks if source.kind == "plugin" else settings_faults
        source.faults += check(source.content)
        source.intended = source.content
    _add_hooks(setup, source, source.intended.get("hooks"))


def _file_fault(error: Unusable) -> Fault:
    return Fault(str(error), voids=True, fix=error.fix)


def _add_hooks(setup: Setup, source: Source, hooks: Any) -> None:
    loaded = load_hooks(hooks, setup.version)
    source.faults += loaded.faults
    for entry in loaded.entries:
        stops_agent = source.kind == "agent" and entry.event == "Stop"
        event = "SubagentStop" if stops_agent else entry.event
        matcher = read_matcher(event, entry.matcher, setup.version)
        setup.hooks.append(Hook(source, event, entry.label, matcher, entry.handler))


def _add_plugin(setup: Setup, plugin: Plugin, root: Path) -> None:
    def source(path: Path) -> Source:
        return Source(path, "plugin", name=plugin.id, plugin=plugin.id, root=root)

    setup.plugin_roots.append(root)
    known = len(setup.sources)
    manifest = source(root / MANIFEST)
    if _is_new(setup, manifest.path):
        setup.sources.append(manifest)
        _read_manifest(manifest)
    if _is_new(setup, root / _PLUGIN_HOOKS):
        _add_json(setup, source(root / _PLUGIN_HOOKS))
    for item in as_list(manifest.content.get("hooks")):
        if isinstance(item, dict):
            _add_inline_hooks(setup, manifest, item, voids=False)
        elif not isinstance(item, str) or manifest.void:
            continue
        elif not may_exist(root / item):
            problem = f"its hooks file {item} does not exist"
            manifest.faults.append(Fault(problem, voids=False, fix="Correct the path."))
        elif _is_new(setup, root / item):
            _add_json(setup, source(root / item))
    definitions = [manifest]
    if plugin.catalogue and isinstance(plugin.entry.get("hooks"), dict):
        definitions.append(source(plugin.catalogue))
        _add_marketplace_entry(setup, definitions[-1], plugin.entry, setup.sources[known:])
    _add_components(setup, root, manifest)
    if refused := next((definition for definition in definitions if definition.void), None):
        for other in setup.sources[known:]:
            other.switched_off = f"Claude Code refuses the plugin, for a fault in {refused.path}"


def _add_inline_hooks(setup: Setup, source: Source, hooks: dict[str, Any], *, voids: bool) -> None:
    """In a manifest or marketplace entry, `hooks` holds the events, with no inner `hooks`."""
    if "hooks" in hooks:
        fix = "Put the events straight under the outer `hooks`."
        problem = f"the `hooks` of {source.name} holds another `hooks`"
        source.faults.append(Fault(problem, voids, fix=fix))
    else:
        _add_hooks(setup, source, hooks)


def _add_marketplace_entry(
    setup: Setup, source: Source, entry: Mapping[str, Any], own_files: list[Source]
) -> None:
    """The entry's hooks replace the plugin's on the same events, or all without a manifest."""
    setup.sources.append(source)
    _add_inline_hooks(setup, source, entry["hooks"], voids=True)
    has_manifest = any(file.path.match(MANIFEST) for file in own_files)
    if has_manifest and entry.get("strict") is False:
        problem = f"the entry of {source.name} has hooks and `strict: false`, beside a manifest"
        source.faults.append(Fault(problem, voids=True, fix="Remove `strict` from the entry."))
    for file in own_files:
        file.replaced = dict.fromkeys(entry["hooks"] if has_manifest else EVENTS, source.path)


def _read_manifest(manifest: Source) -> None:
    try:
        manifest.content = manifest.intended = read_object(manifest.path, MANIFEST_ENCODINGS)
    except Unusable as error:
        manifest.faults.append(_file_fault(error))
    else:
        manifest.faults += manifest_faults(manifest.content)


def _component_files(folder: Path, manifest: Source | None) -> Iterator[tuple[Kind, Path]]:
    places: tuple[tuple[Kind, str, str, int], ...] = (
        ("skill", "skills", "SKILL.md", 1),
        ("skill", "commands", "*.md", 4),
        ("agent", "agents", "*.md", 4),
    )
    for kind, key, pattern, depth in places:
        more = as_list(manifest.content.get(key)) if manifest else []
        for place in (key, *(item for item in more if isinstance(item, str))):
            for path in files_under(folder / place, pattern, depth):
                yield kind, path


def _add_components(setup: Setup, folder: Path, manifest: Source | None = None) -> None:
    """Add hooks from the front matter of skills, commands and agents, a plugin's or not."""
    plugin_id = manifest.plugin if manifest else None
    for kind, path in _component_files(folder, manifest):
        own_folder = path.parent if path.name == "SKILL.md" else None
        source = Source(path, kind, plugin=plugin_id, root=folder if plugin_id else own_folder)
        try:
            source.content = source.intended = read_front_matter(path)
        except Unusable as error:
            source.faults.append(_file_fault(error))
        source.name = source.content.get("name") or (own_folder or path).stem
        if kind == "agent":
            setup.agent_names.add(source.name)
        if (source.faults or source.content.get("hooks")) and _is_new(setup, path):
            setup.sources.append(source)
            _add_hooks(setup, source, source.content.get("hooks"))
            if kind == "agent" and plugin_id:
                source.switched_off = "Claude Code ignores the hooks of a plugin's agents"


def _apply_switches(setup: Setup) -> None:
    managed = [source for source in setup.settings() if source.kind == "managed"]
    approved = {
        plugin_id
        for source in managed
        if isinstance(plugins := source.content.get("enabledPlugins"), dict)
        for plugin_id, on in plugins.items()
        if on
    }
    unmanaged = [s for s in setup.sources if s.kind != "managed" and s.plugin not in approved]
    for source in managed:
        if source.content.get("disableAllHooks") is True:
            _switch_off(setup, source, "disableAllHooks", setup.sources)
        if source.content.get("allowManagedHooksOnly") is True:
            _switch_off(setup, source, "allowManagedHooksOnly", unmanaged)
        locked = source.content.get("strictPluginOnlyCustomization")
        if locked is True or (isinstance(locked, list) and "hooks" in locked):
            own = [other for other in unmanaged if not other.plugin]
            _switch_off(setup, source, "strictPluginOnlyCustomization", own)
    # A value in settings.local.json wins. Otherwise true in the user or project file turns hooks
    # off.
    saying = [s for s in setup.settings() if s.kind != "managed" and "disableAllHooks" in s.content]
    for source in [s for s in saying if s.kind == "local"] or saying:
        if source.content["disableAllHooks"]:
            _switch_off(setup, source, "disableAllHooks", unmanaged)


def _switch_off(setup: Setup, switch: Source, key: str, sources: list[Source]) -> None:
    reason = f"{_SWITCHES[key]} in {switch.path}"
    setup.switches.append(Switch(switch, key, reason, sources))
    for source in sources:
        source.switched_off = source.switched_off or reason
