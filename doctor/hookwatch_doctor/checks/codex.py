"""Faults in Codex's hooks: a file that it ignores, and hooks that the user has not trusted."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from hookwatch.clients import CODEX
from hookwatch.codex.hooks_file import EVENTS, Handler, handlers, hooks_path, why_ignored
from hookwatch.codex.trust import HOW_TO_TRUST, TrustStore
from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home
from hookwatch.output.text import count
from hookwatch_doctor.checks.installation import own_finding
from hookwatch_doctor.findings import Finding
from hookwatch_shims.installer import hook_command, is_ours
from hookwatch_shims.installer.settings_file import SettingsFile

_REINSTALL = "Run `hookwatch install --client codex`."


def check_codex(home: Home) -> Iterator[Finding]:
    path = hooks_path()
    try:
        if (content := SettingsFile.read(path).content) is None:
            return
        if fault := why_ignored(content):
            is_copy = b"hookwatch-shim" in content and "timeout 1.5," in fault
            message = f"Codex runs no hook from this file, because {fault}."
            fix = _REINSTALL if is_copy else "Correct that. `/hooks` in Codex shows the line."
            yield own_finding("error", "codex-file-ignored", message, fix, path)
            return
        commands = [h for h in handlers(json.loads(content)) if h.fields["type"] == "command"]
        yield from _check_own(home, path, [h for h in commands if is_ours(h.fields)])
        yield from _check_trust(path, commands)
    except HookwatchError as error:
        message = f"Codex's hooks were not checked: {error}"
        yield own_finding("warning", "codex-file-ignored", message, "Correct that.", path)


def _check_own(home: Home, path: Path, own: list[Handler]) -> Iterator[Finding]:
    events = [handler.event for handler in own]
    if len(set(events)) < len(events):
        message = "hookwatch is in this file twice, so Codex's events are recorded twice."
        yield own_finding("warning", "double-install", message, _REINSTALL, path)
    elif any(handler.fields["command"] != hook_command(home, CODEX) for handler in own):
        message = "This has a copy of hookwatch's hooks for Claude Code, or those of another home."
        yield own_finding("warning", "codex-copy", message, _REINSTALL, path)
    elif own and (missing := [event for event in EVENTS if event not in events]):
        message = f"Not recorded from Codex: {', '.join(missing)}. States may be wrong."
        yield own_finding("warning", "events-missing", message, _REINSTALL, path)


def _check_trust(path: Path, commands: list[Handler]) -> Iterator[Finding]:
    store = TrustStore(path)
    if store.hooks_are_off and commands:
        message = "Codex runs no hooks, because its config.toml sets `features.hooks = false`."
        yield own_finding("warning", "codex-untrusted", message, "Remove that setting.", path)
        return
    trust = [(handler, store.trust_in(handler)) for handler in commands]
    if ours := [h for h, state in trust if state != "trusted" and is_ours(h.fields)]:
        message = (
            f"Codex skips {len(ours)} of hookwatch's hooks, as they are not trusted or are "
            f"switched off: {', '.join(handler.event for handler in ours)}."
        )
        yield own_finding("error", "codex-untrusted", message, HOW_TO_TRUST, path)
    if theirs := [h for h, state in trust if state == "untrusted" and not is_ours(h.fields)]:
        listed = "; ".join(f"{h.event}: {h.fields['command'][:80]}" for h in theirs)
        message = (
            f"Codex skips {count(len(theirs), 'hook')} of yours that you have not trusted since "
            f"the last change or move ({listed})."
        )
        yield own_finding("warning", "codex-untrusted", message, HOW_TO_TRUST, path)
