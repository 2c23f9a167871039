"""Never loaded: files that the client voids or never reads, and settings that turn hooks off."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from hookwatch.claude.contracts import RULES_AS_OF
from hookwatch.claude.events import EVENTS, TOLERATES_UNKNOWN_EVENTS
from hookwatch.claude.schema import SHAPE, Fault, load_hooks
from hookwatch.diagnosis import Finding, Severity
from hookwatch.text import count
from hookwatch_shims.doctor.checks.spelling import closest
from hookwatch_shims.doctor.documents import Unusable, read_object
from hookwatch_shims.doctor.setup import SETTINGS_KINDS, Setup, Source

# Where people put hooks that the client never looks at, in a `.claude` folder.
_WRONG_NAMES = (
    *("hooks.json", "hooks/hooks.json", "hooks/settings.json", "config.json", "setting.json"),
    *("settings.jsonc", "settings.json5", "settings-local.json", "local.settings.json"),
)


def check_loading(setup: Setup) -> Iterator[Finding]:
    for source in setup.sources:
        for fault in source.faults:
            yield _fault(setup, source, fault)
        own = [hook for hook in setup.hooks if hook.source is source]
        if source.kind == "agent" and source.plugin and own:
            yield own[0].finding(
                "warning",
                "plugin-agent-hooks",
                "Never loaded: Claude Code ignores hooks in the front matter of a plugin's agent.",
                "Move them to the plugin's hooks/hooks.json, or copy the agent to .claude/agents.",
            )
    yield from _switches(setup)
    yield from _unread_files(setup)
    for plugin_id in setup.missing_plugins:
        yield Finding(
            area="hooks",
            severity="note",
            rule="plugin-not-installed",
            message=f"The plugin {plugin_id} is enabled but not on this machine, so any hooks "
            "that it has were not checked.",
            fix=f"claude plugin install {plugin_id}",
        )


def _fault(setup: Setup, source: Source, fault: Fault) -> Finding:
    severity: Severity = "error"
    if fault.unknown_event:
        severity, message, fix = _unknown_event(setup, fault)
        rule = "unknown-event"
    else:
        rule = "file-voided" if fault.voids and source.void else "entry-ignored"
        message = f"Never loaded: {fault.problem}."
        about_hooks = "`hooks`" in fault.problem or "list of matcher" in fault.problem
        fix = f"Write hooks as {SHAPE}." if about_hooks else "Correct it, or remove it."
        if not source.content:
            fix = "Make it a readable file of strict JSON, with no comments or trailing commas."
        if not source.content and source.kind in ("skill", "agent"):
            # The client's YAML is more forgiving than ours.
            severity, fix = "warning", "Correct the front matter; quote values that hold `: `."
    if fault.voids and source.void:
        message += f" So Claude Code ignores {_losses(setup, source)}."
    return Finding(
        area="hooks",
        severity=severity,
        rule=rule,
        file=str(source.path),
        event=fault.event,
        entry=fault.label or fault.event,
        message=message,
        fix=fix,
    )


def _unknown_event(setup: Setup, fault: Fault) -> tuple[Severity, str, str]:
    name, version = fault.event or "", setup.version
    if name in EVENTS:
        return (
            "error" if fault.voids else "warning",
            f"Never fires: Claude Code {version} doesn't know {name} yet.",
            f"Update Claude Code to {EVENTS[name].since} or later.",
        )
    if name.startswith(("_", "/", "#", "$")) and not fault.voids:
        return (
            "note",
            f"`{name}` is not an event, so its hooks are off.",
            "Nothing, if you meant it.",
        )
    meant = closest(name, EVENTS)
    fix = f"Rename it to {meant}." if meant else f"Use one of: {', '.join(EVENTS)}."
    message = f"Never fires: there is no event `{name}`."
    if version is None and not fault.voids:
        message += f" Before {TOLERATES_UNKNOWN_EVENTS}, Claude Code ignores the whole file for it."
    # A client newer than these rules may have events that they lack.
    is_newer = version is not None and version > RULES_AS_OF
    return "warning" if is_newer and not meant else "error", message, fix


def _losses(setup: Setup, source: Source) -> str:
    if source.kind not in SETTINGS_KINDS:
        return f"every hook of this {source.kind}"
    lost = []
    if hooks := sum(hook.source is source for hook in setup.hooks):
        lost.append(count(hooks, "hook"))
    permissions = source.meant.get("permissions")
    for key in ("deny", "ask", "allow") if isinstance(permissions, dict) else ():
        if isinstance(rules := source.meant["permissions"].get(key), list) and rules:
            lost.append(count(len(rules), f"permissions.{key} rule"))
    lost += [f"`{key}`" for key in source.meant if key not in ("hooks", "permissions", "$schema")]
    return f"the whole file, and with it {', '.join(lost) or 'any hooks and permission rules'}"


def _switches(setup: Setup) -> Iterator[Finding]:
    for switch in setup.switches:
        lost = sum(hook.source in switch.affected for hook in setup.hooks)
        fix = f"Remove `{switch.key}` from that file."
        if switch.source.kind == "managed":
            fix = "Ask your administrator to change the policy, or to add the hooks to it."
        yield Finding(
            area="hooks",
            severity="error" if lost else "note",
            rule="hooks-disabled" if switch.key == "disableAllHooks" else "managed-only",
            file=str(switch.source.path),
            entry=switch.key,
            message=f"Never loaded: {switch.reason}, which turns off {count(lost, 'hook')}.",
            fix=fix,
        )


def _unread_files(setup: Setup) -> Iterator[Finding]:
    project, user = setup.project / ".claude", setup.client_folder
    paths = [folder / name for folder in (user, project) for name in _WRONG_NAMES]
    paths += [Path.home() / ".claude.json", setup.project / ".claude.json"]
    paths.append(user / "settings.local.json")
    read = {os.path.realpath(source.path) for source in setup.sources}
    loaded = [hook.handler for hook in setup.hooks]
    for path in dict.fromkeys(paths):
        if not os.path.exists(path) or os.path.realpath(path) in read:
            continue
        try:
            content = read_object(path)
        except Unusable as error:
            content = error.salvage
        entries = load_hooks(content.get("hooks", content)).entries
        # A copy that some script merges into the settings loses nothing, nor does a plugin's file.
        lost = [
            e for e in entries if e.handler not in loaded and "PLUGIN_ROOT" not in str(e.handler)
        ]
        if lost:
            folder = project if path.is_relative_to(setup.project) else user
            only = " outside your home folder" * (path.name == "settings.local.json")
            yield Finding(
                area="hooks",
                severity="warning",
                rule="file-never-read",
                file=str(path),
                event=lost[0].event,
                entry=lost[0].label,
                message=f"Never loaded: Claude Code reads no hooks from this file{only}, so "
                f"{count(len(lost), 'hook')} can't run.",
                fix=f"Move them under `hooks` in {folder / 'settings.json'}.",
            )
