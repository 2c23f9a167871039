"""Faults in hookwatch's own installation: its hook entries, shim, config and daemon."""

from __future__ import annotations

import json
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from hookwatch.claude.events import EVENTS
from hookwatch.client import Client
from hookwatch.events import PROBE_EVENT
from hookwatch.home.config import ConfigError, load_config
from hookwatch.home.http_hooks import ROUTE, HttpListenerFiles
from hookwatch.home.paths import Home
from hookwatch.live import Health
from hookwatch.output.text import count
from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.settings.setup import Hook, Setup
from hookwatch_shims.installer import shim_of, shim_state
from hookwatch_shims.installer.selection import select_events

PROBE_TIMEOUT_S = 10.0
LARGE_BACKLOG = 1000
_REINSTALL = "Run `hookwatch install`."


def own_finding(
    severity: Severity, rule: str, message: str, fix: str, file: Path | None = None
) -> Finding:
    return Finding(
        area="install",
        severity=severity,
        rule=rule,
        file=str(file) if file else None,
        message=message,
        fix=fix,
    )


def own_hooks(setup: Setup, home: Home) -> list[Hook]:
    """hookwatch's own hooks that send events to this home."""
    listens = HttpListenerFiles(home).address_file.exists()
    return [
        hook
        for hook in setup.hooks
        if hook.is_hookwatch
        and (listens if hook.type == "http" else shim_of(hook.text) == home.shim)
    ]


def check_entries(setup: Setup, home: Home) -> Iterator[Finding]:
    own = own_hooks(setup, home)
    foreign = {h.source.path: h for h in setup.hooks if h.is_hookwatch and h not in own}
    for path, hook in foreign.items():
        # A committed settings file may hold the path of a colleague's home.
        severity: Severity = "note" if hook.source.kind == "project" else "warning"
        message = f"It has hookwatch's entries for another home: {shim_of(hook.text) or hook.text}."
        yield own_finding(severity, "other-home", message, _reinstall(hook), path)
    if not own:
        message = "hookwatch is not installed for this project, so Claude Code is not recorded."
        yield own_finding("note", "not-installed", message, _REINSTALL)
        return
    running = [hook for hook in own if not hook.source.not_loaded]
    if not running:
        message = f"hookwatch records nothing here: {own[0].source.not_loaded}."
        yield own_finding("error", "not-loaded", message, "Fix that first.", own[0].source.path)
    yield from _check_events(setup, running or own)
    if any(hook.type == "command" for hook in own):
        yield from _check_shim(home)


def _reinstall(hook: Hook) -> str:
    scoped = hook.source.kind in ("project", "local")
    return f"Run `hookwatch install --scope {hook.source.kind}`." if scoped else _REINSTALL


def _check_events(setup: Setup, own: list[Hook]) -> Iterator[Finding]:
    first = own[0]
    covered = {
        hook.event
        for hook in own
        if hook.event == "FileChanged" or (hook.matcher.matches_all and not hook.handler.get("if"))
    }
    http = all(hook.type == "http" for hook in own)
    wanted = select_events(setup.version, include=(), present=(), http=http).events
    if missing := [event for event in wanted if event not in covered]:
        message = f"Not recorded, or only in part: {', '.join(missing)}. States may be wrong."
        yield own_finding(
            "warning", "events-missing", message, _reinstall(first), first.source.path
        )
    elif setup.version is None and "Interrupt" not in covered:
        message = "No `claude` was found to ask for its version, so newer events may be missing."
        fix = "Give the version: `hookwatch install --client-version V`."
        yield own_finding("note", "version-unknown", message, fix, first.source.path)
    for hook in own:
        event = EVENTS[hook.event]
        if event.harm and not event.opt_in:
            message = f"hookwatch must not listen to {event.name}: {event.harm}."
            finding = own_finding(
                "error", "harmful-event", message, _reinstall(hook), hook.source.path
            )
            yield replace(finding, event=hook.event, entry=hook.label)


def _check_shim(home: Home) -> Iterator[Finding]:
    state = shim_state(home)
    if state.kind is None:
        message = "The shim is missing or not executable, so nothing is recorded."
        yield own_finding("error", "shim-missing", message, _REINSTALL, home.shim)
    elif state.stale:
        message = "The shim is stale: it differs from this version's."
        yield own_finding("warning", "shim-stale", message, _REINSTALL, home.shim)
    elif state.kind == "python":
        message = "This is the Python fallback shim, which costs each hook call several times more."
        fix = "Install a C compiler, reinstall hookwatch, and run `hookwatch install`."
        yield own_finding("note", "shim-fallback", message, fix, home.shim)
    launch = home.launch.read_bytes() if home.launch.exists() else b""
    if state.kind and not os.access(launch.partition(b"\0")[0], os.X_OK):
        message = "The shim can't start the daemon: the Python that `install` recorded is gone."
        yield own_finding("warning", "launch-stale", message, _REINSTALL, home.launch)


def check_home(home: Home) -> Iterator[Finding]:
    """Check the config and the spool. Call it first: starting the daemon clears `home.stopped`."""
    try:
        load_config(home)
    except ConfigError as error:
        message = (
            f"Nothing is recorded until the config is valid; events wait in the spool. {error}"
        )
        yield own_finding("error", "config", message, "Correct it.", home.config)
    if home.spool.exists() and not os.access(home.spool, os.W_OK | os.X_OK):
        message = "The spool is not writable, so events are lost whenever the daemon is away."
        yield own_finding(
            "error", "spool-unwritable", message, f"chmod 700 {home.spool}", home.spool
        )
    elif home.stopped.exists():
        waiting = count(len(os.listdir(home.spool)) if home.spool.is_dir() else 0, "event")
        message = f"The daemon had been stopped, with {waiting} waiting in the spool."
        yield own_finding("warning", "daemon-stopped", message, "Nothing: doctor starts it again.")


def check_health(health: Health) -> Iterator[Finding]:
    for problem in health.problems:
        yield own_finding(problem.severity, problem.key, problem.message, problem.fix)
    for limit, number in health.refused.items():
        message = f"The daemon has counted {count(number, 'refusal')} for the limit on {limit}."
        if limit in ("memory", "spool size"):
            message = f"hookwatch lost {count(number, 'event')} at the limit on {limit}."
        # A query refused for its size loses no data.
        severity: Severity = "note" if limit == "result size" else "warning"
        yield own_finding(severity, "refused", message, "See the limits in docs/reliability.md.")
    if health.backlog >= LARGE_BACKLOG:
        message = f"{count(health.backlog, 'event')} wait in the spool."
        fix = "If the number doesn't fall, see the daemon's log."
        yield own_finding("warning", "spool-backlog", message, fix)


def probe(client: Client, home: Home, hook: Hook) -> Finding:
    """Send a test event through the installed hook, as Claude Code would. It is never stored."""
    token = secrets.token_hex(8)
    payload = json.dumps({"hook_event_name": PROBE_EVENT, "token": token}).encode()
    deadline = time.monotonic() + PROBE_TIMEOUT_S
    fault = _post(home, payload) if hook.type == "http" else _run(hook, payload)
    while not fault and client.probe_arrival(token) is None:
        fault = "it never reached the daemon" if time.monotonic() > deadline else None
        time.sleep(0.02)
    if fault:
        message = f"Events are not recorded: a probe through the installed hook failed, as {fault}."
        return own_finding("error", "probe-failed", message, _reinstall(hook), hook.source.path)
    message = "A probe through the installed hook reached the daemon."
    return own_finding("note", "probe-passed", message, "Nothing.", hook.source.path)


def _run(hook: Hook, payload: bytes) -> str | None:
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", hook.text],
            input=payload,
            # Doctor may run inside an excluded session, whose variables would get the probe
            # dropped.
            env={name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ},
            capture_output=True,
            timeout=PROBE_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "the shim hung"
    if done.returncode or done.stdout:
        return f"the shim was not silent (exit {done.returncode})"
    return None


def _post(home: Home, payload: bytes) -> str | None:
    """Post to the daemon's own address, so that a URL in a settings file never gets the token."""
    files = HttpListenerFiles(home)
    address = files.address()
    if address is None:
        return "the daemon has no address for http hooks"
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host)
    try:
        with closing(HTTPConnection(host, address.port, timeout=PROBE_TIMEOUT_S)) as connection:
            connection.request("POST", ROUTE, payload, {"Authorization": f"Bearer {files.token()}"})
            status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        return f"{address} did not answer ({error})"
    return None if status < 300 else f"{address} answered {status}"
