"""What `hookwatch install` does about the mod, and what it says of it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hookwatch.claude.version import Version
from hookwatch.client import connect
from hookwatch.errors import HookwatchError
from hookwatch.home.lock import daemon_pid
from hookwatch.home.paths import Home
from hookwatch_shims.installer import mod
from hookwatch_shims.installer.report import Report


@dataclass(frozen=True, slots=True)
class ModPlan:
    folder: Path
    was_installed: bool
    wanted: bool
    # Why it can't be installed although it is wanted.
    obstacle: str | None = None

    def apply(self, home: Home) -> None:
        if self.wanted and not self.obstacle:
            if daemon_pid(home):
                # This replaces an older daemon, which would store the mod's records as events.
                with suppress(HookwatchError):
                    connect(home=home.root).health()
            mod.place_mod(home)
        elif self.was_installed:
            mod.remove_mod(self.folder)

    def describe(self, report: Report) -> None:
        if self.obstacle:
            report.warnings.append(
                f"The mod is off, because {self.obstacle}. Hook times remain estimates."
            )
        elif not self.wanted:
            report.lines.append("The mod is off: hook times are estimates (--mod turns it on).")
        else:
            report.lines.append(f"The mod is on, in {self.folder}. New sessions load it.")
            if mod.packaged_wrapper() is None:
                report.warnings.append(
                    "With no C compiler there is no wrapper, so the mod times each event but no "
                    "single hook."
                )


def plan_mod(
    home: Home, wanted: bool | None, version: Version | None, *, uses_http: bool
) -> ModPlan:
    state = mod.mod_state(home)
    if not (state.installed if wanted is None else wanted):
        return ModPlan(state.folder, state.installed, wanted=False)
    mod.check_mod_folder()
    return ModPlan(state.folder, state.installed, True, _obstacle(home, version, uses_http))


def _obstacle(home: Home, version: Version | None, uses_http: bool) -> str | None:
    if uses_http:
        return "it needs the shim, and this install uses http hooks"
    if " -" in str(home.wrapper):
        # No shell hook or Bash call could start.
        return f'Claude Code would read the " -" in {home.root} as the start of an option'
    if version is not None and version < mod.MOD_SINCE:
        return f"it needs Claude Code {mod.MOD_SINCE}, and this is {version}"
    refusal = mod.mod_refusal(home)
    return refusal and f"Claude Code refuses it: {refusal}"
