"""`hookwatch install --client codex`: add hookwatch to Codex's `hooks.json`."""

from __future__ import annotations

from hookwatch.clients import CODEX
from hookwatch.codex.hooks_file import EVENTS, MAX_TIMEOUTS_S, handlers, hooks_path, why_ignored
from hookwatch.codex.trust import HOW_TO_TRUST, TrustStore
from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home, codex_folder
from hookwatch.output.text import count
from hookwatch_shims.installer.backups import Backups
from hookwatch_shims.installer.handlers import (
    CONTROL_TIMEOUT_S,
    TIMEOUT_S,
    Json,
    find_entries,
    hook_command,
    is_ours,
    set_groups,
)
from hookwatch_shims.installer.report import Report
from hookwatch_shims.installer.settings_file import SettingsFile
from hookwatch_shims.installer.steps import (
    IMPORT_HISTORY,
    OPEN_DASHBOARD,
    check_shape,
    headline,
    prepare_home,
    write_settings,
)

# Codex skips a changed handler until the user trusts it again. So these timeouts are the same with
# control on and off, and a release should not change them.
_TIMEOUTS_S = {"PermissionRequest": CONTROL_TIMEOUT_S, **MAX_TIMEOUTS_S}


def install_for_codex(home: Home, *, control: bool | None = None, dry_run: bool = False) -> Report:
    """Raises HookwatchError, with the file untouched, if it can't be done."""
    home.check_name()
    file = SettingsFile.read(hooks_path())
    document = file.document()
    check_shape(file, document, EVENTS)
    copied = [e for e in find_entries(document) if e.handler != _handler(home, e.event)]
    groups = {event: {"hooks": [_handler(home, event)]} for event in EVENTS}
    set_groups(document, groups, Backups(home, file).original().document(), keep_places=True)
    content = file.encode(document)
    if content != file.content:
        file.check_writable()
    control = home.control_switch.exists() if control is None else control

    report = Report(diff=file.diff(content))
    report.lines.append(f"{headline(file, content, len(EVENTS), dry_run=dry_run)}, for Codex.")
    if copied:
        report.lines.append(
            f"This replaces {count(len(copied), 'other handler')} of hookwatch there, such as "
            "Codex's copy from Claude Code, so that no event is recorded twice."
        )
    report.lines.append(
        "Control is on: you can break loops, and answer prompts where HOOKWATCH_ASK is set."
        if control
        else "Control is off: hookwatch only watches (--control turns it on)."
    )
    if fault := why_ignored(content):
        report.warnings.append(f"Codex ignores all of {file.path}, because {fault}.")
    if not dry_run:
        try:
            prepare_home(home, report, with_shim=True)
            write_settings(home, file, content, report, control=control)
        except OSError as error:
            raise HookwatchError(f"{home.unwritable(error)}, so nothing was installed") from None
        if not _is_trusted(document.get()):
            report.next_steps.append(f"Codex runs these hooks once you trust them. {HOW_TO_TRUST}")
        report.next_steps.append(OPEN_DASHBOARD)
        if (codex_folder() / "sessions").is_dir():
            report.next_steps.append(IMPORT_HISTORY)
    return report


def _handler(home: Home, event: str) -> Json:
    timeout = _TIMEOUTS_S.get(event, TIMEOUT_S)
    return {"type": "command", "command": hook_command(home, CODEX), "timeout": timeout}


def _is_trusted(settings: Json) -> bool:
    try:
        store = TrustStore(hooks_path())
    except HookwatchError:
        return False
    ours = (handler for handler in handlers(settings) if is_ours(handler.fields))
    return all(store.trust_in(handler) == "trusted" for handler in ours)
