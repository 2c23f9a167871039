"""Faults in the installation of hookwatch's mod."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from hookwatch.claude.version import Version
from hookwatch.client import Client
from hookwatch.clients import CLAUDE_CODE
from hookwatch.home.machine import local_pid
from hookwatch.home.paths import Home
from hookwatch.live import Status
from hookwatch_doctor.checks.installation import own_finding
from hookwatch_doctor.findings import Finding
from hookwatch_shims.installer import MOD_SINCE, mod_refusal, mod_state

# How long a session's mod may take to find a daemon.
CONNECT_TIME = timedelta(seconds=5)
_ESTIMATES = "Hook times remain estimates."
_REINSTALL = "Run `hookwatch install --mod`."


def check_mod(client: Client, home: Home, version: Version | None) -> Iterator[Finding]:
    state = mod_state(home)
    if not state.installed:
        return
    if version is not None and version < MOD_SINCE:
        message = f"The mod needs Claude Code {MOD_SINCE}, and this is {version}. {_ESTIMATES}"
        yield own_finding("warning", "mod-refused", message, "Update Claude Code.")
    elif state.stale:
        yield own_finding(
            "warning", "mod-stale", "The mod or its wrapper is missing or out of date.", _REINSTALL
        )
    elif refusal := mod_refusal(home):
        message = f"Claude Code refuses the mod: {refusal}. {_ESTIMATES}"
        yield own_finding(
            "warning",
            "mod-refused",
            message,
            "Update hookwatch, or run `hookwatch install --no-mod`.",
        )
    elif not state.traces:
        message = "With no C compiler the mod has no wrapper, so no single hook is timed."
        fix = "Install a C compiler, reinstall hookwatch, and run `hookwatch install`."
        yield own_finding("warning", "mod-no-wrapper", message, fix)
    elif without := _sessions_without_mod(client.status()):
        message = f"The mod is not running in these live sessions: {', '.join(without)}."
        fix = (
            "Restart a session that is older than the mod. If a new one lacks it too, `/plugin` "
            "in Claude Code shows whether a setting or a policy turns it off."
        )
        yield own_finding("warning", "mod-not-loaded", f"{message} {_ESTIMATES}", fix)


def _sessions_without_mod(status: Status) -> list[str]:
    settled = datetime.now(UTC) - CONNECT_TIME
    return [
        session.session_id[:8]
        for session in status.sessions
        if session.session_id not in status.reachable
        and session.client == CLAUDE_CODE
        and local_pid(session) is not None
        and max(session.started_at, status.daemon.started_at) < settled
    ]
