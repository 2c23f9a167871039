"""`hookwatch install`: check everything, then place the shim, then edit the settings."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hookwatch.claude.events import EVENTS, HTTP_HOOKS_SINCE
from hookwatch.claude.schema import load_hooks, settings_faults, stray_hooks
from hookwatch.claude.scopes import Scope, settings_path
from hookwatch.claude.version import Version, detect_version
from hookwatch.clients import CODEX
from hookwatch.errors import HookwatchError
from hookwatch.home.http_hooks import TOKEN_VARIABLE, Address, HttpListenerFiles
from hookwatch.home.paths import Home, claude_folder, codex_folder
from hookwatch_shims.installer import listener
from hookwatch_shims.installer.backups import Backups
from hookwatch_shims.installer.handlers import (
    CONTROL_TIMEOUT_S,
    Entry,
    Json,
    find_entries,
    hook_command,
    make_handler,
    set_groups,
)
from hookwatch_shims.installer.mod_plan import ModPlan, plan_mod
from hookwatch_shims.installer.report import Report
from hookwatch_shims.installer.selection import Selection, check_watchable, select_events
from hookwatch_shims.installer.settings_file import SettingsFile
from hookwatch_shims.installer.steps import (
    IMPORT_HISTORY,
    OPEN_DASHBOARD,
    check_shape,
    headline,
    prepare_home,
    write_settings,
)
from hookwatch_shims.installer.survey import installations, other_installations


@dataclass(frozen=True, slots=True)
class Options:
    """An option that is None or empty keeps the choice of the previous install."""

    scope: Scope = "user"
    control: bool | None = None
    client_version: Version | None = None
    include: Sequence[str] = ()
    watch_files: Sequence[str] = ()
    http: bool | None = None
    http_listen: Address | None = None
    http_url: str | None = None
    dry_run: bool = False
    mod: bool | None = None


@dataclass(frozen=True, slots=True)
class _Plan:
    file: SettingsFile
    content: bytes
    version: Version | None
    selection: Selection
    watched: list[str]
    control: bool
    # Where the daemon listens for http hooks; None when the shim is used.
    address: Address | None
    mod: ModPlan


def install(home: Home, project: Path, options: Options) -> Report:
    """Raises HookwatchError, with the settings untouched, if it can't be done."""
    home.check_name()
    plan = _plan(home, project, options)
    report = Report(diff=plan.file.diff(plan.content))
    _describe(plan, options, report)
    if not options.dry_run:
        try:
            _apply(home, plan, report)
        except OSError as error:
            raise HookwatchError(f"{home.unwritable(error)}, so nothing was installed") from None
        listener.close_if_unused(home, project)
        report.next_steps = _next_steps(home, plan)
    report.warnings += _warnings(home, project, plan, options)
    return report


def _plan(home: Home, project: Path, options: Options) -> _Plan:
    file = SettingsFile.read(settings_path(options.scope, project))
    document = file.document()
    entries = find_entries(document)
    version = options.client_version or detect_version()
    control = home.control_switch.exists() if options.control is None else options.control

    address = url = None
    earlier_url = next((e.handler["url"] for e in entries if e.handler.get("type") == "http"), None)
    if options.http or (options.http is None and earlier_url):
        _check_http(version, options)
        address = options.http_listen or listener.choose_address(home)
        kept_url = earlier_url if address == HttpListenerFiles(home).address() else None
        url = options.http_url or kept_url or address.url

    for name in options.watch_files:
        check_watchable(name)
    watched = list(dict.fromkeys([*_watched_files(entries), *options.watch_files]))
    selection = select_events(
        version,
        include=[*options.include, *["FileChanged"] * bool(options.watch_files)],
        present=[entry.event for entry in entries],
        http=url is not None,
    )
    check_shape(file, document, selection.events)
    groups: dict[str, Json] = {
        event: {"hooks": [make_handler(event, home, control=control, url=url)]}
        for event in selection.events
    }
    if watched and "FileChanged" in groups:
        groups["FileChanged"] = {"matcher": "|".join(watched), **groups["FileChanged"]}
    set_groups(document, groups, Backups(home, file).original().document())
    content = file.encode(document)
    if content != file.content:
        file.check_writable()
    mod = plan_mod(home, options.mod, version, uses_http=address is not None)
    return _Plan(file, content, version, selection, watched, control, address, mod)


def _check_http(version: Version | None, options: Options) -> None:
    if options.control:
        raise HookwatchError("--control needs the shim, and http hooks only watch. Add --no-http.")
    if version is not None and version < HTTP_HOOKS_SINCE:
        raise HookwatchError(f"http hooks need Claude Code {HTTP_HOOKS_SINCE}; this is {version}.")


def _watched_files(entries: list[Entry]) -> list[str]:
    # Skip groups that also hold the user's handlers: their matcher was written by the user.
    groups = (e.group for e in entries if e.event == "FileChanged" and len(e.group["hooks"]) == 1)
    names = (name for group in groups for name in str(group.get("matcher") or "").split("|"))
    return [name for name in names if name not in ("", "*")]


def _apply(home: Home, plan: _Plan, report: Report) -> None:
    prepare_home(home, report, with_shim=plan.address is None)
    if plan.address is not None:
        listener.open_at(home, plan.address)
    plan.mod.apply(home)
    write_settings(home, plan.file, plan.content, report, control=plan.control)


def _describe(plan: _Plan, options: Options, report: Report) -> None:
    start = headline(plan.file, plan.content, len(plan.selection.events), dry_run=options.dry_run)
    client = f", for Claude Code {plan.version}" if plan.version else ""
    report.lines.append(f"{start}{client}.")
    for reason, names in plan.selection.left_out.items():
        report.lines.append(f"Left out {', '.join(names)}: {reason}.")
    if plan.watched:
        report.lines.append(f"Watching for changes to {', '.join(plan.watched)}.")
    if plan.address is not None:
        report.lines.append(f"The daemon takes http hooks on {plan.address}.")
    elif plan.control:
        report.lines.append("Control is on: you can answer prompts and break loops from hookwatch.")
    else:
        report.lines.append("Control is off: hookwatch only watches (--control turns it on).")
    plan.mod.describe(report)


def _warnings(home: Home, project: Path, plan: _Plan, options: Options) -> list[str]:
    warnings = []
    if plan.version is None:
        warnings.append(
            "Claude Code's version is unknown, because no `claude` answered, so only long-standing "
            "events are added. For all of them, give it with --client-version."
        )
    if options.scope == "project":
        personal = f"a personal path ({home.shim})" if plan.address is None else "your own address"
        warnings.append(
            f"This puts {personal} into a file that is shared with everyone on the project. "
            "--scope local keeps it to yourself."
        )
    for name in options.include:
        if name not in EVENTS:
            warnings.append(f"hookwatch doesn't know {name}. It is stored if Claude Code sends it.")
    settings = SettingsFile(plan.file.path, plan.content).document().get()
    hook_faults = load_hooks(settings.get("hooks"), plan.version).faults
    for fault in (*settings_faults(settings), *stray_hooks(settings), *hook_faults):
        if fault.voids:
            warnings.append(
                f"Claude Code ignores all of {plan.file.path}, so nothing is recorded yet: "
                f"{fault.problem}. `hookwatch doctor` shows the place."
            )
            break
    if settings.get("disableAllHooks") is True:
        warnings.append(f"{plan.file.path} sets disableAllHooks, so no hook runs, ours included.")
    if plan.address is not None and not plan.address.is_loopback:
        warnings.append(f"Other machines can reach {plan.address}, and http is not encrypted.")
    for other in other_installations(home, project, plan.file):
        again = other.how_to("install")
        if other.client == CODEX:
            if any(e.handler.get("command") != hook_command(home, CODEX) for e in other.current):
                warnings.append(f"Codex has a copy of these hooks in {other.path}. Run {again}.")
        elif other.scope and other.foreign:
            warnings.append(f"{other.path} runs the shim of another home. To fix it, run {again}.")
        elif other.scope and other.uses_http != (plan.address is not None):
            warnings.append(
                f"{other.path} uses {'http hooks' if other.uses_http else 'the shim'}. "
                "A client that reads both files records each event twice."
            )
        elif plan.control and not other.uses_http and _has_short_prompt_timeout(other.current):
            warnings.append(f"{other.path} predates control, so prompts time out. Run {again}.")
    return warnings


def _has_short_prompt_timeout(entries: list[Entry]) -> bool:
    return any(
        entry.event == "PermissionRequest" and entry.handler.get("timeout") != CONTROL_TIMEOUT_S
        for entry in entries
    )


def _next_steps(home: Home, plan: _Plan) -> list[str]:
    steps = ["Use Claude Code as usual. Running sessions are picked up too."]
    if plan.address is not None:
        token_file = shlex.quote(str(HttpListenerFiles(home).token_file))
        steps = [f'Start Claude Code with the token: export {TOKEN_VARIABLE}="$(cat {token_file})"']
    steps.append(OPEN_DASHBOARD)
    if codex_folder().is_dir() and not any(
        found.client == CODEX for found in installations(home, Path.cwd(), everywhere=True)
    ):
        steps.append("Run `hookwatch install --client codex` to watch Codex too.")
    if next(claude_folder().glob("projects/*/*.jsonl"), None):
        steps.append(IMPORT_HISTORY)
    return steps
