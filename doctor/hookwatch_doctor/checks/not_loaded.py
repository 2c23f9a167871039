"""Hooks that are never loaded: invalid files, files in the wrong place, hooks turned off."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from hookwatch.claude.contracts import RULES_AS_OF
from hookwatch.claude.events import EVENTS, TOLERATES_UNKNOWN_EVENTS
from hookwatch.claude.schema import Fault, load_hooks
from hookwatch.output.text import count
from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.settings.documents import Unusable, may_exist, read_object
from hookwatch_doctor.settings.plugins import CATALOGUE, INSTALLED, MANIFEST, MARKETPLACES
from hookwatch_doctor.settings.setup import SETTINGS_KINDS, Setup, Source, plugins_folder

# Files in a `.claude` folder where people put hooks, but that Claude Code never reads.
_WRONG_NAMES = (
    *("hooks.json", "hooks/hooks.json", "hooks/settings.json", "config.json", "setting.json"),
    *("settings.jsonc", "settings.json5", "settings-local.json", "local.settings.json"),
)
_WRONG_IN_A_PLUGIN = ("hooks.json", ".claude-plugin/hooks.json", ".claude-plugin/hooks/hooks.json")
# Patterns in made-up event names, and the real event to suggest: AfterEdit means PostToolUse.
_MEANT_EVENTS = (
    (r"prompt|message", "UserPromptSubmit"),
    (r"^(after|post|on).*(edit|write|tool|bash|file|command|save|commit)", "PostToolUse"),
    (r"^(before|pre).*(edit|write|tool|bash|file|command|save|commit)", "PreToolUse"),
    (r"start|init", "SessionStart"),
    (r"stop|complete|finish|done|response", "Stop"),
    (r"end$|exit", "SessionEnd"),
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
        for hook in (hook for hook in own if hook.event in source.replaced):
            yield hook.finding(
                "note",
                "hook-replaced",
                f"Never loaded: the plugin's entry in {source.replaced[hook.event]} replaces it.",
                "If it should run, move it there.",
            )
    yield from _switches(setup)
    yield from _unread_files(setup)
    yield from _missing_plugins(setup)


def _missing_plugins(setup: Setup) -> Iterator[Finding]:
    lists = (plugins_folder() / name for name in (INSTALLED, MARKETPLACES))
    for path in filter(may_exist, lists) if setup.missing_plugins else ():
        try:
            read_object(path)
        except Unusable as error:
            yield Finding(
                area="hooks",
                severity="warning",
                rule="plugin-list-unreadable",
                file=str(path),
                message=f"The enabled plugins can't be found through this list: {error}.",
                fix=error.fix,
            )
    if setup.missing_plugins:
        yield Finding(
            area="hooks",
            severity="note",
            rule="plugin-not-installed",
            message="Enabled but not on this machine, so any hooks that they have were not "
            f"checked: {', '.join(setup.missing_plugins)}.",
            fix=" && ".join(
                f"claude plugin install {shlex.quote(name)}" for name in setup.missing_plugins
            ),
        )


def _fault(setup: Setup, source: Source, fault: Fault) -> Finding:
    severity: Severity = "error"
    if fault.unknown_event:
        severity, message, fix = _unknown_event(setup, fault)
        rule = "unknown-event"
    else:
        rule = "file-voided" if fault.voids and source.void else "entry-ignored"
        message = f"Never loaded: {fault.problem}."
        fix = fault.fix
        if not source.content and source.kind in ("skill", "agent"):
            # Claude Code's YAML parser is more lenient than ours, so it may still load the file.
            severity = "warning"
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
    fix = f"Rename it to {meant}."
    if not meant:
        guess = next((e for words, e in _MEANT_EVENTS if re.search(words, name, re.I)), None)
        fix = f"Use an event that exists, such as {guess or 'PreToolUse'}; /hooks lists them all."
    message = f"Never fires: there is no event `{name}`."
    if version is None and not fault.voids:
        message += f" Before {TOLERATES_UNKNOWN_EVENTS}, Claude Code ignores the whole file for it."
    # A newer Claude Code may have events that we don't know yet.
    is_newer = version is not None and version > RULES_AS_OF
    return "warning" if is_newer and not meant else "error", message, fix


def _losses(setup: Setup, source: Source) -> str:
    if source.kind not in SETTINGS_KINDS:
        whole = (
            source.kind != "plugin" or source.path.match(MANIFEST) or source.path.match(CATALOGUE)
        )
        return f"every hook of this {source.kind}" if whole else "every hook in this file"
    lost = []
    if hooks := sum(hook.source is source for hook in setup.hooks):
        lost.append(count(hooks, "hook"))
    permissions = source.intended.get("permissions")
    for key in ("deny", "ask", "allow") if isinstance(permissions, dict) else ():
        if isinstance(rules := source.intended["permissions"].get(key), list) and rules:
            lost.append(count(len(rules), f"permissions.{key} rule"))
    lost += [
        f"`{key}`" for key in source.intended if key not in ("hooks", "permissions", "$schema")
    ]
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
    # Maps each wrong file to the file that its hooks belong in.
    places = {f / name: f / "settings.json" for f in (user, project) for name in _WRONG_NAMES}
    places[setup.project / ".claude.json"] = project / "settings.json"
    for path in (Path.home() / ".claude.json", user / "settings.local.json"):
        places[path] = user / "settings.json"
    # A plugin that has working hooks may keep a second file for another editor.
    for root in set(setup.plugin_roots) - {hook.source.root for hook in setup.hooks}:
        places |= {root / name: root / "hooks/hooks.json" for name in _WRONG_IN_A_PLUGIN}
    read = {os.path.realpath(source.path) for source in setup.sources}
    loaded = [hook.handler for hook in setup.hooks]
    for path, proper in places.items():
        if not os.path.exists(path) or os.path.realpath(path) in read:
            continue
        try:
            content = read_object(path)
        except Unusable as error:
            content = error.recovered
        entries = load_hooks(content.get("hooks", content)).entries
        # Skip hooks that are also in a loaded file, and those that belong to a plugin.
        lost = [entry for entry in entries if entry.handler not in loaded]
        if proper.name == "settings.json":
            lost = [entry for entry in lost if "PLUGIN_ROOT" not in str(entry.handler)]
        if lost:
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
                fix=f"Move them under `hooks` in {proper}.",
            )
